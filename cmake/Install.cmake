# What `cmake --install`, the .deb and the wheel hold.

set(packageDir lib/cmake/tirx)
set_target_properties(tirxrt PROPERTIES EXPORT_NAME runtime)
set_target_properties(tirxrt_static PROPERTIES EXPORT_NAME runtime_static)
install(TARGETS tirxc tirxrt tirxrt_static EXPORT tirx
        RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(FILES include/tirx/tirxrt.h DESTINATION include/tirx)
install(EXPORT tirx NAMESPACE tirx:: FILE tirxTargets.cmake
        DESTINATION ${packageDir})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tirxConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/tirxConfig.cmake
              ${PROJECT_BINARY_DIR}/tirxConfigVersion.cmake
        DESTINATION ${packageDir})
install(DIRECTORY samples DESTINATION share/tirx PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/ DESTINATION share/doc/tirxc)
install(FILES LICENSE NOTICE DESTINATION share/doc/tirxc)

set(CPACK_GENERATOR DEB)
# Without the component Python, which suits only one version of it.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} tirx Unspecified /)
set(CPACK_PACKAGE_NAME tirxc)
set(CPACK_PACKAGE_CONTACT "The tirxc project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY
    "Compiler and simulator for the TIRx GPU kernel language")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Writing cubins needs ptxas from CUDA 12.8 or later.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)

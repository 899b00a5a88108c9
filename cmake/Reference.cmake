# The target `reference` writes the dialects' and passes' pages from ODS.

set(referenceDir ${PROJECT_BINARY_DIR}/reference)
file(GLOB definitions CONFIGURE_DEPENDS include/tirx/*/*.td)
list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE llvmIncludes)
set(pages)

macro(tirx_reference_page page source)
  add_custom_command(
    OUTPUT ${referenceDir}/${page}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} ${llvmIncludes}
            -I${PROJECT_SOURCE_DIR}/include
            ${PROJECT_SOURCE_DIR}/include/tirx/${source}
            -o ${referenceDir}/${page}
    DEPENDS ${definitions})
  list(APPEND pages ${referenceDir}/${page})
endmacro()

tirx_reference_page(tirx-dialect.md Dialect/Tirx.td -gen-dialect-doc
                    -dialect=tirx)
tirx_reference_page(tile-dialect.md Automatic/Tile.td -gen-dialect-doc
                    -dialect=tile)
foreach(library Automatic Dispatch Target Transforms)
  string(TOLOWER ${library} name)
  tirx_reference_page(${name}-passes.md ${library}/Passes.td -gen-pass-doc)
endforeach()

# In every build, so that ODS that cannot be documented is noticed.
add_custom_target(reference ALL DEPENDS ${pages})

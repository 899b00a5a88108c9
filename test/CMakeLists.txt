add_subdirectory(Unit)
add_subdirectory(Fuzz)

tirx_add_subdirectories()

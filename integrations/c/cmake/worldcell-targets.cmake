# The same two targets for a build tree and an installed one.

# What Rust's standard library needs.
set(worldcell_system_libraries pthread m dl rt util)

add_library(worldcell::worldcell SHARED IMPORTED ${worldcell_scope})
set_target_properties(worldcell::worldcell PROPERTIES
  IMPORTED_LOCATION "${worldcell_library_dir}/libworldcell_c.so"
  IMPORTED_SONAME libworldcell_c.so
  INTERFACE_INCLUDE_DIRECTORIES "${worldcell_include_dir}")

add_library(worldcell::static STATIC IMPORTED ${worldcell_scope})
set_target_properties(worldcell::static PROPERTIES
  IMPORTED_LOCATION "${worldcell_library_dir}/libworldcell_c.a"
  INTERFACE_INCLUDE_DIRECTORIES "${worldcell_include_dir}"
  INTERFACE_LINK_LIBRARIES "${worldcell_system_libraries}")

# The same two targets for a build tree and an installed one.

# The files that cargo makes, and the libraries that Rust's standard library needs.
set(worldcell_static "${worldcell_library_dir}/libworldcell_c.a")
set(worldcell_import "")
if(WIN32)
  set(worldcell_shared "${worldcell_dll_dir}/worldcell_c.dll")
  set(worldcell_system_libraries kernel32 ntdll userenv ws2_32 dbghelp)
  if(MINGW)
    set(worldcell_import "${worldcell_library_dir}/libworldcell_c.dll.a")
  else()
    set(worldcell_import "${worldcell_library_dir}/worldcell_c.dll.lib")
    set(worldcell_static "${worldcell_library_dir}/worldcell_c.lib")
  endif()
elseif(APPLE)
  set(worldcell_shared "${worldcell_library_dir}/libworldcell_c.dylib")
  set(worldcell_soname "@rpath/libworldcell_c.dylib")
  set(worldcell_system_libraries System m)
else()
  set(worldcell_shared "${worldcell_library_dir}/libworldcell_c.so")
  set(worldcell_soname libworldcell_c.so)
  set(worldcell_system_libraries pthread m dl rt util)
endif()

add_library(worldcell::worldcell SHARED IMPORTED ${worldcell_scope})
set_target_properties(worldcell::worldcell PROPERTIES
  IMPORTED_LOCATION "${worldcell_shared}"
  IMPORTED_IMPLIB "${worldcell_import}"
  IMPORTED_SONAME "${worldcell_soname}"
  INTERFACE_INCLUDE_DIRECTORIES "${worldcell_include_dir}")

add_library(worldcell::static STATIC IMPORTED ${worldcell_scope})
set_target_properties(worldcell::static PROPERTIES
  IMPORTED_LOCATION "${worldcell_static}"
  INTERFACE_INCLUDE_DIRECTORIES "${worldcell_include_dir}"
  INTERFACE_LINK_LIBRARIES "${worldcell_system_libraries}")

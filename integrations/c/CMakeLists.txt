# Builds the library with cargo. Use it through add_subdirectory or FetchContent, or install it and
# use find_package or pkg-config.
cmake_minimum_required(VERSION 3.20)

file(STRINGS include/worldcell.h version REGEX "^#define WC_VERSION ")
string(REGEX MATCH "[0-9]+" version "${version}")
math(EXPR major "${version} / 1000000")
math(EXPR minor "${version} / 1000 % 1000")
math(EXPR patch "${version} % 1000")
project(worldcell VERSION ${major}.${minor}.${patch} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(WORLDCELL_CARGO_PROFILE release CACHE STRING "The cargo profile, whatever CMake's build type")
set(WORLDCELL_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
set(WORLDCELL_CARGO_TARGET "" CACHE STRING "Rust's name for the target, if it is not this machine")
find_program(WORLDCELL_CARGO cargo PATHS "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin"
  NO_CMAKE_FIND_ROOT_PATH REQUIRED)

set(target "${WORLDCELL_CARGO_TARGET}")
if(NOT target AND MINGW AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(AMD64|x86_64)$")
  # Rust's default on Windows makes libraries for MSVC.
  set(target x86_64-pc-windows-gnu)
elseif(NOT target AND CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "A cross build needs WORLDCELL_CARGO_TARGET, such as aarch64-unknown-linux-gnu.")
endif()
if(target)
  set(target_flag --target "${target}")
endif()

string(REGEX REPLACE "^dev$" debug profile_dir "${WORLDCELL_CARGO_PROFILE}")
cmake_path(APPEND WORLDCELL_CARGO_TARGET_DIR ${target} "${profile_dir}"
  OUTPUT_VARIABLE worldcell_library_dir)
set(worldcell_dll_dir "${worldcell_library_dir}")
set(worldcell_include_dir "${PROJECT_SOURCE_DIR}/include")
set(worldcell_scope GLOBAL)
include(cmake/worldcell-targets.cmake)

add_custom_target(worldcell_cargo ALL
  COMMAND "${WORLDCELL_CARGO}" build --locked --package worldcell-c ${target_flag}
          --profile "${WORLDCELL_CARGO_PROFILE}" --target-dir "${WORLDCELL_CARGO_TARGET_DIR}"
  BYPRODUCTS "${worldcell_shared}" "${worldcell_static}" ${worldcell_import}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
add_dependencies(worldcell::worldcell worldcell_cargo)
add_dependencies(worldcell::static worldcell_cargo)

# Both descriptions find the library from where they lie, so the installed tree can be moved.
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/worldcell")
configure_package_config_file(cmake/worldcell-config.cmake.in worldcell-config.cmake
  INSTALL_DESTINATION "${package_dir}"
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(worldcell-config-version.cmake COMPATIBILITY AnyNewerVersion)

file(RELATIVE_PATH include_from_library
  "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN worldcell_system_libraries " -l" system_libraries)
configure_file(cmake/worldcell.pc.in worldcell.pc @ONLY)

install(FILES include/worldcell.h TYPE INCLUDE)
install(FILES "${worldcell_static}" ${worldcell_import} TYPE LIB)
if(WIN32)
  install(PROGRAMS "${worldcell_shared}" TYPE BIN)
else()
  install(FILES "${worldcell_shared}" TYPE LIB)
endif()
install(FILES "${PROJECT_BINARY_DIR}/worldcell.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES cmake/worldcell-targets.cmake "${PROJECT_BINARY_DIR}/worldcell-config.cmake"
              "${PROJECT_BINARY_DIR}/worldcell-config-version.cmake"
        DESTINATION "${package_dir}")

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
find_program(WORLDCELL_CARGO cargo PATHS "$ENV{HOME}/.cargo/bin" REQUIRED)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "This package builds on Linux for the same machine. For other targets, run "
                      "`cargo build --release -p worldcell-c` and link the library that it makes.")
endif()

string(REGEX REPLACE "^dev$" debug profile_dir "${WORLDCELL_CARGO_PROFILE}")
set(worldcell_library_dir "${WORLDCELL_CARGO_TARGET_DIR}/${profile_dir}")
set(worldcell_include_dir "${PROJECT_SOURCE_DIR}/include")
set(libraries "${worldcell_library_dir}/libworldcell_c.so" "${worldcell_library_dir}/libworldcell_c.a")

add_custom_target(worldcell_cargo ALL
  COMMAND "${WORLDCELL_CARGO}" build --locked --package worldcell-c
          --profile "${WORLDCELL_CARGO_PROFILE}" --target-dir "${WORLDCELL_CARGO_TARGET_DIR}"
  BYPRODUCTS ${libraries}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

set(worldcell_scope GLOBAL)
include(cmake/worldcell-targets.cmake)
add_dependencies(worldcell::worldcell worldcell_cargo)
add_dependencies(worldcell::static worldcell_cargo)

# Both descriptions find the library from where they lie, so the installed tree can be moved.
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/worldcell")
configure_package_config_file(cmake/worldcell-config.cmake.in worldcell-config.cmake
  INSTALL_DESTINATION "${package_dir}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(worldcell-config-version.cmake COMPATIBILITY AnyNewerVersion)

file(RELATIVE_PATH include_from_library
  "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN worldcell_system_libraries " -l" system_libraries)
configure_file(cmake/worldcell.pc.in worldcell.pc @ONLY)

install(FILES include/worldcell.h TYPE INCLUDE)
install(FILES ${libraries} TYPE LIB)
install(FILES "${PROJECT_BINARY_DIR}/worldcell.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES cmake/worldcell-targets.cmake "${PROJECT_BINARY_DIR}/worldcell-config.cmake"
              "${PROJECT_BINARY_DIR}/worldcell-config-version.cmake"
        DESTINATION "${package_dir}")

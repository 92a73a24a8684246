# Builds and installs segbin as shared libraries, and runs the example against the installed copy.
cmake_minimum_required(VERSION 3.25)
project(shared LANGUAGES CXX)
enable_testing()
include(ExternalProject)

set(segbin_dir ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
set(prefix ${PROJECT_BINARY_DIR}/installed)
set(toolchain -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}")

ExternalProject_Add(
  segbin
  SOURCE_DIR ${segbin_dir}
  CMAKE_ARGS ${toolchain} -DBUILD_SHARED_LIBS=ON -DCMAKE_INSTALL_PREFIX=${prefix}
             -DCMAKE_INSTALL_LIBDIR=lib
  BUILD_ALWAYS ON)
ExternalProject_Add(
  example
  DEPENDS segbin
  SOURCE_DIR ${segbin_dir}/examples/cpp
  BINARY_DIR example
  CMAKE_ARGS ${toolchain} -DCMAKE_PREFIX_PATH=${prefix}
  INSTALL_COMMAND "")
add_test(NAME example COMMAND ${PROJECT_BINARY_DIR}/example/cluster_means)

add_test(NAME exports COMMAND ${CMAKE_NM} --dynamic --defined-only --demangle
                              ${prefix}/lib/libsegbin.so)
set_tests_properties(exports PROPERTIES PASS_REGULAR_EXPRESSION "segbin::segment_sum"
                                        FAIL_REGULAR_EXPRESSION "segbin::(core|cpu|ops)::|hwy::")

# Builds and installs segbin as shared libraries, and checks them and the examples that link them.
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

foreach(examples IN ITEMS cpp cann)
  ExternalProject_Add(
    ${examples}
    DEPENDS segbin
    SOURCE_DIR ${segbin_dir}/examples/${examples}
    BINARY_DIR ${examples}
    CMAKE_ARGS ${toolchain} -DCMAKE_PREFIX_PATH=${prefix}
    INSTALL_COMMAND "")
  add_test(NAME examples.${examples} COMMAND ${CMAKE_CTEST_COMMAND} --test-dir ${examples}
                                             --output-on-failure --no-tests=error)
endforeach()

set(check ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh)
add_test(NAME exports.segbin COMMAND ${check} ${prefix}/lib/libsegbin.so ${prefix}/include/segbin)
add_test(NAME exports.cann COMMAND ${check} ${prefix}/lib/libsegbin_cann.so
                                   ${prefix}/include/segbin-cann)

# A parent project with settings that must not harm segbin: an old standard, no build type and
# unsafe floating-point flags.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX)
enable_testing()

set(CMAKE_CXX_STANDARD 11)
add_compile_options(-ffast-math)
add_link_options(-ffast-math)

set(segbin_dir ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
add_subdirectory(${segbin_dir} segbin)
if(CMAKE_BUILD_TYPE OR TARGET segbin_tests)
  message(FATAL_ERROR "segbin set its parent's build type, or added its own tests")
endif()

add_executable(exact_bits exact_bits.cc)
target_link_libraries(exact_bits PRIVATE segbin::segbin)
add_test(NAME exact_bits COMMAND exact_bits)

# Each public header compiles by itself, without a warning.
file(GLOB headers RELATIVE ${segbin_dir}/include ${segbin_dir}/include/segbin/*.h)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT ${header}.cc CONTENT "#include <${header}>\n")
  target_sources(exact_bits PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${header}.cc)
endforeach()
target_compile_options(exact_bits PRIVATE -Wall -Wextra -Wpedantic -Werror)

# Programs that use CANN's names only. Each checks its result and exits with 0 if it is right.
#
#     cmake -S examples/cann -B build/cann-examples -DCMAKE_PREFIX_PATH=where/segbin/is/installed
#     cmake --build build/cann-examples && ctest --test-dir build/cann-examples
cmake_minimum_required(VERSION 3.25)
project(cann_examples LANGUAGES C CXX)
enable_testing()

if(PROJECT_IS_TOP_LEVEL)
  find_package(segbin REQUIRED)
endif()

# Builds one source file, and runs it as a test with the arguments that follow.
function(add_cann_example source)
  cmake_path(GET source STEM name)
  add_executable(cann_${name} ${source})
  target_link_libraries(cann_${name} PRIVATE segbin::cann)
  add_test(NAME cann.example.${name} COMMAND cann_${name} ${ARGN})
endfunction()

# Programs that use CANN's names only. Each checks its result and exits with 0 if it is right.
#
#     cmake -S examples/cann -B build/cann-examples -DCMAKE_PREFIX_PATH=where/segbin/is/installed
#     cmake --build build/cann-examples && ctest --test-dir build/cann-examples
#
# Add -DUSE_PKG_CONFIG=ON to find segbin through pkg-config instead of find_package.
cmake_minimum_required(VERSION 3.25)
project(cann_examples LANGUAGES C CXX)
enable_testing()
set(CMAKE_CXX_EXTENSIONS OFF)

if(PROJECT_IS_TOP_LEVEL AND USE_PKG_CONFIG)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(segbin_cann REQUIRED IMPORTED_TARGET segbin-cann)
  add_library(segbin::cann ALIAS PkgConfig::segbin_cann)
  set(CMAKE_CXX_STANDARD 17)
elseif(PROJECT_IS_TOP_LEVEL)
  find_package(segbin REQUIRED)
endif()

# Builds one source file, and runs it as a test with the arguments that follow.
function(add_cann_example source)
  cmake_path(GET source STEM name)
  add_executable(cann_${name} ${source})
  target_link_libraries(cann_${name} PRIVATE segbin::cann)
  add_test(NAME cann.example.${name} COMMAND cann_${name} ${ARGN})
endfunction()

add_cann_example(exp_segsum.c)
target_link_libraries(cann_exp_segsum PRIVATE m)
add_cann_example(register_histogram.cc)
add_cann_example(graph_mode.cc)
add_cann_example(tensorflow_graph.cc ${CMAKE_CURRENT_SOURCE_DIR}/pooling.pb)

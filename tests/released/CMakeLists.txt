# The last release's C++ examples, samples and tests, against today's installed package.
# RELEASED is the folder that holds that release's files. scripts/compatibility.sh runs this.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES C CXX)
enable_testing()
find_package(segbin 0.1 REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(${RELEASED}/examples/cpp examples/cpp)
add_subdirectory(${RELEASED}/examples/cann examples/cann)
add_subdirectory(${RELEASED}/tests/package/manual manual)

set(tests ${RELEASED}/tests)
file(STRINGS left_out_cpp.txt left_out REGEX "^[^#]")
list(JOIN left_out : left_out)
function(add_released_tests name)
  list(TRANSFORM ARGN PREPEND ${tests}/ OUTPUT_VARIABLE patterns)
  file(GLOB sources ${patterns})
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -DNDEBUG -Og -ffp-contract=off)
  target_link_libraries(${name} PRIVATE segbin::segbin GTest::gmock_main)
  gtest_discover_tests(${name} TEST_FILTER "-*Full.*:${left_out}" DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

add_released_tests(operator_tests ops/*.cc reference/*.cc support/*.cc stress/calls.cc
                   stress/absurd_sizes_test.cc stress/guard_pages_test.cc)
target_include_directories(operator_tests PRIVATE ${tests} ${PROJECT_SOURCE_DIR}/../../src)
# This file forces each strategy through private settings, which have other names today.
set(renamed SumStrategy=Engine sum_strategy=engine CountStrategy=StreamStrategy
            count_strategy=stream_strategy)
set_source_files_properties(${tests}/support/backends.cc PROPERTIES COMPILE_DEFINITIONS "${renamed}")

add_released_tests(cann_tests cann/aclnn_test.cc cann/runtime_test.cc cann/stream_test.cc
                   cann/asc_test.cc cann/ge/graph_test.cc cann/tensorflow/parser_test.cc
                   cann/tensorflow/exercise.cc cann/tensorflow/mutate.cc)
target_include_directories(cann_tests PRIVATE ${tests}/cann)
target_compile_definitions(cann_tests PRIVATE SEGBIN_TENSORFLOW_GRAPHS="${tests}/cann/tensorflow/graphs")
target_link_libraries(cann_tests PRIVATE segbin::cann)

add_released_tests(register_check_tests cann/asc_checks_test.cc)
target_compile_options(register_check_tests PRIVATE -UNDEBUG)
target_link_libraries(register_check_tests PRIVATE segbin::cann)

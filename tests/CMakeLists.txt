find_package(OpenMP REQUIRED COMPONENTS CXX)

# It does not link the library, as the emulated GPU has a build of its own.
add_library(
  segbin_test_support STATIC
  reference/array.cc
  reference/graph.cc
  reference/keys.cc
  reference/membership.cc
  reference/operators.cc
  reference/reducers.cc
  reference/segments.cc
  reference/ssd_scan.cc
  reference/true_sum.cc
  support/bin_calls.cc
  support/call.cc
  support/checks.cc
  support/configs.cc
  support/cpu_back_end.cc
  support/graph_calls.cc
  support/layout.cc
  support/memory.cc
  support/random.cc
  support/samples.cc
  support/seeds.cc
  support/segment_calls.cc
  support/stress_calls.cc)
segbin_compile_options(segbin_test_support)
target_include_directories(segbin_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src
                                                      ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(segbin_test_support PUBLIC SEGBIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(segbin_test_support PUBLIC GTest::gmock OpenMP::OpenMP_CXX)

function(segbin_add_test_program name)
  add_executable(${name} ${ARGN})
  segbin_test_options(${name})
  target_link_libraries(${name} PRIVATE segbin_test_support segbin::segbin GTest::gmock_main)
  if(BUILD_SHARED_LIBS)
    # The tests force instruction sets and strategies, which a shared library keeps to itself.
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:segbin>)
  endif()
endfunction()

# These run on a GPU as well.
add_library(segbin_operator_tests OBJECT ops/bincount_test.cc ops/byte_histogram_test.cc
                                         ops/exp_segsum_test.cc ops/segment_sum_test.cc)
segbin_test_options(segbin_operator_tests)
target_link_libraries(segbin_operator_tests PRIVATE segbin_test_support)

segbin_add_test_program(
  segbin_tests
  $<TARGET_OBJECTS:segbin_operator_tests>
  core/convert_test.cc
  core/limits_test.cc
  core/runtime_test.cc
  core/tensor_test.cc
  ops/accumulate_test.cc
  ops/channels_test.cc
  ops/combiner_test.cc
  ops/compare_test.cc
  ops/error_test.cc
  ops/every_operator_test.cc
  ops/exact_test.cc
  ops/factorize_test.cc
  ops/graph_test.cc
  ops/histogram_test.cc
  ops/long_counts_test.cc
  ops/pair_table_test.cc
  ops/segment_reduce_test.cc
  ops/segment_reductions_test.cc
  ops/segments_test.cc
  ops/shortcuts_test.cc
  ops/ssd_scan_test.cc
  ops/statistics_test.cc)
set_property(SOURCE ops/every_operator_test.cc
             PROPERTY COMPILE_DEFINITIONS SEGBIN_HEADER_DIR="${PROJECT_SOURCE_DIR}/include/segbin")

# The tests use more threads than there may be cores, where spinning makes them many times slower.
set(environment ENVIRONMENT OMP_WAIT_POLICY=passive)
gtest_discover_tests(segbin_tests TEST_FILTER "-*Full.*" DISCOVERY_MODE PRE_TEST
                     PROPERTIES ${environment})
gtest_discover_tests(segbin_tests TEST_FILTER "*Full.*" DISCOVERY_MODE PRE_TEST
                     PROPERTIES ${environment} LABELS full)

# The emulated GPU has one thread, and is slow enough without an emulated processor under it.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread" AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  add_subdirectory(cuda)
endif()
add_subdirectory(package)
add_subdirectory(stress)

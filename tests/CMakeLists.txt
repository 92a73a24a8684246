find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(
  segbin_tests
  core/convert_test.cc
  core/runtime_test.cc
  core/tensor_test.cc
  ops/bincount_test.cc
  ops/byte_histogram_test.cc
  ops/compare_test.cc
  ops/every_operator_test.cc
  ops/exp_segsum_test.cc
  ops/groups_test.cc
  ops/segment_sum_test.cc
  ops/ssd_scan_test.cc
  reference/array.cc
  reference/groups.cc
  reference/operators.cc
  reference/ssd_scan.cc
  support/backends.cc
  support/call.cc
  support/checks.cc
  support/group_calls.cc
  support/layout.cc
  support/memory.cc
  support/random.cc
  support/samples.cc)
segbin_compile_options(segbin_tests)
target_include_directories(segbin_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(segbin_tests PRIVATE SEGBIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(segbin_tests PRIVATE segbin::segbin GTest::gmock_main OpenMP::OpenMP_CXX)
if(BUILD_SHARED_LIBS)
  # The tests force instruction sets and strategies, which a shared library keeps to itself.
  target_sources(segbin_tests PRIVATE $<TARGET_OBJECTS:segbin>)
endif()

# The tests use more threads than there may be cores, where spinning makes them many times slower.
set(environment ENVIRONMENT OMP_WAIT_POLICY=passive)
gtest_discover_tests(segbin_tests TEST_FILTER "-*Full.*" DISCOVERY_MODE PRE_TEST
                     PROPERTIES ${environment})
gtest_discover_tests(segbin_tests TEST_FILTER "*Full.*" DISCOVERY_MODE PRE_TEST
                     PROPERTIES ${environment} LABELS full)

add_subdirectory(package)

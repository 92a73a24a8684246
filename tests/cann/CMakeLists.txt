# Builds a GoogleTest program from the given sources and registers its tests as cann.Suite.Name.
function(segbin_cann_test name)
  add_executable(${name} ${ARGN})
  segbin_compile_options(${name})
  target_link_libraries(${name} PRIVATE segbin::cann segbin::segbin GTest::gmock_main)
  gtest_discover_tests(${name} TEST_PREFIX cann. DISCOVERY_MODE PRE_TEST)
endfunction()

# The label `native` marks what cannot run under a sanitizer or an emulator.
set(options DISCOVERY_MODE PRE_TEST PROPERTIES ${environment} TIMEOUT 1800)

segbin_add_test_program(segbin_stress_tests absurd_sizes_test.cc guard_pages_test.cc
                        thread_pool_test.cc threads_test.cc)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  # QEMU takes 20 ms to map each GiB, touched or not, which would hide how fast absurd sizes are
  # refused. It ignores a limit that the program sets for itself.
  math(EXPR four_gib "4 << 30")
  set_property(TARGET segbin_stress_tests PROPERTY CROSSCOMPILING_EMULATOR prlimit --as=${four_gib}
                                                   ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()
gtest_discover_tests(segbin_stress_tests TEST_FILTER "-*Native.*" ${options})
gtest_discover_tests(segbin_stress_tests TEST_FILTER "*Native.*" ${options} LABELS native)

# OpenMP reads its limit once, as the program starts.
add_test(NAME SameBits.UnderAThreadLimit COMMAND segbin_stress_tests
                                                 --gtest_filter=SameBits.OnAnyNumberOfThreads)
set_tests_properties(SameBits.UnderAThreadLimit
                     PROPERTIES ENVIRONMENT "OMP_WAIT_POLICY=passive;OMP_THREAD_LIMIT=2")

# Binding keeps every call on OpenMP's threads, which otherwise serve only while they spin.
set(on_openmp "OMP_WAIT_POLICY=passive;OMP_PROC_BIND=true")
add_test(NAME SameBits.OnOpenMPsThreads COMMAND segbin_stress_tests --gtest_filter=SameBits.On*)
set_tests_properties(SameBits.OnOpenMPsThreads PROPERTIES ENVIRONMENT "${on_openmp}")

# Sanitizers replace malloc, as these tests do, and an emulator ignores a cap on the address space.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

segbin_add_test_program(segbin_memory_tests heap.cc memory_test.cc)
gtest_discover_tests(segbin_memory_tests ${options} LABELS native)
add_test(NAME AddressSpaceCap.WithOpenMPsLargeStacks
         COMMAND segbin_memory_tests --gtest_filter=AddressSpaceCap.*Threads*)
set_tests_properties(AddressSpaceCap.WithOpenMPsLargeStacks
                     PROPERTIES ENVIRONMENT "${on_openmp};OMP_STACKSIZE=64M" LABELS native)

segbin_add_test_program(segbin_large_tests large.cc large_reduce_test.cc large_test.cc)
gtest_discover_tests(segbin_large_tests ${options} LABELS large RUN_SERIAL ON)

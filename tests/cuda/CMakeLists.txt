# The library with its CUDA kernels compiled for the CPU, against the shim.
get_target_property(kernels segbin CUDA_KERNELS)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(
  segbin_emulated STATIC
  "$<FILTER:$<TARGET_OBJECTS:segbin>,EXCLUDE,segbin\\.dir/(.*/)?cuda/>"
  ${kernels}
  ../support/memory.cc
  shim/fiber.cc
  shim/kernel.cc
  shim/memory.cc
  shim/runtime.cc)
segbin_compile_options(segbin_emulated)
target_include_directories(segbin_emulated PUBLIC shim/include . .. ${PROJECT_SOURCE_DIR}/src
                                                  ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(segbin_emulated PUBLIC OpenMP::OpenMP_CXX)
target_compile_options(segbin_emulated PRIVATE -Wno-unknown-pragmas -Wno-pass-failed)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=.*undefined")
  # A GPU faults on a misaligned access, as most processors do not.
  set_property(SOURCE ${kernels} shim_test.cc
               PROPERTY COMPILE_OPTIONS -fsanitize=alignment -fsanitize-undefined-trap-on-error)
endif()

set(tests $<TARGET_OBJECTS:segbin_operator_tests> back_end_test.cc gpu.cc main.cc
          reductions_test.cc)

add_executable(segbin_emulated_tests ${tests} shim_test.cc)
segbin_test_options(segbin_emulated_tests)
target_link_libraries(segbin_emulated_tests PRIVATE segbin_test_support segbin_emulated)
target_include_directories(segbin_emulated_tests PRIVATE shim/include) # Ahead of src.
target_compile_definitions(segbin_emulated_tests
                           PRIVATE SEGBIN_CUDA_SOURCE_DIR="${PROJECT_SOURCE_DIR}/src/cuda")
gtest_discover_tests(segbin_emulated_tests TEST_PREFIX EmulatedCuda. TEST_FILTER "-*Full.*"
                     DISCOVERY_MODE PRE_TEST PROPERTIES ${environment})
gtest_discover_tests(segbin_emulated_tests TEST_PREFIX EmulatedCuda. TEST_FILTER "*Full.*"
                     DISCOVERY_MODE PRE_TEST PROPERTIES ${environment} LABELS full)

function(add_example name label)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/examples/cuda/cuda_sum.cc)
  segbin_compile_options(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME Cuda.${name} COMMAND ${name})
  set_tests_properties(Cuda.${name} PROPERTIES PASS_REGULAR_EXPRESSION "^10 20 101 202 \n$"
                                               LABELS "${label}")
endfunction()
add_example(emulated_example "" segbin_emulated)

if(SEGBIN_CUDA)
  segbin_add_test_program(segbin_gpu_tests ${tests} card_test.cc)
  target_link_libraries(segbin_gpu_tests PRIVATE CUDA::cudart_static)
  gtest_discover_tests(segbin_gpu_tests TEST_PREFIX Cuda. DISCOVERY_MODE PRE_TEST
                       PROPERTIES ${environment} LABELS gpu)
  add_example(gpu_example gpu segbin::segbin CUDA::cudart_static)
  add_dependencies(segbin_gpu_tests gpu_example)

  segbin_add_test_program(segbin_no_driver_test no_driver_test.cc)
  gtest_discover_tests(segbin_no_driver_test DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1 LABELS no-driver)
endif()

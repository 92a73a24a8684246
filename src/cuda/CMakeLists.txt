set(kernels
    byte_counting.cu
    counting.cu
    devices.cu
    exact_sums.cu
    exp_segsum.cu
    exp_segsum_backward.cu
    group_reduction.cu
    grouping.cu
    ids.cu
    queue.cu
    scatter.cu
    segments.cu
    sort.cu
    spread.cu
    totals.cu)
list(TRANSFORM kernels PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_target_properties(segbin PROPERTIES CUDA_KERNELS "${kernels}") # The tests emulate them.

if(NOT SEGBIN_CUDA)
  target_sources(segbin PRIVATE absent.cc)
  return()
endif()

target_sources(segbin PRIVATE ${kernels})
set_target_properties(segbin PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden
                                        CUDA_RUNTIME_LIBRARY None)
# The static runtime looks for the driver only when it is used. Named here, it also reaches programs
# whose projects know nothing of CUDA.
target_link_libraries(segbin PRIVATE CUDA::cudart_static)

set(options --expt-relaxed-constexpr --fmad=false -Xptxas=--warn-on-spills)
if(SEGBIN_WERROR)
  list(APPEND options --Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror)
endif()
target_compile_options(segbin PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
# Its results may be flushed to zero, which spares each exponential three instructions.
set_source_files_properties(exp_segsum.cu TARGET_DIRECTORY segbin
                            PROPERTIES COMPILE_OPTIONS --ftz=true)

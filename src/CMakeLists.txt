include(${PROJECT_SOURCE_DIR}/cmake/Highway.cmake)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

add_library(
  segbin
  core/convert.cc
  core/dtype.cc
  core/elements.cc
  core/isa.cc
  core/memory.cc
  core/overlap.cc
  core/page_pool.cc
  core/parallel.cc
  core/scratch.cc
  core/shape.cc
  core/tensor.cc
  core/thread_probe.cc
  core/tuning.cc
  cpu/bincount/bincount.cc
  cpu/byte_histogram/byte_histogram.cc
  cpu/byte_histogram/popcount.cc
  cpu/byte_histogram/tables.cc
  cpu/compare/relative_errors.cc
  cpu/exp_segsum/backward.cc
  cpu/exp_segsum/forward.cc
  cpu/exp_segsum/forward_kernels.cc
  cpu/groups/aggregate.cc
  cpu/groups/picked_rows.cc
  cpu/groups/reduce.cc
  cpu/groups/reduce_kernels.cc
  cpu/groups/segments.cc
  cpu/groups/softmax.cc
  cpu/groups/softmax_kernels.cc
  cpu/groups/tiling.cc
  cpu/ids/grouping.cc
  cpu/ids/id_reader.cc
  cpu/ids/slots.cc
  cpu/rows/row_adder.cc
  cpu/rows/row_kernels.cc
  cpu/scatter/cost_model.cc
  cpu/scatter/plan.cc
  cpu/scatter/row_sums.cc
  cpu/scatter/split.cc
  cpu/scatter/tile_filler.cc
  cpu/scatter/tiles.cc
  cpu/segment_sum/grouped.cc
  cpu/segment_sum/segment_sum.cc
  cpu/ssd_scan/backward.cc
  cpu/ssd_scan/chunk.cc
  cpu/ssd_scan/chunk_backward.cc
  cpu/ssd_scan/decay.cc
  cpu/ssd_scan/forward.cc
  cpu/ssd_scan/matrix.cc
  cpu/ssd_scan/slices.cc
  ops/aggregate.cc
  ops/bad_id.cc
  ops/bincount.cc
  ops/byte_histogram.cc
  ops/call.cc
  ops/compare.cc
  ops/confusion_matrix.cc
  ops/dense_bincount.cc
  ops/exp_segsum.cc
  ops/info.cc
  ops/segment_reductions.cc
  ops/segment_sum.cc
  ops/segmented.cc
  ops/segments.cc
  ops/ssd_scan.cc)
add_library(segbin::segbin ALIAS segbin)

segbin_compile_options(segbin)
segbin_export_only(segbin _ZN6segbin* _ZNK6segbin* _ZT[ISV]N6segbin*)
target_compile_features(segbin PUBLIC cxx_std_20)
target_include_directories(
  segbin
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(segbin SYSTEM PRIVATE ${SEGBIN_HIGHWAY_INCLUDE_DIRS})
target_link_libraries(segbin PRIVATE OpenMP::OpenMP_CXX Threads::Threads)
set_target_properties(segbin PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Speed is the product, so the kernels are optimised in all but an explicit Debug build: a parent
# project with no build type would otherwise get them a hundred times slower.
target_compile_options(segbin PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_compile_definitions(segbin PRIVATE SEGBIN_VERSION="${PROJECT_VERSION}")

add_subdirectory(cuda)

if(SEGBIN_INSTALL)
  install(TARGETS segbin EXPORT segbin-targets)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/segbin TYPE INCLUDE)
endif()

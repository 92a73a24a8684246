include(${PROJECT_SOURCE_DIR}/cmake/Highway.cmake)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

add_library(
  segbin
  core/bin_edges.cc
  core/convert.cc
  core/dtype.cc
  core/elements.cc
  core/error.cc
  core/isa.cc
  core/limits.cc
  core/memory.cc
  core/openmp_team.cc
  core/overlap.cc
  core/page_pool.cc
  core/parallel.cc
  core/scratch.cc
  core/shape.cc
  core/tensor.cc
  core/thread_pool.cc
  core/thread_probe.cc
  core/threads.cc
  core/tuning.cc
  cpu/bincount/bincount.cc
  cpu/bincount/channels.cc
  cpu/bytes/byte_histogram.cc
  cpu/bytes/channel_counters.cc
  cpu/bytes/pack.cc
  cpu/bytes/pair_table.cc
  cpu/bytes/popcount.cc
  cpu/bytes/rounds.cc
  cpu/bytes/tables.cc
  cpu/compare/relative_errors.cc
  cpu/exact/adder.cc
  cpu/exact/destination.cc
  cpu/exact/grouped.cc
  cpu/exact/kernels.cc
  cpu/exact/partial.cc
  cpu/exact/streamed.cc
  cpu/exp_segsum/backward.cc
  cpu/exp_segsum/forward.cc
  cpu/exp_segsum/forward_kernels.cc
  cpu/exp_segsum/small_matrices.cc
  cpu/factorize/dictionary.cc
  cpu/factorize/factorize.cc
  cpu/factorize/sort_keys.cc
  cpu/graph/aggregate.cc
  cpu/graph/edge_sums.cc
  cpu/graph/kernels.cc
  cpu/graph/reverse.cc
  cpu/graph/weight_backward.cc
  cpu/grouped/counting_sort.cc
  cpu/grouped/grouping.cc
  cpu/grouped/reduce.cc
  cpu/grouped/store.cc
  cpu/grouped/tiling.cc
  cpu/keys/bin_ids.cc
  cpu/keys/bin_search.cc
  cpu/keys/key_reader.cc
  cpu/keys/slots.cc
  cpu/keys/sorted_ids.cc
  cpu/keys/value_range.cc
  cpu/quantiles/kernels.cc
  cpu/quantiles/quantiles.cc
  cpu/reduce/backward.cc
  cpu/reduce/broadcast.cc
  cpu/reduce/column_spread.cc
  cpu/reduce/engine.cc
  cpu/reduce/joint.cc
  cpu/reduce/partial.cc
  cpu/reduce/reduce.cc
  cpu/reduce/touched_slots.cc
  cpu/rows/copies.cc
  cpu/rows/masks.cc
  cpu/rows/row_kernels.cc
  cpu/rows/rows.cc
  cpu/rows/transpose.cc
  cpu/softmax/grouped.cc
  cpu/softmax/kernels.cc
  cpu/softmax/softmax.cc
  cpu/softmax/streamed.cc
  cpu/ssd_scan/backward.cc
  cpu/ssd_scan/chunk.cc
  cpu/ssd_scan/chunk_backward.cc
  cpu/ssd_scan/decay.cc
  cpu/ssd_scan/forward.cc
  cpu/ssd_scan/matrix.cc
  cpu/ssd_scan/slices.cc
  cpu/ssd_scan/stretches.cc
  cpu/stream/cost_model.cc
  cpu/stream/layout.cc
  cpu/stream/row_accumulator.cc
  cpu/stream/split.cc
  cpu/stream/stream.cc
  cpu/stream/tile_filler.cc
  cpu/stream/tiles.cc
  cpu/tables/column_kernels.cc
  cpu/tables/reducer_kernels.cc
  cpu/tables/row_adder.cc
  cpu/tables/slot_outputs.cc
  cpu/tables/sum_kernels.cc
  ops/aggregate.cc
  ops/axes.cc
  ops/bad_id.cc
  ops/bincount.cc
  ops/bins.cc
  ops/byte_histogram.cc
  ops/call.cc
  ops/combiner.cc
  ops/compare.cc
  ops/confusion_matrix.cc
  ops/dense_bincount.cc
  ops/exp_segsum.cc
  ops/factorize.cc
  ops/gaps.cc
  ops/graph.cc
  ops/groupings.cc
  ops/histogram.cc
  ops/info.cc
  ops/reduce.cc
  ops/reduce_backward.cc
  ops/reduce_several.cc
  ops/reduction.cc
  ops/result_dtypes.cc
  ops/sample.cc
  ops/segmentation.cc
  ops/segments.cc
  ops/softmax.cc
  ops/ssd_scan.cc
  reducers/exact_sum.cc
  reducers/table.cc)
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
  segbin_install_pkg_config(segbin segbin DESCRIPTION "${PROJECT_DESCRIPTION}")
endif()

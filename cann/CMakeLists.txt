# CANN's interfaces on top of segbin's public API.
add_library(segbin_cann src/common/product_rules.cc src/common/wording.cc)
add_library(segbin::cann ALIAS segbin_cann)

# The runtime and the two-phase operators.
target_sources(
  segbin_cann
  PRIVATE src/acl/device.cc
          src/acl/event.cc
          src/acl/float16.cc
          src/acl/heap.cc
          src/acl/init.cc
          src/acl/memory.cc
          src/acl/status.cc
          src/acl/stream.cc
          src/aclnn/descriptor.cc
          src/aclnn/executor.cc
          src/aclnn/init.cc
          src/aclnn/operand.cc
          src/aclnn/operators.cc)

# Graph mode, and the reader of TensorFlow's graphs.
target_sources(
  segbin_cann
  PRIVATE src/ge/data_types.cc
          src/ge/evaluate.cc
          src/ge/failure.cc
          src/ge/graph.cc
          src/ge/node.cc
          src/ge/operator.cc
          src/ge/operator_types.cc
          src/ge/program.cc
          src/ge/session.cc
          src/ge/tensor.cc
          src/ge/value.cc
          src/tensorflow/graph_def.cc
          src/tensorflow/import.cc
          src/tensorflow/parser.cc
          src/tensorflow/segment_sum.cc
          src/tensorflow/tensor_proto.cc)
include(${PROJECT_SOURCE_DIR}/cmake/Protozero.cmake)
target_include_directories(segbin_cann SYSTEM PRIVATE ${SEGBIN_PROTOZERO_INCLUDE_DIR})

# The headers have CANN's names, so they get a folder that is on no default search path.
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/segbin-cann)

segbin_compile_options(segbin_cann)
segbin_export_only(segbin_cann acl* _ZN2ge* _ZNK2ge*)
target_compile_features(segbin_cann INTERFACE cxx_std_17)
target_include_directories(
  segbin_cann
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${header_dir}>
  PRIVATE src)
find_package(Threads REQUIRED)
target_link_libraries(segbin_cann PRIVATE segbin::segbin Threads::Threads)
set_target_properties(
  segbin_cann
  PROPERTIES EXPORT_NAME cann
             INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(SEGBIN_BENCHMARKS OR SEGBIN_TESTS)
  add_executable(register_histogram_bench bench/register_histogram.cc)
  segbin_compile_options(register_histogram_bench)
  target_include_directories(register_histogram_bench PRIVATE include)
endif()

if(SEGBIN_INSTALL)
  install(TARGETS segbin_cann EXPORT segbin-targets)
  install(DIRECTORY include/ DESTINATION ${header_dir})
  segbin_install_pkg_config(
    segbin-cann segbin_cann INCLUDE_SUFFIX /segbin-cann
    DESCRIPTION "CANN's runtime, operator, register and graph interfaces, computed by segbin on the host")
endif()

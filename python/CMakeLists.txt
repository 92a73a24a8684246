find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
                                             ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(
  _core
  NB_DOMAIN segbin
  NB_SUPPRESS_WARNINGS
  NOMINSIZE
  STABLE_ABI
  src/aggregates.cc
  src/bins.cc
  src/combiner.cc
  src/counts.cc
  src/dispatch.cc
  src/errors.cc
  src/factorize.cc
  src/groupings.cc
  src/invocation.cc
  src/module.cc
  src/numpy_arrays.cc
  src/options.cc
  src/recorder.cc
  src/reduction_passes.cc
  src/reductions.cc
  src/scans.cc
  src/small_calls.cc
  src/small_kernels.cc
  src/torch_tensors.cc)
segbin_compile_options(_core)
target_link_libraries(_core PRIVATE segbin::segbin Python::NumPy)
target_compile_definitions(_core PRIVATE SEGBIN_VERSION="${PROJECT_VERSION}")
# Another module in the process may hold another release of the library, or of CUDA's runtime.
set(hide_libraries $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
target_link_options(_core PRIVATE ${hide_libraries})

# The same module with the CUDA kernels running on the CPU, for the tests marked `emulated`.
if(SEGBIN_TESTS)
  nanobind_add_module(emulated_core NB_DOMAIN segbin NOMINSIZE STABLE_ABI $<TARGET_OBJECTS:_core>)
  set_target_properties(emulated_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY emulated)
  target_link_libraries(emulated_core PRIVATE segbin_emulated)
  target_link_options(emulated_core PRIVATE ${hide_libraries})
endif()

install(TARGETS _core LIBRARY DESTINATION segbin)

# For machines that have no OpenMP runtime. It keeps its name, unlike a copy made by auditwheel, and
# _core has no path to it: segbin/_openmp.py loads it only if it finds no other.
if(SKBUILD_STATE STREQUAL "wheel" AND OpenMP_gomp_LIBRARY MATCHES "\\.so$")
  # In manylinux images, libgomp.so is a linker script and not a link to the library.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libgomp.so.1
                  OUTPUT_VARIABLE openmp_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${openmp_runtime} openmp_runtime)
  install(PROGRAMS ${openmp_runtime} DESTINATION segbin/lib RENAME libgomp.so.1)
endif()

if(SEGBIN_WHEEL_LICENSES)
  install(DIRECTORY ${SEGBIN_WHEEL_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/python/bundled)
endif()

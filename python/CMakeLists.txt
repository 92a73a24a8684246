find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(
  _core
  NB_DOMAIN segbin
  NB_SUPPRESS_WARNINGS
  NOMINSIZE
  src/call.cc
  src/groupings.cc
  src/module.cc
  src/numpy_arrays.cc
  src/options.cc
  src/reductions.cc
  src/ssd_scan.cc
  src/torch_tensors.cc)
segbin_compile_options(_core)
target_link_libraries(_core PRIVATE segbin::segbin Python::NumPy)
target_compile_definitions(_core PRIVATE SEGBIN_VERSION="${PROJECT_VERSION}")
# Another module in the process may hold another release of the library.
target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

install(TARGETS _core LIBRARY DESTINATION segbin)

# For machines that have no OpenMP runtime. It keeps its name, unlike a copy made by auditwheel, and
# _core has no path to it: segbin/_openmp.py loads it only if it finds no other.
if(SKBUILD_STATE STREQUAL "wheel" AND OpenMP_gomp_LIBRARY MATCHES "\\.so$")
  file(REAL_PATH ${OpenMP_gomp_LIBRARY} openmp_runtime)
  install(PROGRAMS ${openmp_runtime} DESTINATION segbin/lib RENAME libgomp.so.1)
endif()

if(SEGBIN_WHEEL_LICENSES)
  install(DIRECTORY ${SEGBIN_WHEEL_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/python/bundled)
endif()

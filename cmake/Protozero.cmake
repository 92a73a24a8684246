# Sets SEGBIN_PROTOZERO_INCLUDE_DIR. protozero is only headers, so nothing installed depends on it.
find_path(SEGBIN_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT SEGBIN_PROTOZERO_INCLUDE_DIR)
  message(STATUS "segbin: protozero is not installed; downloading it")
  include(FetchContent)
  FetchContent_Declare(
    protozero
    GIT_REPOSITORY https://github.com/mapbox/protozero.git
    GIT_TAG v1.7.1
    GIT_SHALLOW ON
    SOURCE_SUBDIR include # Has no CMakeLists.txt, so nothing of protozero is built.
  )
  FetchContent_MakeAvailable(protozero)
  set(SEGBIN_PROTOZERO_INCLUDE_DIR ${protozero_SOURCE_DIR}/include)
endif()

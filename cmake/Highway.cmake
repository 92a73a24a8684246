# Sets SEGBIN_HIGHWAY_INCLUDE_DIRS. Only Highway's headers are used, so neither the installed
# library nor the wheel depends on it at run time.
find_package(hwy 1.0.3 CONFIG QUIET)
if(hwy_FOUND)
  get_target_property(SEGBIN_HIGHWAY_INCLUDE_DIRS hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
  message(STATUS "segbin: using Highway ${hwy_VERSION}")
else()
  message(STATUS "segbin: Highway 1.0.3 or later is not installed; downloading it")
  include(FetchContent)
  FetchContent_Declare(
    highway
    GIT_REPOSITORY https://github.com/google/highway.git
    GIT_TAG 1.4.0
    GIT_SHALLOW ON
    SOURCE_SUBDIR hwy # Has no CMakeLists.txt, so nothing of Highway is built.
  )
  FetchContent_MakeAvailable(highway)
  set(SEGBIN_HIGHWAY_INCLUDE_DIRS ${highway_SOURCE_DIR})
endif()

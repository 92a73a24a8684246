cmake_minimum_required(VERSION 3.25)
project(
  segbin
  VERSION 0.2.0
  DESCRIPTION "Fast, reproducible binning and segment reductions"
  LANGUAGES CXX)

option(SEGBIN_CANN "Build the CANN-compatible layer" ${PROJECT_IS_TOP_LEVEL})
option(SEGBIN_CUDA "Build the CUDA back end" OFF)
option(SEGBIN_PYTHON "Build the Python module (pip sets this)" OFF)
option(SEGBIN_TESTS "Build the tests and examples" OFF)
option(SEGBIN_BENCHMARKS "Build the kernel benchmarks" OFF)
option(SEGBIN_INSTALL "Install the C++ package" ${PROJECT_IS_TOP_LEVEL})
option(SEGBIN_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(SEGBIN_CUDA)
  include(cmake/Cuda.cmake)
endif()

include(GNUInstallDirs)
include(cmake/CompileOptions.cmake)
include(cmake/Exports.cmake)
include(cmake/PkgConfig.cmake)

add_subdirectory(src)
if(SEGBIN_CANN)
  add_subdirectory(cann)
endif()
if(SEGBIN_PYTHON)
  add_subdirectory(python)
endif()

if(SEGBIN_TESTS)
  # From here on assertions stay, and a quick build counts for more than quick code.
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
  enable_testing()
  include(cmake/GTest.cmake)
  add_subdirectory(tests)
  add_subdirectory(examples/cpp)
  if(SEGBIN_CANN)
    enable_language(C)
    add_subdirectory(tests/cann)
    add_subdirectory(examples/cann)
  endif()
endif()

if(SEGBIN_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(SEGBIN_INSTALL)
  include(cmake/Install.cmake)
endif()

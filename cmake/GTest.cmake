if(CMAKE_CROSSCOMPILING AND EXISTS /usr/src/googletest)
  # The installed libraries are the host's, but Debian and Ubuntu ship the sources too.
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

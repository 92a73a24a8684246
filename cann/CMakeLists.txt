# CANN's interfaces on top of segbin's public API.
add_library(segbin_cann)
add_library(segbin::cann ALIAS segbin_cann)

# The runtime and the two-phase operators.
target_sources(segbin_cann PRIVATE src/acl/status.cc)

# The headers have CANN's names, so they get a folder that is on no default search path.
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/segbin-cann)

segbin_compile_options(segbin_cann)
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
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(SEGBIN_INSTALL)
  install(TARGETS segbin_cann EXPORT segbin-targets)
  install(DIRECTORY include/ DESTINATION ${header_dir})
endif()

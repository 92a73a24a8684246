# Writes and installs segbin-cann.pc. Its paths are relative to itself, so the prefix may move.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_includedir ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# A static library does not record what it needs. That goes under Libs rather than Libs.private,
# so that the same command links either kind, from C as well as from C++.
set(pc_libs -lsegbin_cann)
get_target_property(library_type segbin_cann TYPE)
if(library_type STREQUAL STATIC_LIBRARY)
  list(APPEND pc_libs -lsegbin)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  foreach(name IN LISTS OpenMP_CXX_LIB_NAMES)
    cmake_path(GET OpenMP_${name}_LIBRARY PARENT_PATH folder)
    list(APPEND pc_libs -L${folder} -l${name})
  endforeach()
  set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER cxx_runtime INCLUDE REGEX "^(std)?c\\+\\+$")
  list(TRANSFORM cxx_runtime PREPEND -l)
  list(APPEND pc_libs ${cxx_runtime} -lm -pthread)
endif()
list(JOIN pc_libs " " pc_libs)

configure_file(segbin-cann.pc.in segbin-cann.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/segbin-cann.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

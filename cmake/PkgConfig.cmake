# Writes and installs `name`.pc for a library. Its paths are relative to itself, so the prefix may
# move. INCLUDE_SUFFIX is added to the path of the headers.
function(segbin_install_pkg_config name target)
  cmake_parse_arguments(PARSE_ARGV 2 pc "" "DESCRIPTION;INCLUDE_SUFFIX" "")
  file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})

  # A static library does not record what it needs. That goes under Libs rather than Libs.private,
  # so that the same command links either kind, from C as well as from C++.
  set(pc_libs -l${target})
  get_target_property(library_type ${target} TYPE)
  if(library_type STREQUAL STATIC_LIBRARY)
    list(APPEND pc_libs -lsegbin)
    list(REMOVE_DUPLICATES pc_libs)
    if(SEGBIN_CUDA)
      list(APPEND pc_libs -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt)
    endif()
    find_package(OpenMP REQUIRED COMPONENTS CXX)
    foreach(library IN LISTS OpenMP_CXX_LIB_NAMES)
      cmake_path(GET OpenMP_${library}_LIBRARY PARENT_PATH folder)
      list(APPEND pc_libs -L${folder} -l${library})
    endforeach()
    set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(FILTER cxx_runtime INCLUDE REGEX "^(std)?c\\+\\+$")
    list(TRANSFORM cxx_runtime PREPEND -l)
    list(APPEND pc_libs ${cxx_runtime} -lm -pthread)
  endif()
  list(JOIN pc_libs " " pc_libs)

  configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

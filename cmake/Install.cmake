# The package that find_package(segbin) loads. Each library adds itself to the export set.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/segbin)
get_target_property(SEGBIN_LIBRARY_TYPE segbin TYPE)

configure_package_config_file(cmake/segbin-config.cmake.in segbin-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(segbin-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(EXPORT segbin-targets NAMESPACE segbin:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/segbin-config.cmake
              ${PROJECT_BINARY_DIR}/segbin-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Other CMake projects, built against segbin in each way that a user can take it in.

# Configures and builds the project in `source` with this build's compiler, and runs its tests.
# The arguments that follow are given to CMake.
function(segbin_project_test name source)
  add_test(
    NAME ${name}
    COMMAND
      ${CMAKE_CTEST_COMMAND} --build-and-test ${source} ${PROJECT_BINARY_DIR}/projects/${name}
      --build-generator ${CMAKE_GENERATOR}
      --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                      "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
                      "-DCMAKE_EXE_LINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS}" ${ARGN}
      --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
endfunction()

# As segbin_project_test, for a project that finds this build's installed package.
function(segbin_installed_project_test name source)
  if(SEGBIN_INSTALL)
    segbin_project_test(${name} ${source} -DCMAKE_PREFIX_PATH=${PROJECT_BINARY_DIR}/installed ${ARGN})
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED installed_package)
  endif()
endfunction()

if(SEGBIN_INSTALL)
  # Files left by an earlier run would hide one that is no longer installed.
  add_test(NAME package.uninstall COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/installed)
  add_test(NAME package.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --config
                                        $<CONFIG> --prefix ${PROJECT_BINARY_DIR}/installed)
  set_tests_properties(package.uninstall package.install PROPERTIES FIXTURES_SETUP installed_package)
  set_tests_properties(package.install PROPERTIES DEPENDS package.uninstall)
endif()

segbin_installed_project_test(package.find_package ${PROJECT_SOURCE_DIR}/examples/cpp)

# The manual's commands are for the default build: static, with the CANN layer and no added flags.
if(SEGBIN_CANN AND NOT BUILD_SHARED_LIBS AND NOT CMAKE_CXX_FLAGS)
  segbin_installed_project_test(package.manual ${CMAKE_CURRENT_SOURCE_DIR}/manual)
  add_test(NAME package.release_preset COMMAND ${CMAKE_COMMAND} --preset release -S ${PROJECT_SOURCE_DIR}
                                               -B ${PROJECT_BINARY_DIR}/projects/release)
endif()

# The complaint must not be buried under the errors that would follow.
add_test(NAME package.old_standard
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                 ${PROJECT_SOURCE_DIR}/examples/cpp/cluster_means.cc)
set_tests_properties(package.old_standard PROPERTIES PASS_REGULAR_EXPRESSION "segbin needs C[+][+]20: "
                                                     FAIL_REGULAR_EXPRESSION "concept|ranges|span")

# These two compile the library again.
segbin_project_test(package.add_subdirectory ${CMAKE_CURRENT_SOURCE_DIR}/subdirectory)
segbin_project_test(package.shared_library ${CMAKE_CURRENT_SOURCE_DIR}/shared)
set_tests_properties(package.add_subdirectory package.shared_library PROPERTIES LABELS full)

# Builds and runs the manual's C++, CMake and shell samples against an installed segbin.
cmake_minimum_required(VERSION 3.25)
project(manual LANGUAGES C CXX)
enable_testing()
find_package(segbin REQUIRED)

cmake_path(SET segbin_dir NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)

# Writes each block whose fence says `kind` to a folder of its own, as `file`, and lists the folders.
function(extract_blocks kind file result)
  set(folders)
  file(GLOB_RECURSE pages ${segbin_dir}/docs/*.md)
  file(GLOB top_pages ${segbin_dir}/*.md)
  foreach(page IN LISTS top_pages pages)
    cmake_path(RELATIVE_PATH page BASE_DIRECTORY ${segbin_dir} OUTPUT_VARIABLE page_name)
    file(READ ${page} rest)
    set(number 0)
    while(rest MATCHES "```${kind}\n(.*)")
      set(rest "${CMAKE_MATCH_1}")
      string(FIND "${rest}" "```" length)
      string(SUBSTRING "${rest}" 0 ${length} code)
      math(EXPR number "${number} + 1")
      string(MAKE_C_IDENTIFIER "${page_name} ${kind} ${number}" folder)
      file(WRITE ${PROJECT_BINARY_DIR}/samples/${folder}/${file} "${code}")
      list(APPEND folders ${folder})
    endwhile()
  endforeach()
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

# Each is a whole program, which exits with 0.
extract_blocks(cpp main.cpp samples)
foreach(name IN LISTS samples)
  add_executable(${name} ${PROJECT_BINARY_DIR}/samples/${name}/main.cpp)
  target_link_libraries(${name} PRIVATE segbin::segbin segbin::cann)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Each is a whole project, which makes `app` from a file of examples/.
extract_blocks(cmake CMakeLists.txt samples)
foreach(name IN LISTS samples)
  set(folder ${PROJECT_BINARY_DIR}/samples/${name})
  file(COPY ${segbin_dir}/examples/cpp/ ${segbin_dir}/examples/cann/ DESTINATION ${folder}
       PATTERN CMakeLists.txt EXCLUDE)
  add_test(
    NAME ${name}
    COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${folder} ${folder}/build
            --build-generator ${CMAKE_GENERATOR}
            --build-options -DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}
                            -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
            --test-command ./app)
endforeach()

# Each runs as if in the checkout, with segbin installed in ~/.local.
extract_blocks("sh installed" script.sh samples)
foreach(name IN LISTS samples)
  set(home ${PROJECT_BINARY_DIR}/samples/${name})
  file(CREATE_LINK ${CMAKE_PREFIX_PATH} ${home}/.local SYMBOLIC)
  file(CREATE_LINK ${segbin_dir}/examples ${home}/examples SYMBOLIC)
  add_test(NAME ${name} COMMAND bash -e script.sh WORKING_DIRECTORY ${home})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT HOME=${home})
endforeach()

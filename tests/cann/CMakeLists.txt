# Builds a GoogleTest program from the given sources and registers its tests as cann.Suite.Name.
function(segbin_cann_test name)
  add_executable(${name} ${ARGN})
  segbin_test_options(${name})
  target_link_libraries(${name} PRIVATE segbin::cann segbin::segbin GTest::gmock_main)
  gtest_discover_tests(${name} TEST_PREFIX cann. DISCOVERY_MODE PRE_TEST)
endfunction()

segbin_cann_test(acl_test aclnn_test.cc runtime_test.cc stream_test.cc)

# The register API is header-only, so the flags of its tests choose what is tested.
segbin_cann_test(asc_test asc_test.cc)
target_compile_options(asc_test PRIVATE -O3 -fstrict-aliasing -DNDEBUG)
segbin_cann_test(asc_checks_test asc_checks_test.cc)
target_compile_options(asc_checks_test PRIVATE -UNDEBUG)

# The build fails unless each of the headers compiles on its own, as C99 or C++17 by `extension`.
add_library(cann_header_checks OBJECT)
target_link_libraries(cann_header_checks PRIVATE segbin::cann)
target_compile_options(cann_header_checks PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
set_target_properties(cann_header_checks PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 17
                                                    CXX_EXTENSIONS OFF)
function(segbin_check_cann_headers extension)
  set(root ${PROJECT_SOURCE_DIR}/cann/include)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${root} ${patterns})
  foreach(header IN LISTS headers)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.${extension})
    file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n")
    target_sources(cann_header_checks PRIVATE ${source})
  endforeach()
endfunction()
segbin_check_cann_headers(c acl/*.h aclnn/*.h aclnnop/*.h)
segbin_check_cann_headers(cc *.h)

# The examples, built as a user would build them.
set(examples ${PROJECT_SOURCE_DIR}/examples/cann -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
             "-DCMAKE_C_FLAGS=${CMAKE_C_FLAGS}")
segbin_installed_project_test(cann.installed.find_package ${examples})
segbin_installed_project_test(cann.installed.pkg_config ${examples} -DUSE_PKG_CONFIG=ON)

# What the TensorFlow reader's tests share with its fuzzer.
include(${PROJECT_SOURCE_DIR}/cmake/Protozero.cmake)
add_library(tensorflow_fuzzing STATIC tensorflow/exercise.cc tensorflow/mutate.cc)
segbin_compile_options(tensorflow_fuzzing)
target_include_directories(tensorflow_fuzzing PUBLIC .)
target_include_directories(tensorflow_fuzzing SYSTEM PUBLIC ${SEGBIN_PROTOZERO_INCLUDE_DIR})
target_link_libraries(tensorflow_fuzzing PUBLIC segbin::cann)

segbin_cann_test(ge_test ge/graph_test.cc tensorflow/parser_test.cc)
target_link_libraries(ge_test PRIVATE tensorflow_fuzzing)
set(graphs SEGBIN_TENSORFLOW_GRAPHS="${CMAKE_CURRENT_SOURCE_DIR}/tensorflow/graphs")
target_compile_definitions(ge_test PRIVATE ${graphs})

# Run once for each product, for an unknown one, and for none. The product is reported by the
# register API even with NDEBUG.
add_executable(product_test product_test.cc)
segbin_compile_options(product_test)
target_link_libraries(product_test PRIVATE segbin::cann GTest::gmock_main)
target_compile_definitions(product_test PRIVATE NDEBUG ${graphs})
foreach(product IN ITEMS ascend-950 atlas-a3 atlas-a2 atlas-training atlas-inference
                         atlas-200i-500-a2 a4 "")
  add_test(NAME cann.product=${product} COMMAND product_test)
  set_tests_properties(cann.product=${product} PROPERTIES ENVIRONMENT SEGBIN_CANN_PRODUCT=${product})
endforeach()

# It replaces malloc, so it exists only where the library's own tests of memory do.
if(TARGET segbin_memory_tests)
  segbin_cann_test(cann_memory_test memory_test.cc ../stress/heap.cc)
  target_include_directories(cann_memory_test PRIVATE . ..)
endif()

# Only Clang can link it, so it is built on request, by scripts/fuzz.sh.
add_executable(tensorflow_fuzzer EXCLUDE_FROM_ALL tensorflow/fuzzer.cc)
target_link_libraries(tensorflow_fuzzer PRIVATE tensorflow_fuzzing)
target_link_options(tensorflow_fuzzer PRIVATE -fsanitize=fuzzer)
segbin_compile_options(tensorflow_fuzzer)

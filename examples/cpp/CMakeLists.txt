#     cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=where/segbin/is/installed
#     cmake --build build/example && build/example/cluster_means
cmake_minimum_required(VERSION 3.25)
project(segbin_example LANGUAGES CXX)
enable_testing()

if(PROJECT_IS_TOP_LEVEL)
  find_package(segbin 0.1 REQUIRED)
endif()

add_executable(cluster_means cluster_means.cc)
target_link_libraries(cluster_means PRIVATE segbin::segbin)
add_test(NAME example.cluster_means COMMAND cluster_means)

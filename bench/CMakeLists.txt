find_package(benchmark 1.7 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(segbin_bench kernels/main.cc kernels/workloads.cc limit/move_bytes.cc)
segbin_compile_options(segbin_bench)
# The library's private headers give access to the choice of strategy.
target_include_directories(segbin_bench PRIVATE limit ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(segbin_bench PRIVATE segbin::segbin benchmark::benchmark OpenMP::OpenMP_CXX)
set_source_files_properties(limit/move_bytes.cc PROPERTIES COMPILE_OPTIONS "-O3;-march=native")

if(SEGBIN_TESTS)
  # One call of a case, verified: a small one of each operator, and then all of them.
  add_test(NAME bench.small_cases
           COMMAND segbin_bench --benchmark_min_time=0
                   "--benchmark_filter=sum-tiny|count-experts|segsum-short|bytes-block")
  add_test(NAME bench.all_cases COMMAND segbin_bench --benchmark_min_time=0)
  set_tests_properties(bench.all_cases PROPERTIES LABELS full)
endif()

#!/usr/bin/env bash
# Fuzzes the TensorFlow reader under AddressSanitizer and UndefinedBehaviorSanitizer.
# usage: scripts/fuzz.sh [SECONDS]   (ten minutes by default)
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/system.sh
seconds=${1:-600}
build=build/fuzz
[[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "SECONDS must be a positive integer, not '$seconds'"

need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" clang libclang-rt-dev libomp-dev
cmake -S . -B "$build" -G Ninja --log-level=WARNING \
  -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug -DSEGBIN_TESTS=ON \
  -DCMAKE_CXX_FLAGS="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all" \
  -DCMAKE_CXX_FLAGS_DEBUG="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS"
cmake --build "$build" --target tensorflow_fuzzer

mkdir -p "$build/corpus"
cp tests/cann/tensorflow/graphs/*.pb "$build/corpus"
# A valid graph may ask for a result of any size. Large allocations are made to fail, which keeps
# runs short and exercises the way out.
ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=32 OMP_NUM_THREADS=1 \
  "$build/tests/cann/tensorflow_fuzzer" "$build/corpus" -max_total_time="$seconds" -timeout=10 \
  -artifact_prefix="$build/" -print_final_stats=1

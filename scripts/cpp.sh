# shellcheck shell=bash
# The C++ builds and their tests. CMakePresets.json says what each of them is.

# The presets that `./dev test --on` takes, with the system packages that each adds.
declare -A VARIANT_PACKAGES=(
  [sanitize]="clang libclang-rt-dev libomp-dev llvm"
  [tsan]="clang libclang-rt-dev libomp-dev llvm"
  [aarch64]="g++-aarch64-linux-gnu googletest qemu-user"
  [no-avx]="qemu-user"
)

configure_cpp() {
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  with_ccache cmake --preset "$1" --log-level=WARNING
}

# Takes a preset, and arguments for the build.
build_cpp() {
  configure_cpp "$1"
  with_ccache cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    "${@:2}"
}

# Takes a preset, and arguments for ctest. Some tests build projects of their own.
test_cpp() {
  with_ccache ctest --preset "$1" --parallel "${CTEST_PARALLEL_LEVEL:-$(nproc)}" "${@:2}"
}

# The property tests share the time equally. They use more threads than there may be cores.
fuzz_cpp() {
  local tests=(build/dev/tests/segbin_tests --gtest_filter='*Random*') count
  count=$("${tests[@]}" --gtest_list_tests | grep --count '^  ')
  OMP_WAIT_POLICY=passive SEGBIN_TEST_SEED=${SEGBIN_TEST_SEED:-$(date +%s%N)} \
    SEGBIN_TEST_SECONDS=$(((30 * 60 + count - 1) / count)) "${tests[@]}"
}

need_variant_packages() {
  local packages
  [[ -v VARIANT_PACKAGES[$1] ]] || fail "--on takes one of: ${!VARIANT_PACKAGES[*]}; not '$1'"
  read -ra packages <<<"${VARIANT_PACKAGES[$1]}"
  need_packages "${packages[@]}"
}

test_variant() {
  need_variant_packages "$1"
  build_cpp "$1"
  test_cpp "$1"
}

test_sanitized_cuda() {
  need_variant_packages sanitize
  build_cpp sanitize --target segbin_emulated_tests
  test_cpp sanitize --tests-regex '^EmulatedCuda\.'
}

test_every_variant() {
  test_variant sanitize
  test_variant tsan
  if [[ $(uname -m) == x86_64 ]]; then
    test_variant aarch64
    test_variant no-avx
  else
    echo "dev: leaving out aarch64 and no-avx, which are built on x86-64"
  fi
}

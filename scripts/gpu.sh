# shellcheck shell=bash
# ./dev gpu: builds the CUDA back end, and checks it with a card or without one.

GPU_BUILD=build/gpu
GPU_LOGS=$GPU_BUILD/logs
CUDA_TOOLKIT='cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]==13.0.*'

from_callers_folder() { (cd "$CALLERS_FOLDER" && realpath --canonicalize-missing -- "$1"); }

# Copies the sources that a machine with no network may lack.
prepare_gpu_deps() {
  need_packages libhwy-dev googletest
  mkdir -p "$1/highway"
  cp -rL /usr/include/hwy "$1/highway"
  cp -rL /usr/src/googletest "$1"
  echo "dev: take $1 to the other machine, and run: ./dev gpu --deps $1"
}

# Takes an absolute path.
use_gpu_deps() {
  [[ -d $1/highway/hwy && -d $1/googletest ]] || fail "$1 was not made by ./dev gpu --prepare"
  gpu_defines+=(
    CMAKE_DISABLE_FIND_PACKAGE_hwy=ON
    FETCHCONTENT_SOURCE_DIR_HIGHWAY="$1/highway"
    SEGBIN_GOOGLETEST_SOURCE_DIR="$1/googletest"
  )
}

# Takes the CUDA compiler from NVIDIA's Python packages, if the machine has none.
need_nvcc() {
  if command -v nvcc >/dev/null; then return; fi
  local toolkit=$PWD/build/cuda-toolkit/nvidia/cu13
  if [[ ! -e $toolkit/lib64 ]]; then
    echo "dev: nvcc is not on the PATH; installing $CUDA_TOOLKIT into build/cuda-toolkit"
    .venv/bin/python -m pip install --quiet --upgrade --no-warn-conflicts \
      --target build/cuda-toolkit "$CUDA_TOOLKIT"
    # nvcc and CMake look for these names.
    ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
    ln -s lib "$toolkit/lib64"
  fi
  PATH=$toolkit/bin:$PATH
}

# One build by pip gives the package, in $GPU_BUILD/site, and the named targets too.
build_with_cuda() {
  local IFS=';'
  echo "dev: building with CUDA"
  rm -rf "$GPU_BUILD"/{CMakeCache.txt,site,emulated} # The last run may have had other settings.
  with_build_settings env SEGBIN_CUDA=ON CMAKE_ARGS=-DSEGBIN_TESTS=ON \
    SKBUILD_BUILD_DIR="$GPU_BUILD" SKBUILD_BUILD_TARGETS="_core;$*" \
    "$gpu_python" -m pip install --quiet --no-index --no-deps --no-build-isolation \
    --target "$GPU_BUILD/site" "${gpu_defines[@]/#/--config-settings=cmake.define.}" .
}

# Takes flags for the compiler. Linking is a step of its own, since ccache cannot cache it.
build_cub_peer() {
  local peer=$GPU_BUILD/cub_histogram ccache
  ccache=$(command -v ccache || true)
  ${ccache:+"$ccache"} nvcc -std=c++20 -O3 -Xcompiler=-fPIC "$@" -c bench/gpu/cub_histogram.cu \
    -o "$peer.o" && nvcc -shared "$@" "$peer.o" -o "$peer.so"
}

# Sets python_with to a command that runs Python with the segbin in the given folder. Without -S,
# an editable installation would come first.
use_segbin_in() {
  local packages
  packages=$("$gpu_python" -c 'import sys; print(*sys.path[1:], sep=":")')
  python_with=(env PYTHONUNBUFFERED=1 "PYTHONPATH=$PWD/$1:$packages" "$gpu_python" -S)
}

check_without_card() {
  gpu_defines+=(SEGBIN_WERROR=ON)
  build_with_cuda segbin_gpu_tests segbin_no_driver_test emulated_core
  with_ccache build_cub_peer -arch=sm_90 -Werror=all-warnings

  export CUDA_VISIBLE_DEVICES=-1
  ctest --test-dir "$GPU_BUILD" --label-regex '^no-driver$' --no-tests=error --output-on-failure
  use_segbin_in "$GPU_BUILD/site"
  SEGBIN_CUB_PEER=$GPU_BUILD/cub_histogram.so \
    "${python_with[@]}" -m pytest tests/torch_cuda -m no_driver

  cp -r "$GPU_BUILD/site" "$GPU_BUILD/emulated"
  cp "$GPU_BUILD"/python/emulated/_core.*.so "$GPU_BUILD/emulated/segbin"
  use_segbin_in "$GPU_BUILD/emulated"
  "${python_with[@]}" -m pytest tests/torch_cuda -m emulated
}

# Takes a name, a deadline in percent of the time allowed, and a command. Runs that in the
# background, with a log of its own.
start_step() {
  local name=$1 left=$(($2 * gpu_minutes * 60 / 100 - SECONDS))
  echo "dev: at $SECONDS s, starting $name"
  timeout --kill-after=5 $((left > 0 ? left : 1)) "${@:3}" >"$GPU_LOGS/$name.log" 2>&1 &
  gpu_steps[$name]=$!
}

# Waits for the steps. One that fails does not stop the next, since time on a card is scarce.
finish_steps() {
  local name status
  for name in "${!gpu_steps[@]}"; do
    status=0
    wait "${gpu_steps[$name]}" || status=$?
    case $status in
      0) gpu_report+=("$name: passed") ;;
      124) gpu_report+=("$name: FAILED to finish in time") ;;
      *) gpu_report+=("$name: FAILED with status $status") ;;
    esac
    if ((status != 0)); then tail --verbose --lines=30 "$GPU_LOGS/$name.log"; fi
  done
  gpu_steps=()
}

# The deadlines leave each stage some time, and end the whole within gpu_minutes.
check_with_card() {
  local -A gpu_steps=()
  local gpu_report=() peer=(--cub "$GPU_BUILD/cub_histogram.so") tool
  # A warning from a newer compiler is no reason to leave the card idle.
  gpu_defines+=(SEGBIN_WERROR=OFF)
  build_with_cuda segbin_gpu_tests
  use_segbin_in "$GPU_BUILD/site"
  rm -rf "$GPU_LOGS"
  mkdir "$GPU_LOGS"

  start_step c++ 55 ctest --test-dir "$GPU_BUILD" --label-regex '^gpu$' --no-tests=error \
    --output-on-failure --parallel "$(nproc)"
  start_step python 55 "${python_with[@]}" -m pytest tests/torch_cuda -m gpu
  if ! with_ccache build_cub_peer -arch=native; then
    gpu_report+=("CUB's histogram: FAILED to compile")
    peer=()
  fi
  finish_steps

  start_step benchmark 80 "${python_with[@]}" -m bench.gpu "${peer[@]}"
  finish_steps

  # Last, as they are the slowest. Some tests provoke errors from CUDA's API on purpose.
  for tool in memcheck racecheck initcheck synccheck; do
    SEGBIN_TEST_ROUNDS=${SEGBIN_TEST_ROUNDS:-5} start_step "$tool" 97 \
      compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no \
      "$GPU_BUILD/tests/cuda/segbin_gpu_tests" --gtest_filter='-*Full.*'
  done
  finish_steps

  sed --quiet '/^|/,$p' "$GPU_LOGS/benchmark.log"
  printf '%s\n' "" "${gpu_report[@]}" "dev: done in $SECONDS s; the logs are in $GPU_LOGS"
  [[ ${gpu_report[*]} != *FAILED* ]]
}

run_gpu() {
  local has_card=true deps="" gpu_minutes=10 gpu_python=python3 gpu_defines=() python_with
  if [[ ${1:-} == --prepare && $# == 2 ]]; then
    prepare_gpu_deps "$(from_callers_folder "$2")"
    return
  fi
  while (($#)); do
    case $1:${2:+value} in
      --no-card:*) has_card=false ;;
      --deps:value) deps=$(from_callers_folder "$2") && shift ;;
      --minutes:value) gpu_minutes=$2 && shift ;;
      *) fail "gpu takes --prepare DIR, or any of --no-card, --deps DIR and --minutes N, not '$*'" ;;
    esac
    shift
  done
  [[ $gpu_minutes =~ ^[1-9][0-9]*$ ]] || fail "--minutes takes a whole number, not '$gpu_minutes'"

  if [[ -n $deps ]]; then
    use_gpu_deps "$deps"
    command -v nvcc >/dev/null || fail "nvcc is not on the PATH, and --deps installs nothing"
  else
    need_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    need_python_groups build gpu
    need_nvcc
    gpu_python=$PWD/.venv/bin/python
  fi
  if $has_card; then
    "$gpu_python" -c 'import torch; raise SystemExit(not torch.cuda.is_available())' ||
      fail "torch finds no GPU; ./dev gpu --no-card runs the checks that need none"
    check_with_card
  else
    check_without_card
  fi
}

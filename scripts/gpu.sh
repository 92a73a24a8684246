# shellcheck shell=bash
# ./dev gpu: builds the CUDA back end, and checks it with a card or without one.

GPU_BUILD=build/gpu
CUDA_TOOLKIT='cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]==13.0.*'

from_callers_folder() { (cd "$CALLERS_FOLDER" && realpath --canonicalize-missing -- "$1"); }

# Copies what a machine with no network may lack. None of it is compiled, so it suits any machine.
prepare_gpu_deps() {
  need_packages libhwy-dev googletest
  need_python_groups build
  mkdir -p "$1/highway"
  cp -rL /usr/include/hwy "$1/highway"
  cp -rL /usr/src/googletest "$1"
  # The oldest Python needs the most packages. NumPy must be the one beside that machine's torch.
  .venv/bin/uv pip install --quiet --python .venv/bin/python --python-version 3.10 --upgrade \
    --target "$1/python" --link-mode copy --excludes <(echo numpy) --group build pip pytest
  echo "dev: take this checkout and $1 ($(du --summarize --block-size=1M "$1" | cut -f1) MiB)" \
    "to the other machine, and run: ./dev gpu --deps DIR --report DIR"
}

# Takes an absolute path.
use_gpu_deps() {
  [[ -d $1/highway/hwy && -d $1/googletest ]] || fail "$1 was not made by ./dev gpu --prepare"
  gpu_defines+=(
    CMAKE_DISABLE_FIND_PACKAGE_hwy=ON
    FETCHCONTENT_SOURCE_DIR_HIGHWAY="$1/highway"
    SEGBIN_GOOGLETEST_SOURCE_DIR="$1/googletest"
    nanobind_DIR="$1/python/nanobind/cmake" # CMake would prefer one that is installed.
  )
  export PYTHONPATH=$1/python${PYTHONPATH:+:$PYTHONPATH}
  export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 # That machine's plugins may not suit this pytest.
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
  with_build_settings "${in_time[@]}" env SEGBIN_CUDA=ON CMAKE_ARGS=-DSEGBIN_TESTS=ON \
    SKBUILD_BUILD_DIR="$GPU_BUILD" SKBUILD_BUILD_TARGETS="_core;$*" \
    "$gpu_python" -m pip install "$pip_output" --no-index --no-deps --no-build-isolation \
    --target "$GPU_BUILD/site" "${gpu_defines[@]/#/--config-settings=cmake.define.}" .
}

# Takes flags for the compiler. Linking is a step of its own, since ccache cannot cache it.
build_cub_peer() {
  local peer=$GPU_BUILD/cub_histogram ccache
  ccache=$(command -v ccache || true)
  rm -f "$peer.so"
  "${in_time[@]}" ${ccache:+"$ccache"} nvcc -std=c++20 -O3 -Xcompiler=-fPIC "$@" \
    -c bench/gpu/cub_histogram.cu -o "$peer.o" && nvcc -shared "$@" "$peer.o" -o "$peer.so"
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
  require_sanitized_tests
  ctest --test-dir "$GPU_BUILD" --label-regex '^no-driver$' --no-tests=error --output-on-failure
  use_segbin_in "$GPU_BUILD/site"
  SEGBIN_CUB_PEER=$GPU_BUILD/cub_histogram.so \
    "${python_with[@]}" -m pytest tests/torch_cuda -m no_driver

  cp -r "$GPU_BUILD/site" "$GPU_BUILD/emulated"
  cp "$GPU_BUILD"/python/emulated/_core.*.so "$GPU_BUILD/emulated/segbin"
  use_segbin_in "$GPU_BUILD/emulated"
  "${python_with[@]}" -m pytest tests/torch_cuda -m emulated
}

run_gpu() {
  local has_card=true deps="" report="" minutes=9
  local gpu_python=python3 gpu_defines=() pip_output=--quiet in_time=() python_with
  if [[ ${1:-} == --prepare && $# == 2 ]]; then
    prepare_gpu_deps "$(from_callers_folder "$2")"
    return
  fi
  while (($#)); do
    case $1:${2:+value} in
      --no-card:*) has_card=false ;;
      --deps:value) deps=$(from_callers_folder "$2") && shift ;;
      --report:value) report=$(from_callers_folder "$2") && shift ;;
      --minutes:value) minutes=$2 && shift ;;
      *) fail "gpu takes --prepare DIR, or any of --no-card, --deps DIR, --report DIR and" \
        "--minutes N, not '$*'" ;;
    esac
    shift
  done
  [[ $minutes =~ ^[1-9][0-9]*$ ]] || fail "--minutes takes a whole number, not '$minutes'"
  $has_card || [[ -z $report ]] || fail "--no-card writes no report, so it takes no --report"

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
    check_with_card "$minutes" "${report:-$GPU_BUILD/logs}"
  else
    check_without_card
  fi
}

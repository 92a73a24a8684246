# shellcheck shell=bash disable=SC2034
# The system packages that ./dev needs, by their Debian and Ubuntu names.

BUILD_PACKAGES=(g++ cmake ninja-build libhwy-dev libprotozero-dev ccache)
PYTHON_PACKAGES=(python3-dev python3-venv)
TEST_PACKAGES=(libgtest-dev libgmock-dev libbenchmark-dev pkg-config)
LINT_PACKAGES=(git clang-format clang-tidy clang-tools libomp-dev shellcheck)

# The caches are keyed by content and lie outside the checkout, so that every clone shares them.
CACHE=${XDG_CACHE_HOME:-~/.cache}/segbin
export CCACHE_DIR=${CCACHE_DIR:-$CACHE/ccache}
export PIP_CACHE_DIR=${PIP_CACHE_DIR:-$CACHE/pip}
export UV_CACHE_DIR=${UV_CACHE_DIR:-$CACHE/uv}

fail() {
  echo "dev: $*" >&2
  exit 2
}

# Runs a command that compiles. Builds with the same flags then compile each file once between them.
# The checkout's path is kept out of the keys, even where there is debug information. The
# compiler's name is in them, and CMake and pip would each choose another.
with_ccache() {
  local ccache
  ccache=$(command -v ccache || true)
  CXX=${CXX:-c++} CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CMAKE_C_COMPILER_LAUNCHER=$ccache \
    CMAKE_CXX_COMPILER_LAUNCHER=$ccache CMAKE_CUDA_COMPILER_LAUNCHER=$ccache "$@"
}

# Installs those of the packages that are missing, and says so first.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: this is not Debian or Ubuntu; assuming that you have the likes of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep --count --line-regexp installed) == 0 ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  echo "dev: installing missing system packages with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

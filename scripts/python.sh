# shellcheck shell=bash
# The checkout's Python environment, .venv.

# Installs the named dependency groups of pyproject.toml.
need_python_groups() {
  if [[ ! -x .venv/bin/pip ]]; then
    need_packages "${PYTHON_PACKAGES[@]}"
    echo "dev: creating .venv"
    python3 -m venv .venv
  fi
  echo "dev: checking the Python packages for: $*"
  .venv/bin/python -m pip install --quiet 'pip>=25.1' # The first with --group.
  .venv/bin/python -m pip install --quiet "${@/#/--group=}"
}

# Runs a command that builds the package. pip and build compile in temporary copies of the checkout;
# with those under build/ and laid out alike, ccache compiles the library once for them all.
with_build_settings() {
  mkdir -p build/tmp
  TMPDIR=$PWD/build/tmp CMAKE_EXPORT_COMPILE_COMMANDS=ON SKBUILD_BUILD_DIR=build/python \
    CMAKE_ARGS=-DSEGBIN_WERROR=ON with_ccache "$@"
}

# Installs the named dependency groups, and builds segbin into .venv.
install_segbin() {
  need_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}"
  need_python_groups build "$@"
  echo "dev: building segbin"
  with_build_settings .venv/bin/python -m pip install --quiet --no-build-isolation --editable .
}

# Each process imports torch, so their number is capped to spare memory.
test_python() {
  .venv/bin/python -m pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile "$@"
}

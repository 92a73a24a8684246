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

# Installs the named dependency groups, and builds segbin into .venv.
install_segbin() {
  need_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}"
  need_python_groups build "$@"
  echo "dev: building segbin"
  .venv/bin/python -m pip install --quiet --no-build-isolation --editable . \
    --config-settings=build-dir=build/python \
    --config-settings=cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON \
    --config-settings=cmake.define.SEGBIN_WERROR=ON
}

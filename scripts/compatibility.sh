# shellcheck shell=bash
# Today's segbin with the oldest packages that it supports, and with the last release's programs.

RELEASED_COMMIT=5d23457 # 0.1.0
OLDEST_PYTHON=3.10

# uv looks for that Python on the PATH, and downloads it if there is none.
test_oldest() {
  local python=build/oldest/bin/python
  need_packages "${BUILD_PACKAGES[@]}"
  need_python_groups build
  [[ -x $python ]] || .venv/bin/uv venv --quiet --seed --python "$OLDEST_PYTHON" build/oldest
  .venv/bin/uv pip install --quiet --python "$python" --group test-oldest
  echo "dev: building segbin for Python $OLDEST_PYTHON"
  # As a wheel is: against the newest NumPy, in an environment of its own.
  with_build_settings env SKBUILD_BUILD_DIR=build/python-oldest \
    "$python" -m pip install --quiet --no-deps --force-reinstall .
  # flox needs a later Python.
  test_python "$python" -m "not full" tests/python --ignore tests/python/test_flox.py
}

# Takes the folder of the release's files.
test_released_cpp() {
  build_cpp dev
  cmake --install build/dev --prefix "$1/installed" >/dev/null
  with_ccache cmake -S tests/released -B "$1/build" -G Ninja --log-level=WARNING \
    -DRELEASED="$1" -DCMAKE_PREFIX_PATH="$1/installed"
  with_ccache cmake --build "$1/build" --parallel "$(nproc)"
  ctest --test-dir "$1/build" --parallel "$(nproc)" --no-tests=error --output-on-failure
}

# Takes the folder of the release's files. Its Python samples and examples are among its tests.
test_released_python() (
  local python=$PWD/.venv/bin/python left_out
  install_segbin test
  mapfile -t left_out < <(sed -nE 's|^test.*::|--deselect=tests/python/&|p
    s|^test|--ignore=tests/python/&|p' tests/released/left_out_python.txt)
  cd "$1" || exit
  test_python "$python" -m "not full" tests/python "${left_out[@]}"
)

test_released() {
  local folder=$PWD/build/released
  rm -rf "$folder"
  mkdir -p "$folder"
  git archive "$RELEASED_COMMIT" | tar --extract --directory "$folder"
  git apply --directory=build/released tests/released/helpers.patch
  test_released_cpp "$folder"
  test_released_python "$folder"
}

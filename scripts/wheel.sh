# shellcheck shell=bash
# Building the Python distributions, and checking them as a user would get them.

# Gathers the licences of what python/NOTICE lists.
collect_licenses() {
  local folder=$1 nanobind
  nanobind=$(dirname "$(.venv/bin/python -m nanobind --include_dir)")
  mkdir -p "$folder"
  cp /usr/share/common-licenses/{Apache-2.0,GPL-3} "$folder"
  cp /usr/share/doc/libgomp1/copyright "$folder/libgomp"
  cp /usr/share/doc/libhwy-dev/copyright "$folder/highway"
  cp "$nanobind"-*.dist-info/licenses/LICENSE "$folder/nanobind"
  sed '/\*\//q' "$nanobind/ext/robin_map/include/tsl/robin_map.h" >"$folder/robin-map"
}

# Builds an sdist, and from that a wheel, into dist/.
build_distributions() {
  local work=$PWD/build/wheel
  need_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}"
  need_python_groups build wheel
  rm -rf "$work"
  collect_licenses "$work/licenses"
  echo "dev: building the sdist and the wheel"
  with_build_settings .venv/bin/python -m build --quiet --no-isolation --outdir "$work" \
    --config-setting=cmake.define.SEGBIN_WHEEL_LICENSES="$work/licenses"
  mkdir -p dist
  rm -f dist/segbin-*
  mv "$work"/*.tar.gz dist
  # This only tags the wheel with the oldest systems that it runs on. It looks for patchelf.
  PATH=$PWD/.venv/bin:$PATH auditwheel repair --exclude libgomp.so.1 --wheel-dir dist "$work"/*.whl
  ls dist/segbin-*
}

# Builds and tests a wheel for each Python, in containers. pyproject.toml has the settings.
build_manylinux_wheels() {
  need_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}"
  need_python_groups build manylinux
  collect_licenses build/wheel/licenses
  .venv/bin/cibuildwheel --platform linux --output-dir dist
}

# Installs the requirement into a new environment outside the checkout, and tries it there.
check_installation() (
  echo "dev: checking an installation from $1"
  local home
  home=$(mktemp --directory)
  trap 'rm -rf "$home"' EXIT
  python3 -m venv "$home/venv"
  with_build_settings "$home/venv/bin/pip" install --quiet "$1"
  cp tests/python/check_installation.py "$home"
  cd "$home" || exit
  venv/bin/python check_installation.py
)

check_distributions() {
  need_packages git
  check_installation dist/segbin-*.whl
  check_installation "git+file://$PWD"
}

# shellcheck shell=bash
# The checkout's Python environment, .venv.

# uv compiles no bytecode, so Python must keep its own, or each process would compile torch again.
unset PYTHONDONTWRITEBYTECODE

# Installs the named dependency groups of pyproject.toml. uv links their files from its cache.
need_python_groups() {
  if [[ ! -x .venv/bin/pip ]]; then
    need_packages "${PYTHON_PACKAGES[@]}"
    echo "dev: creating .venv"
    python3 -m venv .venv
  fi
  echo "dev: checking the Python packages for: $*"
  [[ -x .venv/bin/uv ]] || .venv/bin/python -m pip install --quiet uv
  .venv/bin/uv pip install --quiet --python .venv/bin/python "${@/#/--group=}"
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

# Sets revision_folder to a folder that holds segbin as of the commit, and builds that only once.
need_revision() {
  local commit abi work=build/tmp/revision
  commit=$(git rev-parse --quiet --verify --short=12 "$1^{commit}") || fail "'$1' is not a commit"
  abi=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_config_var("SOABI"))')
  revision_folder=$CACHE/revisions/$abi/$commit
  if [[ -d $revision_folder ]]; then return; fi
  echo "dev: building segbin at $commit"
  rm -rf "$work" "$revision_folder.partial"
  mkdir -p "$work"
  git archive "$commit" | tar --extract --directory "$work"
  with_build_settings .venv/bin/python -m pip install --quiet --no-build-isolation --no-deps \
    --target "$revision_folder.partial" "$work"
  mv "$revision_folder.partial" "$revision_folder"
}

# Takes a Python, and arguments for pytest. Each process imports torch, so their number is capped to
# spare memory.
test_python() {
  "$1" -m pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile "${@:2}"
}

# shellcheck shell=bash
# ./dev docs: builds the manual as a web site. Any warning, such as for a broken link, fails it.

run_docs() {
  (($# == 0)) || fail "docs takes no arguments, not '$*'"
  need_packages doxygen
  install_segbin docs
  # Sphinx warns only about the pages that it reads, so each build starts from nothing.
  rm -rf build/docs build/doctrees build/doxygen
  doxygen docs/Doxyfile
  .venv/bin/sphinx-build --quiet --fail-on-warning --conf-dir docs --doctree-dir build/doctrees \
    . build/docs
  cp build/docs/README.html build/docs/index.html
  echo "The site is at file://$PWD/build/docs/index.html"
}

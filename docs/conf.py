"""Sphinx's settings. `./dev docs` builds the site.

The source folder is the whole checkout, so that a relative link means the same here as on GitHub.
"""

from pathlib import Path

from sphinx.application import Sphinx

import segbin

_DOCS = Path(__file__).parent

project = "segbin"
release = segbin.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "breathe"]

root_doc = "README"
include_patterns = ["*.md", "docs/**.md"]
exclude_patterns = ["docs/index.md", ".*", "build"]
myst_heading_anchors = 4
default_role = "code"

autodoc_default_options = {"members": True}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"  # Most are aliases of Any, as torch is optional.
toc_object_entries_show_parents = "hide"

breathe_projects = {"segbin": _DOCS.parent / "build/doxygen"}
breathe_default_project = "segbin"
breathe_default_members = ("members", "undoc-members")
breathe_show_include = False

html_theme = "furo"
html_title = f"segbin {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False


def _add_navigation(_app: Sphinx, page: str, source: list[str]) -> None:
    """The README is the front page, but GitHub would show Sphinx's directives in it as code."""
    if page == root_doc:
        source[0] += "\n" + (_DOCS / "index.md").read_text()


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_navigation)

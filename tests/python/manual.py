"""The Markdown pages, and the code blocks, links and headings in them."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
NAVIGATION = ROOT / "docs/index.md"  # Not a page of its own, but the site's sidebar.


def name_of(page):
    return str(page.relative_to(ROOT))


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    kind: str
    """What follows the opening fence; empty for an indented block."""
    code: str

    def __str__(self):
        return f"{name_of(self.page)}:{self.line}"


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page):
    return [
        Block(page, token.map[0] + 1, token.info, token.content)
        for token in _tokens(page)
        if token.type in ("fence", "code_block")
    ]


def blocks_of_kind(kind):
    return [block for page in PAGES for block in blocks(page) if block.kind == kind]


def links(page):
    parts = [part for token in _tokens(page) for part in token.children or []]
    return [target for part in parts if (target := part.attrGet("href") or part.attrGet("src"))]


def pages_linked_from(page):
    return {(page.parent / urlsplit(link).path).resolve() for link in links(page)} & {*PAGES}


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = _tokens(page)
    headings = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

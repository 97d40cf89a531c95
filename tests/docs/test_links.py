import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("plugins/*/*.md")])


@cache
def rendered(page):
    return BeautifulSoup(MarkdownIt().enable("table").render(page.read_text()), "html.parser")


def anchors(page):
    """As GitHub makes them."""
    headings = (each.get_text().lower() for each in rendered(page)(re.compile(r"^h\d$")))
    return {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}


def links(page):
    """Each relative link's file and anchor."""
    for each in rendered(page)(["a", "img"]):
        if not (link := urlsplit(each.get("href") or each["src"])).scheme:
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            yield target, unquote(link.fragment)


@pytest.mark.parametrize("page", PAGES, ids=lambda each: str(each.relative_to(ROOT)))
def test_every_link_resolves(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {target for target, _ in links(index)} == {index}

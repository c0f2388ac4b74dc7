"""Whatever the manual points at is there, and so is each page that the sources point at."""

import re

import pytest

from support.manual import PAGES, README, ROOT, anchors, links, name_of, prose

SOURCE_FOLDERS = "bench|cli|cmake|docs|examples|include|python|requirements|scripts|src|tests"

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@each_page
def test_every_link_resolves(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchors(path).count(anchor) != 1)
    ]
    assert broken == []


@each_page
def test_every_path_that_a_page_names_exists(page):
    paths = re.findall(rf"`((?:{SOURCE_FOLDERS})/[\w./-]*)`", prose(page))
    headers = re.findall(r"`<(tenon/\w+\.h)>`", prose(page))
    paths += [f"include/{header}" for header in headers]
    paths = [path for path in paths if "NAME" not in path]  # Those are patterns.
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES[1:], ids=name_of)
def test_every_page_is_listed(page):
    """A topic is in the README's table, and a page in its folder comes before its first section."""
    if page.parent == ROOT / "docs":
        assert f"](docs/{page.name}) |" in README.read_text()
    else:
        opening = page.parent.with_suffix(".md").read_text().partition("\n## ")[0]
        assert f"]({page.parent.name}/{page.name})" in opening


def test_every_picture_is_shown():
    shown = {path for page in PAGES for path, _ in links(page)}
    assert set((ROOT / "docs/images").iterdir()) <= shown


def test_the_c_page_lists_every_header():
    listed = set(re.findall(r"(\w+\.h)>?`", prose(ROOT / "docs/c-api.md")))
    headers = {path.name for path in (ROOT / "include/tenon").iterdir()}
    assert listed == headers - {"export.h"}  # That one has only macros for the others.


@pytest.fixture(scope="module")
def sources():
    """The text of each file that is built or run."""
    suffixes = {".c", ".h", ".cpp", ".py", ".sh", ".txt", ".cmake", ".json"}
    paths = [path for folder in SOURCE_FOLDERS.split("|") for path in (ROOT / folder).rglob("*")]
    paths = [path for path in paths if path.suffix in suffixes]
    paths += [ROOT / "Makefile", ROOT / "CMakeLists.txt"]
    return {name_of(path): path.read_text(errors="replace") for path in paths}


def test_every_function_and_variable_that_a_page_names_exists(sources):
    pattern = re.compile(r"\b(?:tenon|TENON|tn|TN)_\w*[^\W_]\b")
    known = {name for text in sources.values() for name in pattern.findall(text)}
    named = {name for page in PAGES for name in pattern.findall(page.read_text())}
    assert named - known == set()


def test_the_pages_that_the_sources_name_exist(sources):
    named = [
        (source, page)
        for source, text in sources.items()
        for page in re.findall(r"\bdocs/[\w/-]+\.md", text)
    ]
    assert named
    assert [(source, page) for source, page in named if not (ROOT / page).exists()] == []

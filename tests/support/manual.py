"""The pages of the manual, and the links, headings and blocks of code in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int  # Of the page, where the text begins.


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    text = page.read_text()
    return [Block(m[1], m[2], text.count("\n", 0, m.start(2)) + 1) for m in _FENCED.finditer(text)]


def command_lines(page):
    """Each command of the shell's blocks, on one line and without its comment."""
    lines = []
    for block in blocks(page):
        text = re.sub(r"\s*\\\n\s*", " ", block.text)
        if block.language == "sh":
            lines += text.splitlines()
        elif block.language == "console":
            lines += re.findall(r"^\$ (.*)", text, re.MULTILINE)
    return [command for line in lines if (command := re.sub(r"(^|\s+)# .*", "", line))]


def run_python(page, given=None, leave_out=()):
    """Runs the page's Python blocks in order, as one program that starts with the names `given`.

    Returns the names as they were after each. A block that has a text of `leave_out` is not run.
    """
    names, after = {"__name__": "__main__"} | (given or {}), []
    for block in blocks(page):
        if block.language == "python" and not any(text in block.text for text in leave_out):
            # With its place in the page, so that a traceback shows the right line.
            exec(compile("\n" * (block.line - 1) + block.text, page, "exec"), names)
            after.append(dict(names))
    return after


def prose(page):
    """The page without its fenced blocks."""
    return _FENCED.sub("", page.read_text())


def links(page):
    """The path and the anchor of each relative link and picture."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    targets = re.findall(r'(?:\]\(|<img src=")([^)"\s]+)', text)
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    """Those that GitHub makes of the headings, but for the numbers that it gives to repeats."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]

"""The manual's pages, and the blocks of code in them."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKTHROUGHS = ROOT / "docs/walkthroughs.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for found, text in BLOCK.findall(page.read_text()) if found == language]


def commands_in(text):
    """The commands after each "$ " in the text's console blocks. A backslash continues a line."""
    console = "".join(code for language, code in BLOCK.findall(text) if language == "console")
    return [line[2:] for line in console.replace("\\\n", " ").splitlines() if line.startswith("$ ")]


def commands(page):
    """tests/packages runs the walk-throughs, from an installation."""
    return [] if page == WALKTHROUGHS else commands_in(page.read_text())


def prose(page):
    return BLOCK.sub("", page.read_text())

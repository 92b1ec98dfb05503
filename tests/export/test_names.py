"""No output interprets a name from a trace as markup or code. tests/page checks the HTML page."""

import csv
import io
import re
import sqlite3
from xml.etree import ElementTree

import hostile
import pytest
from harness import kernspan, report

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@pytest.fixture
def trace(tmp_path):
    return hostile.write(tmp_path / "trace.json")


@pytest.fixture
def comparison(trace, tmp_path):
    return "--baseline", trace, "--candidate", hostile.write(tmp_path / "slower.json", slowdown=2)


def test_no_control_character_reaches_a_terminal(trace, comparison):
    for text in (
        kernspan("report", trace, "--view", "all", "--detail").stdout,
        kernspan("diff", *comparison[1::2]).stdout,
        kernspan("gate", *comparison, status=1).stdout,
        kernspan("export", trace, "--to", "folded", "-o", "-").stdout,
    ):
        assert "[2J" in text
        assert not CONTROL.search(text)


def test_no_csv_cell_is_a_formula(trace, tmp_path):
    kernspan("export", trace, "--to", "scopes-csv", "-o", tmp_path / "scopes")
    detail = (tmp_path / "scopes/profile_detail.csv").read_text()
    for text in kernspan("report", trace, "--format", "csv").stdout, detail:
        cells = {cell for line in csv.reader(io.StringIO(text)) for cell in line}
        assert {"'=HYPERLINK(A1)", *hostile.NAMES[:4]} <= cells
        assert not [cell for cell in cells if cell.startswith("=")]


def test_markdown_shows_no_markup(trace, comparison):
    from markdown_it import MarkdownIt

    for text in (
        kernspan("report", trace, "--view", "all", "--format", "markdown").stdout,
        kernspan("gate", *comparison, "--format", "markdown", "--top", "99", status=1).stdout,
    ):
        page = MarkdownIt().enable("table").render(text)
        assert "&lt;img src=x" in page
        assert not re.search("<script|<img|<a |<!--", page)
        assert not CONTROL.search(text)


def test_junit_parses_and_holds_the_names(comparison):
    document = ElementTree.fromstring(kernspan("gate", *comparison, "--format", "junit", status=1).stdout)
    assert not list(document.iter("script"))
    texts = [*document.itertext(), *(text for node in document.iter() for text in node.attrib.values())]
    assert hostile.NAMES[0] in " ".join(texts)


def test_sql_and_json_hold_the_names_unchanged(trace, tmp_path):
    kernspan("export", trace, "--to", "sqlite", "-o", tmp_path / "run.sqlite")
    stored = sqlite3.connect(tmp_path / "run.sqlite").execute("SELECT DISTINCT name FROM device_events")
    assert {name for (name,) in stored} == set(hostile.NAMES)
    assert {kernel["name"] for kernel in report(trace)["kernels"]} == set(hostile.NAMES)

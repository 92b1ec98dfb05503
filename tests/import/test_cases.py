"""The traces in tests/cases give their expected values. So do the real traces, if they are present."""

import json

import pytest
from harness import ROOT, SHARED, kernspan, needs_shared, report, rows

CASES = ROOT / "tests/cases"
TRACES = SHARED / "traces"


def expected(folder):
    path = folder / "expected.json"
    return json.loads(path.read_text()) if path.exists() else {}


def total(chosen, column):
    """The sum of a column of numbers, or the only value of a column of text."""
    if column == "rows":
        return len(chosen)
    known = [entry[column] for entry in chosen if entry[column] is not None]
    if len(known) == 1:
        return known[0]
    return sum(known) if known or not chosen else None


def check(path, case):
    if case.get("refused"):
        assert path.name in kernspan("report", path, status=2).stderr
        return
    views = ",".join({table for table, *_ in case["checks"]})
    tables = report(path, *case.get("flags", []), views=views, cwd=path.parent)
    for table, where, column, wanted in case["checks"]:
        numbered = [{**entry, "#": position} for position, entry in enumerate(tables[table])]
        found = total(rows(numbered, **where), column)
        within = wanted[0] <= found <= wanted[1] if isinstance(wanted, list) else found == wanted
        assert within, f"{path.name}: {table} {where} {column} is {found}, not {wanted}"


@pytest.mark.parametrize("name", expected(CASES))
def test_case(name):
    check(CASES / name, expected(CASES)[name])


@pytest.mark.parametrize("name", expected(CASES / "field"))
def test_case_from_the_field(name):
    check(CASES / "field" / name, expected(CASES / "field")[name])


@needs_shared
@pytest.mark.parametrize(
    "folder",
    [TRACES, *(TRACES / name for name in ("field", "busy", "serving", "memory", "hangs"))],
    ids=lambda folder: folder.name,
)
def test_real_traces(folder):
    assert expected(folder)
    for name, case in expected(folder).items():
        check(folder / case.get("input", name), case)

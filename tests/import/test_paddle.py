"""A real PaddlePaddle export gives the figures that Paddle's own profiler computes for the same run."""

import json
from pathlib import Path

import pytest
from harness import report, row

FOLDER = Path(__file__).parent / "paddle"
SUMMARY = json.loads((FOLDER / "summary.json").read_text())
PHASES = {
    "ProfileStep": "step",
    "Dataloader": "dataloader",
    "Forward": "forward",
    "Backward": "backward",
    "Optimization": "optimization",
}
TYPES = PHASES | {"Operator": "operator", "OperatorInner": "operator_inner", "PythonUserDefined": "range"}


@pytest.fixture(scope="module")
def tables():
    return report(FOLDER / "export.json.gz")


def test_each_type_is_busy_as_long_as_paddle_says(tables):
    found = {kind: row(tables["overview"], type=ours)["busy_ns"] for kind, ours in TYPES.items()}
    assert found == {kind: SUMMARY["busy"][kind] for kind in TYPES}


def test_phases_match_to_the_nanosecond(tables):
    phases = {kind: row(tables["model"], phase=ours) for kind, ours in PHASES.items()}
    assert {kind: [phase["calls"], phase["cpu_ns"]] for kind, phase in phases.items()} == SUMMARY["phases"]


@pytest.mark.parametrize("table", ["operators", "ranges"])
def test_operators_and_ranges_match_to_the_nanosecond(tables, table):
    assert {entry["name"]: [entry["calls"], entry["cpu_ns"]] for entry in tables[table]} == SUMMARY[table]


def test_allocations_have_the_operator_that_paddle_names(tables):
    owners = [name for name in SUMMARY["memory"] if name.endswith(" dygraph")]
    assert len(owners) >= 8
    for owner in owners:
        entry = row(tables["memory"], owner=owner, pool="allocated")
        assert [entry["allocations"], entry["allocated_bytes"]] == SUMMARY["memory"][owner]
    assert row(tables["memory_peaks"], place="cpu")["peak_allocated_bytes"] == SUMMARY["peak_allocated"]

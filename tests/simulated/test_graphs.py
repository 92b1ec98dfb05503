"""A graph's nodes count when they are replayed, and belong to the ranges in which they were captured."""

import pytest
from harness import report, row
from simulated.device import duration_ns, simulate
from simulated.expected import assert_equals_log, total_ns


@pytest.mark.parametrize("program", ["workloads", "workloads-per-thread", "workloads-static"])
def test_nodes_are_charged_to_their_launch_and_to_their_capture(tmp_path, program):
    run = simulate(tmp_path, program, "graphs")
    tables = report(run.trace)
    assert_equals_log(tables, run.log)
    replayed = [entry for entry in run.log.work if entry["graph"]]
    assert [entry["device_ns"] for entry in tables["steps"]] == [total_ns(replayed) // 5] * 5
    attention = row(tables["operators"], name="attention")
    assert attention["kernel_ns"] == 5 * 400000
    assert attention["device_ns"] == 5 * (400000 + duration_ns(run.log.of("transfer")[0]))
    assert row(tables["ranges"], name="side branch")["kernel_ns"] == 5 * 250000


@pytest.mark.parametrize("program", [["workloads", "built-graph"], ["driver_api", "graph"]], ids=" ".join)
def test_graphs_built_by_hand_or_through_the_driver_equal_the_log(tmp_path, program):
    run = simulate(tmp_path, *program)
    assert_equals_log(report(run.trace), run.log)

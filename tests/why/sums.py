"""The totals that must agree in any report that was made with --what-if '*=1'."""

from collections import Counter


def totals(table, column, *keys):
    sums = Counter()
    for entry in table:
        sums[tuple(entry[key] for key in keys)] += entry[column] or 0
    return +sums


def assert_sums_hold(tables):
    idle = totals(tables["utilization"], "idle_ns", "rank", "device")
    assert totals(tables["idle"], "idle_ns", "rank", "device") == idle
    assert totals(tables["idle_blame"], "idle_ns", "rank", "device") == idle

    lengths = totals(tables["steps"], "cpu_ns", "rank", "step")
    lengths += Counter({(run["rank"], None): run["span_ns"] for run in tables["run"] if not run["steps"]})
    assert lengths
    assert totals(tables["critical_path"], "path_ns", "rank", "step") == lengths

    assert {prediction["saving_ns"] for prediction in tables["what_if"]} == {0}

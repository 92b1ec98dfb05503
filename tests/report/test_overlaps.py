"""Host events that overrun, cross or never close keep their work, and no time counts twice."""

import json
import random

import pytest
from harness import health, kernspan, report, row, rows
from timeline import US, Timeline


def read(tmp_path, timeline):
    """Report a timeline, and check that its Chrome export gives the same tables."""
    path = timeline.write(tmp_path / "trace.json")
    tables = report(path)
    kernspan("export", path, "--to", "chrome", "-o", tmp_path / "export.json", "--force")
    again = report(tmp_path / "export.json")
    for name in ("health", "operators", "ranges", "modules", "model", "steps", "overview", "threads"):
        assert again[name] == tables[name]
    return tables


def column(table, name):
    return {entry["name"]: entry[name] / US for entry in table}


def begin(timeline, name, start):
    event = {"ph": "B", "cat": "user_annotation", "name": name, "pid": 100, "tid": 1, "ts": start}
    timeline.events.append(event)


@pytest.mark.parametrize("seed", range(5))
def test_the_self_times_of_any_operators_add_up_to_the_time_that_they_cover(tmp_path, seed):
    chance, timeline, covered = random.Random(seed), Timeline(), set()
    for _ in range(200):
        start = chance.randrange(2000)
        end = start + chance.choice([1, 2, 3, 10, 40])
        timeline.operator(f"aten::{chance.choice('abc')}", start, end)
        covered.update(range(start, end))
    assert sum(column(read(tmp_path, timeline)["operators"], "self_cpu_ns").values()) == len(covered)


def test_a_call_that_starts_just_before_its_operators_is_their_child(tmp_path):
    timeline = Timeline()
    timeline.call("cudaLaunchKernel", 9, 20)
    timeline.device("kernel", "gemm", 30, 80)
    timeline.operator("aten::linear", 10, 100)
    timeline.operator("aten::addmm", 11, 90)
    tables = read(tmp_path, timeline)
    assert column(tables["operators"], "device_ns") == {"aten::linear": 50, "aten::addmm": 50}
    assert column(tables["operators"], "self_cpu_ns") == {"aten::linear": 10, "aten::addmm": 70}
    assert health(tables) == {"repaired_ranges": 2}


def test_an_operator_that_overruns_its_phase_stays_in_it(tmp_path):
    timeline = Timeline()
    timeline.step(0, 0, 200)
    timeline.range("Optimizer.step#SGD.step", 10, 100)
    timeline.operator("aten::add_", 50, 104)
    timeline.kernel("add", 60, 70, 77)
    assert row(read(tmp_path, timeline)["model"], phase="optimization")["device_ns"] == 7 * US


@pytest.mark.parametrize("name", ["nn.Module: Inner_0", "model.py(3): helper", "<built-in method go>"])
def test_a_frame_with_a_missed_end_ends_with_its_caller(tmp_path, name):
    timeline = Timeline()
    for step, start in enumerate((0, 1000, 2000)):
        timeline.step(step, start, start + 1000)
        timeline.host("python_function", "nn.Module: Net_0", start + 10, start + 200)
        timeline.host("python_function", name, start + 20, 3000)
        timeline.kernel("inside", start + 30, start + 40, start + 140)
        timeline.kernel("outside", start + 500, start + 510, start + 517)
    tables = read(tmp_path, timeline)
    assert row(tables["modules"], name="Net")["device_ns"] == 300 * US
    assert [entry["device_ns"] for entry in tables["steps"]] == [107 * US] * 3


def test_a_training_loop_that_starts_in_the_first_step_is_not_cut(tmp_path):
    timeline = Timeline()
    timeline.host("python_function", "train.py(9): train", 50, 2000)
    for step, start in enumerate((0, 1000)):
        timeline.step(step, start, start + 1000)
        timeline.kernel("gemm", start + 100, start + 110, start + 120)
    assert row(read(tmp_path, timeline)["overview"], type="python")["total_ns"] == 1950 * US


def test_a_range_that_never_closes_ends_with_its_step(tmp_path):
    timeline = Timeline()
    begin(timeline, "load", 20)
    for step, start in enumerate((0, 1000, 2000)):
        timeline.step(step, start, start + 1000)
        timeline.kernel("gemm", start + 100, start + 110, start + 120)
    begin(timeline, "stuck", 2500)
    tables = read(tmp_path, timeline)
    assert column(tables["ranges"], "device_ns") == {"load": 10, "stuck": 0}
    assert column(tables["ranges"], "cpu_ns") == {"load": 980, "stuck": 500}
    assert row(tables["threads"])["call"] == "stuck"


def test_a_step_that_never_closes_ends_at_the_next(tmp_path):
    timeline = Timeline()
    begin(timeline, "ProfilerStep#0", 0)
    begin(timeline, "load", 20)
    timeline.step(1, 1000, 2000)
    timeline.step(2, 2000, 3000)
    for start in (100, 1100, 2100):
        timeline.kernel("gemm", start, start + 10, start + 20)
    tables = read(tmp_path, timeline)
    assert [(entry["cpu_ns"], entry["device_ns"]) for entry in tables["steps"]] == [(1000 * US, 10 * US)] * 3
    assert column(tables["ranges"], "cpu_ns") == {"load": 980}


def crossing(first, second):
    timeline = Timeline()
    timeline.range(first, 10, 200)
    timeline.range(second, 100, 300)
    for launch, length in ((20, 10), (120, 20), (220, 40), (320, 80)):
        timeline.kernel("gemm", launch, launch + 5, launch + 5 + length)
    timeline.kernel("other thread", 150, 160, 167, thread=2, stream=8)
    return timeline


def test_crossing_ranges_each_hold_what_their_thread_launched(tmp_path):
    assert column(read(tmp_path, crossing("a", "b"))["ranges"], "device_ns") == {"a": 30, "b": 60}


def test_crossing_ranges_of_one_name_count_a_kernel_once(tmp_path):
    assert column(read(tmp_path, crossing("a", "a"))["ranges"], "device_ns") == {"a": 70}


def test_a_range_that_crosses_the_end_of_a_phase_takes_nothing_from_it(tmp_path):
    tables = read(tmp_path, crossing("Optimizer.step#SGD.step", "prefetch"))
    assert row(tables["model"], phase="optimization")["device_ns"] == 30 * US
    assert column(tables["ranges"], "device_ns") == {"prefetch": 60}


def test_a_comparison_measures_crossing_ranges_as_a_report_does(tmp_path):
    path = crossing("a", "b").write(tmp_path / "trace.json")
    changes = json.loads(kernspan("diff", path, path, "--format", "json").stdout)["tables"]["changes"]
    assert column(rows(changes, table="ranges", metric="work_device_ns"), "baseline") == {"a": 30, "b": 60}


def test_an_operator_that_overruns_its_step_does_not_swallow_the_next_step(tmp_path):
    trace = Timeline()
    for number, (start, end) in enumerate([(0, 3000), (3000, 3200), (3200, 3400)]):
        trace.step(number, start, end)
        trace.kernel("gemm", start + 20, start + 30, start + 130)
    trace.operator("aten::mm", 10, 3300)
    steps = report(trace.write(tmp_path / "trace.json"))["steps"]
    assert [(each["step"], each["kernels"]) for each in steps] == [(0, 1), (1, 1), (2, 1)]

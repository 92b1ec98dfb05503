"""Tests device times from CUDA events, and a program that uses CUPTI itself."""

import json
from collections import Counter

import pytest
from harness import health, report, row
from simulated.device import PROGRAMS, duration_ns, simulate
from simulated.expected import assert_work_equals, written_name

EVENTS = ["--device-timing", "events"]


@pytest.mark.parametrize(
    "how", [{"options": EVENTS}, {"quirks": "refused"}, {"quirks": "busy"}], ids=["asked", "refused", "busy"]
)
def test_events_time_kernels_when_asked_or_when_cupti_cannot(tmp_path, how):
    run = simulate(tmp_path, "workloads", "timed", **how)
    tables = report(run.trace)
    assert tables["run"][0]["device_timing"] == "events"
    assert_work_equals(tables, run.log.work, times=False)
    # The time between two events includes any time in which the host left the stream empty.
    timed_ns = row(tables["operators"], name="measured")["kernel_ns"]
    assert timed_ns >= 18000000 - 100
    if host_kept_ahead(run.log):
        assert timed_ns <= 18000000 + 100


@pytest.mark.parametrize(("version", "reason"), [(12080, "the driver is older"), (0, "the toolkit's stub")])
def test_cupti_is_not_called_with_a_driver_that_it_cannot_use(tmp_path, version, reason):
    tables = report(simulate(tmp_path, "workloads", "timed", driver_version=version).trace)
    assert tables["run"][0]["device_timing"] == "events"
    assert reason in tables["notes"][0]["note"]


def host_kept_ahead(log):
    """Returns whether each wait began before the end of the long kernel that precedes the timed one."""
    long_kernels = [kernel for kernel in log.of("kernel") if duration_ns(kernel) == 50000000]
    waits = log.of("call", name="cudaEventSynchronize")
    return all(
        wait["start_ns"] + 10000 < kernel["end_ns"] for wait, kernel in zip(waits, long_kernels, strict=True)
    )


@pytest.mark.parametrize("program", ["workloads", "workloads-per-thread"])
def test_events_keep_every_count_and_byte_and_add_no_wait(tmp_path, program):
    def waits(log):
        return Counter(written_name(call) for call in log.of("call") if "Synchronize" in call["name"])

    run = simulate(tmp_path / "events", program, "everything", options=EVENTS)
    tables = report(run.trace)
    assert health(tables) == {}
    # With no record from CUPTI, the two copies of kind cudaMemcpyDefault have no direction.
    undirected = [("d2h", 4096), ("h2d", 100)]
    work = [
        entry | {"name": "unknown"} if (entry["name"], entry.get("bytes")) in undirected else entry
        for entry in run.log.work
    ]
    assert_work_equals(tables, work, times=False)
    assert waits(run.log) == waits(simulate(tmp_path / "bare", program, "everything", how="bare").log)


def test_event_timing_does_not_break_a_graph_capture(tmp_path):
    run = simulate(tmp_path, "workloads", "graphs", 600000, options=EVENTS)
    steps = report(run.trace)["steps"]
    assert len([entry for entry in run.log.work if entry["graph"]]) == 5 * 4
    assert len(steps) == 5
    assert all(step["device_ns"] >= 400000 for step in steps)


def test_event_timing_survives_a_device_reset(tmp_path):
    run = simulate(tmp_path, "workloads", "reset", options=EVENTS)
    assert_work_equals(report(run.trace), run.log.work, times=False)


@pytest.mark.parametrize("program", ["workloads", "workloads-static"])
def test_with_no_device_timing_work_is_counted_and_has_no_time(tmp_path, program):
    run = simulate(tmp_path, program, "launches", options=["--device-timing", "none"])
    tables = report(run.trace)
    assert_work_equals(tables, run.log.work, times=False)
    assert {entry["total_ns"] for entry in tables["kernels"]} == {None}


@pytest.mark.parametrize("mode", ["subscribes-first", "subscribes-later", "never-subscribes"])
@pytest.mark.parametrize(
    "program", [["own_cupti"], ["load", "local", PROGRAMS / "libown_cupti.so"]], ids=["linked", "rtld-local"]
)
def test_a_program_that_uses_cupti_gets_all_its_own_events(tmp_path, program, mode):
    run = simulate(tmp_path, *program, mode)
    seen = json.loads(run.stdout)
    assert seen.pop("external_ids") >= 6
    assert seen == {
        "kernels": 5,
        "kernel_ns": 5 * 200000,
        "memsets": 1,
        "out_of_session": 0,
        "foreign_buffers": 0,
        "launch_callbacks": {"subscribes-first": 8, "subscribes-later": 5, "never-subscribes": 0}[mode],
    }
    tables = report(run.trace)
    assert health(tables)["cupti_handovers"] == 1
    assert row(tables["api"], name="cudaLaunchKernel")["calls"] == 10
    assert_work_equals(tables, run.log.work, times=False)

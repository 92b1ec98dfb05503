"""Behaviour that NVIDIA's headers, release notes and source code describe, and that the doubles imitate."""

import json
import shutil
import sys
from collections import Counter

import pytest
from harness import BUILD, health, kernspan, report, row
from native.running import run
from recorder.recording import PRELOADED
from simulated.device import simulate
from simulated.expected import assert_equals_log, assert_work_equals
from simulated.marks import needs_nccl

SOURCES = BUILD / "tests/recorder/sources"
SIMULATOR = BUILD / "tests/simulator"
EVENTS = ["--device-timing", "events"]


@needs_nccl
@pytest.mark.parametrize("program", ["collectives", "collectives-static"])
def test_a_split_or_shrunk_communicator_has_its_own_size_and_ranks(tmp_path, program):
    done = simulate(tmp_path, program, "groups", 4, devices=4)
    exported = tmp_path / "trace.json"
    kernspan("export", done.trace, "--to", "chrome", "-o", exported)
    moving = {"ncclAllReduce", "ncclSend", "ncclRecv"}
    calls = [event for event in json.loads(exported.read_text())["traceEvents"] if event["name"] in moving]
    recorded = Counter(
        (call["name"], int(details["communicator"], 16), details["group_size"], details["group_rank"])
        for call in calls
        for details in [call["args"]["kernspan"]]
    )
    logged = Counter(
        (call["name"], int(call["communicator"], 16), call["size"], call["rank"])
        for call in done.log.of("collective")
    )
    assert recorded == logged
    assert {size for _, _, size, _ in logged} >= {2}
    assert "hang" not in [finding["kind"] for finding in report(done.trace)["findings"]]


def test_mapped_memory_outlives_its_handle(tmp_path):
    done = simulate(tmp_path, "driver_api", "released-handles")
    tables = report(done.trace)
    assert_equals_log(tables, done.log)
    assert row(tables["memory_peaks"], place="gpu:0")["peak_allocated_bytes"] == 640 << 20
    assert row(tables["memory"], pool="allocated", frees=9)["freed_bytes"] == 576 << 20


def test_a_fatal_error_of_cupti_shows_in_health_and_stops_a_gate(tmp_path):
    whole = simulate(tmp_path / "whole", "train", 5).trace
    failed = simulate(tmp_path / "failed", "train", 5, quirks="fatal")
    assert "CUPTI failed after" in failed.stderr
    tables = report(failed.trace)
    assert health(tables)["cupti_failures"] == 1
    assert "a simulated fatal error" in tables["notes"][0]["note"]
    refusal = kernspan("gate", "--baseline", whole, "--candidate", failed.trace, status=2)
    assert "--allow cupti_failures" in refusal.stderr


def test_a_window_never_switches_activity_off(tmp_path):
    options = ["--steps", "1:3"]
    done = simulate(tmp_path, "workloads", "graphs", quirks="fragile-switch", options=options)
    tables = report(done.trace)
    assert (health(tables), done.log.of("unflushed")) == ({}, [])
    assert [(step["step"], step["kernels"]) for step in tables["steps"]] == [(1, 3), (2, 3), (3, 3)]


def test_handing_cupti_over_drains_it_first(tmp_path):
    done = simulate(tmp_path, "own_cupti", "never-subscribes", quirks="fragile-switch")
    assert row(report(done.trace)["kernels"], name="spin")["total_ns"] == 3 * 100000


def test_a_kernels_name_is_not_read_without_a_context(tmp_path):
    done = simulate(tmp_path, "driver_api", "no-context")
    assert_equals_log(report(done.trace), done.log)


@pytest.mark.parametrize("options", [[], EVENTS], ids=["cupti", "events"])
def test_the_driver_is_not_called_until_it_has_started(tmp_path, options):
    done = simulate(tmp_path, "workloads", "launches", quirks="slow-start", options=options)
    assert report(done.trace)["run"][0]["devices"] == "Simulated device"


def test_releasing_a_context_that_is_still_in_use_loses_no_time(tmp_path):
    tables = report(simulate(tmp_path, SOURCES, "borrowed-context", options=EVENTS).trace)
    assert health(tables) == {}
    assert row(tables["transfers"], direction="memset")["total_ns"] >= 50_000_000 - 100


@pytest.mark.parametrize("options", [[], EVENTS], ids=["cupti", "events"])
def test_the_calls_of_newer_runtimes_are_recorded(tmp_path, options):
    done = simulate(tmp_path, SOURCES, "newer-calls", options=options)
    tables = report(done.trace)
    assert health(tables) == {}
    assert row(tables["api"], name="cudaMemcpyWithAttributesAsync")["calls"] == 1
    assert row(tables["api"], name="cudaExecutionCtxSynchronize")["calls"] == 1
    assert [transfer["bytes"] for transfer in tables["transfers"]] == [4096]
    if not options:
        assert_work_equals(tables, done.log.work)


def test_a_trace_states_its_driver_and_cupti(tmp_path):
    (described,) = report(simulate(tmp_path, "workloads", "launches", driver_version=13020).trace)["run"]
    assert (described["driver_version"], described["framework"]) == ("CUDA 13.2", None)
    assert described["cupti_version"].startswith("13.")


LOADED_CUPTI = """
import ctypes
assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
print({line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line}.pop())
"""


@pytest.mark.parametrize("way", ["environment", "PYTHONPATH"])
def test_the_running_pythons_cupti_comes_before_the_toolkits(tmp_path, way):
    """The simulator's folder, which is first on the loader's path, plays the role of the toolkit."""
    run(tmp_path, sys.executable, "-m", "venv", "--without-pip", "env")
    packages = next(tmp_path.glob("env/lib/*/site-packages")) if way == "environment" else tmp_path / "more"
    (packages / "nvidia/cu13/lib").mkdir(parents=True)
    own = shutil.copy(SIMULATOR / "libcupti.so.13", packages / "nvidia/cu13/lib")
    env = PRELOADED | {"LD_LIBRARY_PATH": str(SIMULATOR), "PYTHONPATH": str(tmp_path / "more")}
    assert run(tmp_path, tmp_path / "env/bin/python", "-c", LOADED_CUPTI, env=env).stdout.strip() == own

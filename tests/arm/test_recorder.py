"""A C program is recorded on Arm, on the simulated device."""

import pytest
from arm import emulator
from arm.emulator import needs_emulator, record
from harness import health, report, row
from long.jobs import only_file, packed_version
from simulated.expected import assert_equals_log

pytestmark = needs_emulator
LARGE_PAGE = 65536


def assert_whole(run):
    """The trace equals the device's log, and reads the same on both architectures."""
    tables = report(run.trace)
    assert emulator.report(run.trace) == tables
    assert_equals_log(tables | {"health": []}, run.log)
    assert health(tables) == {}
    return tables


@pytest.mark.parametrize("build", ["plain", "signed", "frameless"])
def test_each_launch_is_recorded_with_its_own_stack(tmp_path, build):
    tables = assert_whole(record(tmp_path, build))
    assert tables["run"][0]["device_timing"] == "cupti"
    assert len(tables["steps"]) == 20
    launches = [entry for entry in tables["operators"] if entry["name"] in ("predict", "correct")]
    assert {entry["name"]: entry["device_ns"] for entry in launches} == {
        "predict": 20 * 50 * 10_000,
        "correct": 20 * 100 * 10_000,
    }


def test_with_pages_of_64_kib_chunks_are_packed_and_reused(tmp_path):
    run = record(tmp_path, steps=200, options=["--pack-every", "64K"], page_bytes=LARGE_PAGE)
    assert packed_version(only_file(run.trace)) == 2
    assert row(assert_whole(run)["kernels"], name="smooth")["calls"] == 200 * 150


def test_with_pages_of_64_kib_a_small_ring_keeps_the_last_steps(tmp_path):
    run = record(tmp_path, steps=200, options=["--keep-last", "1M", "--raw"], page_bytes=LARGE_PAGE)
    assert only_file(run.trace).stat().st_size <= 1 << 20
    tables = report(run.trace)
    assert not [problem for problem in health(tables) if problem.startswith("dropped")]
    assert 10 < len(tables["steps"]) < 200

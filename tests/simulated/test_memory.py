"""Tests several devices, virtual memory, and the owners that come from stacks without annotations."""

import shutil
import subprocess

import pytest
from harness import health, report, row
from simulated.device import PROGRAMS, simulate
from simulated.expected import assert_equals_log, total_ns


@pytest.mark.parametrize("program", ["workloads", "workloads-static"])
def test_two_devices_and_the_copies_between_them_equal_the_log(tmp_path, program):
    run = simulate(tmp_path, program, "devices", devices=2)
    tables = report(run.trace)
    assert_equals_log(tables, run.log)
    moved = {entry["direction"]: entry["bytes"] for entry in tables["transfers"]}
    assert moved == {"d2h": 16384, "h2d": 16384, "p2p": 8192 + 4096}
    by_device = report(run.trace, "--by", "device")["kernels"]
    assert {entry["device"]: entry["total_ns"] for entry in by_device} == {0: 300000, 1: 700000}


def test_virtual_memory_counts_what_is_created_and_not_what_is_reserved(tmp_path):
    run = simulate(tmp_path, "driver_api", "virtual-memory")
    tables = report(run.trace)
    assert_equals_log(tables, run.log)
    assert row(tables["memory_peaks"], place="gpu:0")["peak_reserved_bytes"] == 3 * (2 << 20)


@pytest.mark.parametrize("program", ["workloads", "workloads-static"])
def test_functions_become_operators_and_owners_even_once_the_binary_is_gone(tmp_path, program):
    copy = shutil.copy(PROGRAMS / program, tmp_path / "solver")
    run = simulate(tmp_path, copy, "unannotated")
    copy.unlink()
    tables = report(run.trace)
    assert_equals_log(tables, run.log)
    fill, *scales = run.log.of("kernel")
    assert row(tables["operators"], name="build_mesh")["kernel_ns"] == total_ns([fill])
    assert row(tables["operators"], name="relax_mesh")["kernel_ns"] == total_ns(scales)
    assert row(tables["memory"], pool="allocated", owner="build_mesh")["allocated_bytes"] == 16384


def test_a_stripped_binary_gives_offsets_and_a_warning(tmp_path):
    subprocess.run(["strip", PROGRAMS / "workloads", "-o", tmp_path / "solver"], check=True)
    run = simulate(tmp_path, tmp_path / "solver", "unannotated")
    tables = report(run.trace)
    assert health(tables) == {"unresolved_modules": 1}
    assert tables["operators"]
    assert all(entry["name"].startswith("solver+0x") for entry in tables["operators"])

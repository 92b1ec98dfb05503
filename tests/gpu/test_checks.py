"""gpu-check's own logic, tried on the simulated device."""

import os
import subprocess
import sys

import pytest
from gpu import check_recording
from gpu.machine import Machine, count_gpus, report
from harness import ROOT


def run_checks(*arguments):
    command = [sys.executable, "-S", "-B", "-m", "gpu.main", *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_checks_pass_on_the_simulated_device_with_no_package_installed():
    names = [name for name in vars(check_recording) if name.startswith("check_")]
    run = run_checks("--simulated", *(name.removeprefix("check_") for name in names))
    assert run.returncode == 0, run.stdout + run.stderr
    assert "says nothing about a GPU" in run.stdout


def test_a_lost_kernel_fails_the_count(tmp_path):
    with pytest.raises(AssertionError, match="dropped_events"):
        check_recording.assert_counts(
            Machine(tmp_path, simulated=True), "workloads", "threads", quirks="dropped"
        )


def test_a_graphs_memsets_may_run_as_kernels_but_must_all_be_there(tmp_path):
    machine = Machine(tmp_path, simulated=True)
    tables, log = report(machine.run("workloads", "graphs")), machine.predict("workloads", "graphs")

    def converted(calls):
        return tables | {
            "transfers": [],
            "kernels": [*tables["kernels"], {"name": "memset32", "calls": calls}],
        }

    check_recording.assert_same_work(converted(5), log)
    with pytest.raises(AssertionError, match="memset32"):
        check_recording.assert_same_work(converted(4), log)


@pytest.mark.skipif(count_gpus() > 0, reason="this machine has a GPU")
def test_with_no_gpu_it_does_not_pass():
    run = run_checks()
    assert (run.returncode, run.stdout) == (2, "")
    assert "nothing was checked" in run.stderr

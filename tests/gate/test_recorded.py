"""Tests `gate` with commands that it records itself, on the simulated device."""

import json
import os
import subprocess

import pytest
from harness import BUILD, KERNSPAN, ROOT

LOOP = BUILD / "tests/gate/loop"


def gate(tmp_path, baseline, candidate, *flags):
    commands = ["--baseline-command", baseline, "--candidate-command", candidate, "--runs", "3"]
    command = [
        ROOT / "scripts/simulate",
        "SIM_KERNELS=scale=400us,shift=100us",
        KERNSPAN,
        "gate",
        *commands,
        *flags,
    ]
    (tmp_path / "scratch").mkdir(exist_ok=True)
    environment = {**os.environ, "TMPDIR": tmp_path / "scratch"}
    run = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path, check=False)
    assert list((tmp_path / "scratch").iterdir()) == []
    return run


@pytest.mark.parametrize(
    ("candidate", "name", "metric"),
    [
        (f"SIM_KERNELS=scale=400us,shift=115us {LOOP}", "shift(float*)", "total_ns"),
        (f"{LOOP} sync", "cudaDeviceSynchronize", "calls"),
        (f"{LOOP} copy", "d2h", "bytes"),
        (f"{LOOP} leak", "gpu:0", "increase_bytes"),
        (f"{LOOP} leak", "gpu:0", "peak_allocated_bytes"),
    ],
)
def test_each_regression_fails_and_is_named(tmp_path, candidate, name, metric):
    run = gate(tmp_path, LOOP, candidate, "--format", "json")
    assert run.returncode == 1, run.stderr
    changes = json.loads(run.stdout)["tables"]["changes"]
    assert (name, metric) in {(each["name"], each["metric"]) for each in changes if each["fails"]}


def test_an_unchanged_program_passes_and_the_sides_are_recorded_alternately(tmp_path):
    # Host times are real and noisy. A high floor keeps a rare false alarm from failing this test.
    run = gate(
        tmp_path, f"echo b >>order; {LOOP}", f"echo c >>order; {LOOP}", "--floor", "1s", "--keep", "kept"
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "candidate, run 3 of 3" in run.stderr
    assert (tmp_path / "order").read_text().split() == list("bccbbc")
    assert len(list((tmp_path / "kept").iterdir())) == 6


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (f"{LOOP}; echo broken; exit 3", "broken\n"),
        ("true", "empty"),
        (f"KERNSPAN_DEVICE_TIMING=none {LOOP}", "--allow timing_source"),
        (f"KERNSPAN_STACKS=off {LOOP}", "--allow recording_options"),
        (f"SIM_QUIRKS=dropped {LOOP}", "--allow dropped_events"),
    ],
)
def test_a_run_that_cannot_be_judged_is_refused(tmp_path, candidate, cause):
    run = gate(tmp_path, LOOP, candidate)
    assert run.returncode == 2, run.stdout
    assert cause in run.stderr

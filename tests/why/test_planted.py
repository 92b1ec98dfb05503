"""Each fault is planted in a CUDA program on the simulated device, and must be found. The run with the
fault fixed must agree with the saving and with the prediction of --what-if."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
import time

import pytest
from harness import BUILD, report, row, rows
from simulated.device import Log, clean_environment, prepare, simulate
from simulated.marks import needs_nccl

FAULTS, RANK_FAULTS = BUILD / "tests/why/faults", BUILD / "tests/why/rank_faults"
MS = 10**6

# The program, the --what-if rule that describes the fix, and words that the evidence must have.
PLANTS = {
    "launch_bound": (FAULTS, "host:elementwise=0", "201 kernels per step"),
    "synchronization": (FAULTS, "cudaStreamSynchronize=0", "that time is in check_for_nan"),
    "pageable_copy": (FAULTS, "upload=0", "160 MiB per step"),
    "tiny_copies": (FAULTS, "upload=0.005", "200 small copies per step, of 64 B"),
    "allocation": (FAULTS, "cudaFree=0", "8 times per step"),
    "dataloader": (FAULTS, "next_batch=0", "Loading data takes"),
    "host_code": (FAULTS, "tokenize=0", "that time is in tokenize"),
    "outlier_step": (FAULTS, "checkpoint=0", "Step 4 takes"),
    "memory_growth": (FAULTS, "cudaMalloc=0", "grows by 3.00 MiB per step"),
    "exposed_communication": (RANK_FAULTS, "device:nccl=0", "makes 1 all-reduce per step"),
    "tiny_collectives": (RANK_FAULTS, "share=0.02", "50 small all-reduces per step"),
    "straggler": (RANK_FAULTS, "rank1:device:gradients=0.6667", "Rank 1 is the last to reach"),
}


def with_retries(check, folder, attempts=6):
    """The programs run in real time, so a busy machine can cause a slowdown of its own."""
    for attempt in range(attempts - 1):
        with contextlib.suppress(AssertionError):
            return check(folder / str(attempt))
    return check(folder / "last")


def step_ns(table, column, only_step):
    """The median step of the first rank, which one or two stalls do not change."""
    steps = rows(table, rank=0) if only_step is None else rows(table, step=only_step)
    return statistics.median(step[column] for step in steps)


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[needs_nccl] * (PLANTS[kind][0] == RANK_FAULTS)) for kind in PLANTS]
)
def test_a_planted_fault_comes_first_and_its_fix_is_bounded_and_predicted(tmp_path, kind):
    program, rule, words = PLANTS[kind]
    only_step = 4 if kind == "outlier_step" else None

    def find(folder):
        trace = simulate(folder, program, kind, 0, devices=3).trace
        tables = report(trace, "--what-if", rule, "--by", "step", views="findings,steps")
        assert [finding["kind"] for finding in tables["findings"][:1]] == [kind]
        assert words in tables["findings"][0]["evidence"]
        assert not re.search(
            r"torch|\.item\(|DataLoader|=True", tables["findings"][0]["advice"], re.IGNORECASE
        )
        assert kind != "pageable_copy" or "cudaMallocHost" in tables["findings"][0]["advice"]
        return tables

    def compare(folder):
        faulty = with_retries(find, folder / "faulty", attempts=2)
        fixed = report(simulate(folder / "fixed", program, kind, 1, devices=3).trace, views="findings,steps")
        assert rows(fixed["findings"], kind=kind) == []
        before, after = (step_ns(tables["steps"], "wall_ns", only_step) for tables in (faulty, fixed))
        predicted = step_ns(faulty["what_if"], "predicted_step_ns", only_step)
        bound = faulty["findings"][0]["saving_per_step_ns" if only_step is None else "saving_ns"]
        if bound is None:  # A leak has no saving if that would be under a twentieth.
            assert kind == "memory_growth"
            bound = before / 20
        print(
            f"{kind}: {before / MS:.2f} ms, fixed {after / MS:.2f}, predicted {predicted / MS:.2f}"
            f" ({predicted / after - 1:+.1%}); saved {(before - after) / MS:.2f}, bound {bound / MS:.2f}"
        )
        # Two runs of the same program can differ by half a percent.
        assert before - after <= bound + after / 200
        assert kind == "memory_growth" or before - after >= bound / 2
        assert predicted == pytest.approx(after, rel=0.05)

    with_retries(compare, tmp_path)


def test_a_healthy_run_has_no_findings(tmp_path):
    def check(folder):
        assert report(simulate(folder, FAULTS, "healthy").trace, views="findings")["findings"] == []

    with_retries(check, tmp_path)


def test_a_skewed_device_clock_comes_first(tmp_path):
    first = report(simulate(tmp_path, FAULTS, "healthy", skew="-3ms").trace, views="findings")["findings"][0]
    assert (first["kind"], first["saving_ns"]) == ("impossible_times", None)
    assert "before being launched" in first["evidence"]


def test_a_wait_between_streams_lies_on_the_path(tmp_path):
    def check(folder):
        tables = report(simulate(folder, FAULTS, "stream_wait").trace, views="critical_path,steps")
        for step in tables["steps"]:
            path = rows(tables["critical_path"], step=step["step"])
            assert sum(part["path_ns"] for part in path) == step["cpu_ns"]
            kernels = {part["name"]: part for part in rows(path, part="computation")}
            assert kernels.keys() == {"fill(float*, float)", "void scale<2>(float*)"}
            assert kernels["fill(float*, float)"]["path_ns"] == pytest.approx(30 * MS, rel=0.001)
            assert not kernels["fill(float*, float)"]["inferred"]

    with_retries(check, tmp_path)


@needs_nccl
def test_a_hung_job_names_the_rank_and_the_collective(tmp_path):
    run, command = prepare(tmp_path, "collectives", "hang", 3, devices=3)
    with subprocess.Popen(command, env=clean_environment(), start_new_session=True) as job:
        deadline = time.monotonic() + 60
        while len(Log(tmp_path / "log").of("collective")) < 11 and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(0.5)
        os.killpg(job.pid, signal.SIGKILL)
    first = report(run.trace, views="findings")["findings"][0]
    assert (first["kind"], first["rank"]) == ("hang", 1)
    assert "ranks 0, 2 waiting in all_reduce (collective 1 of step 3" in first["evidence"]
    assert "which rank 1 never entered" in first["evidence"]


@needs_nccl
def test_a_missing_rank_is_named_and_the_rest_are_analyzed(tmp_path):
    def check(folder):
        run = simulate(folder, RANK_FAULTS, "straggler", devices=3)
        pid = run.log.of("collective", rank=2)[0]["pid"]
        (lost,) = run.trace.glob(f"*-{pid}.*")
        lost.unlink()
        findings = report(run.trace, views="findings")["findings"]
        assert findings[0]["evidence"] == "There is no trace of rank 2; the job has 3 ranks."
        assert row(findings, kind="straggler")["rank"] == 1

    with_retries(check, tmp_path)

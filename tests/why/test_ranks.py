"""Collectives are matched across ranks, whatever their clocks say."""

import itertools
import os
import shutil
import subprocess

import pytest
from harness import KERNSPAN, kernspan, report, row, rows
from timeline import US, Timeline
from why.job import ALL_REDUCE, ELEMENTS, TRANSFER_US, Job

LATE = Job(64, late=37, delay=3000)


@pytest.fixture(scope="module")
def late_run(tmp_path_factory):
    return LATE.write(tmp_path_factory.mktemp("late"))


@pytest.fixture(scope="module")
def late_tables(late_run):
    return report(late_run)


def test_a_straggler_among_64_ranks_with_skewed_clocks_is_named(late_tables):
    first = late_tables["findings"][0]
    assert (first["kind"], first["rank"], first["saving_per_step_ns"]) == (
        "straggler",
        37,
        pytest.approx(3000 * US, rel=0.01),
    )
    assert "it spends 12.0 ms more in data loading" in first["evidence"]
    assert rows(late_tables["findings"], kind="exposed_communication") == []
    late, *others = late_tables["stragglers"]
    assert (late["rank"], late["late_calls"], late["doing"]) == (37, 4, "data loading")
    assert late["caused_wait_ns"] == 4 * 63 * 3000 * US
    assert {(other["late_calls"], other["wait_ns"]) for other in others} == {(0, 4 * 3000 * US)}


def test_each_clock_is_aligned_with_that_of_the_lowest_rank(late_tables):
    offsets = {each["rank"]: each["clock_offset_ns"] for each in late_tables["stragglers"]}
    assert offsets == {rank: (LATE.offset(rank) - LATE.offset(0)) * US for rank in range(64)}


def test_bus_bandwidth_leaves_waiting_out(late_tables):
    all_reduce = row(late_tables["collectives"])
    assert (all_reduce["ranks"], all_reduce["calls"], all_reduce["matched_calls"]) == (64, 8, 8)
    assert all_reduce["transfer_ns"] == 8 * TRANSFER_US * US
    assert all_reduce["wait_ns"] == 4 * 3000 * US * 63 // 64
    assert all_reduce["bus_bytes_per_s"] == pytest.approx(4 * ELEMENTS * 2 * 63 / 64 / (TRANSFER_US / 1e6))


def test_an_even_job_has_no_findings(tmp_path):
    assert report(Job(8).write(tmp_path))["findings"] == []


@pytest.mark.parametrize(
    ("rule", "saved_us"), [("DataLoader=0", 3000), ("rank2:DataLoader=0.5", 1500), ("rank0:gemm=0.5", 0)]
)
def test_what_if_gives_every_rank_the_pace_of_the_slowest(tmp_path, rule, saved_us):
    predictions = report(Job(4, late=2, delay=3000).write(tmp_path), "--what-if", rule, views="what_if")[
        "what_if"
    ]
    assert [each["step_ns"] - each["predicted_step_ns"] for each in predictions] == [saved_us * US] * 4


def test_a_rank_that_what_if_slows_down_becomes_the_straggler(tmp_path):
    run = Job(3, kernels=1, layers=1, steps=1).write(tmp_path)
    tables = report(run, "--what-if", "rank1:gemm=3", views="what_if,kernels")
    gemm_ns = row(tables["kernels"], name="gemm")["avg_ns"]
    assert [each["saving_ns"] for each in tables["what_if"]] == [-2 * gemm_ns] * 3


def test_missing_ranks_are_named_and_the_rest_analyzed(tmp_path):
    findings = report(Job(8, late=1, delay=3000).write(tmp_path, [0, 1, 2, 5, 6]))["findings"]
    assert findings[0]["evidence"] == "There is no trace of ranks 3-4, 7; the job has at least 8 ranks."
    assert row(findings, kind="straggler")["rank"] == 1


@pytest.mark.parametrize("first_steps", [(0, 3, 1), (2, 0, 5)])
def test_unmarked_traces_that_begin_at_different_collectives_are_matched(tmp_path, first_steps):
    job = Job(3, late=1, delay=3000, steps=20, marked=False)
    for rank, first_step in enumerate(first_steps):
        job.timeline(rank, first_step).write(tmp_path / f"{rank}.json")
    stragglers = report(tmp_path)["stragglers"]
    assert stragglers[0]["rank"] == 1
    for each in stragglers:
        assert each["clock_offset_ns"] == (job.offset(each["rank"]) - job.offset(0)) * US


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_rank_that_began_its_only_step_late_is_no_straggler(tmp_path, ranks):
    job = Job(ranks, late=1, delay=3000, steps=1)
    for rank in range(ranks):
        trace = job.timeline(rank)
        if rank == job.late:
            del trace.events[0]
            trace.events[-1]["ts"] += job.delay
            trace.events[-1]["dur"] -= job.delay
        trace.write(tmp_path / f"{rank}.json")
    tables = report(tmp_path)
    assert rows(tables["findings"], kind="straggler") == []
    assert row(tables["stragglers"], rank=1)["delay_ns"] == 3000 * US
    assert row(report(job.write(tmp_path / "loads"))["findings"], kind="straggler")["rank"] == 1


def write_cycles(folder, job, steps_in_cycle, starts_late):
    """The late rank loads its data in the first step of each cycle only, or else begins that step late."""
    folder.mkdir()
    for rank, cycle in itertools.product(range(job.ranks), range(5)):
        trace, at = Timeline(rank), 10**9 * (cycle + 1) + job.offset(rank)
        at = job.add_step(trace, 10 * cycle, at)
        if rank == job.late and starts_late:
            del trace.events[0]
            trace.events[-1]["ts"] += job.delay
            trace.events[-1]["dur"] -= job.delay
        for step in range(1, steps_in_cycle):
            at = Job(job.ranks).add_step(trace, 10 * cycle + step, at)
        trace.write(folder / f"worker{rank}.{1700000000 + cycle}000000000.pt.trace.json")
    return folder


@pytest.mark.parametrize("steps_in_cycle", [1, 2])
def test_a_rank_that_begins_each_cycle_late_is_no_straggler(tmp_path, steps_in_cycle):
    run = write_cycles(tmp_path / "run", Job(4, late=1, delay=3000), steps_in_cycle, starts_late=True)
    kernspan("summarize", run, "-o", tmp_path / "run.summary")
    for tables in (report(run), report(tmp_path / "run.summary")):
        assert row(tables["stragglers"], rank=1)["delay_ns"] == 5 * 3000 * US
        assert rows(tables["findings"], kind="straggler") == []


def test_a_slow_rank_is_found_in_cycles_of_one_step(tmp_path):
    run = write_cycles(tmp_path / "run", Job(4, late=1, delay=3000), 1, starts_late=False)
    finding = row(report(run)["findings"], kind="straggler")
    assert (finding["rank"], finding["saving_per_step_ns"]) == (1, 3000 * US)


def test_waiting_for_a_missing_rank_is_not_said_to_be_transfer(tmp_path):
    """Rank 3 is late by 3 ms, and is missing. Rank 1 is late by 2 ms."""
    job = Job(4, late=3, delay=3000)
    for rank in range(3):
        trace = job.timeline(rank)
        for event in [each for each in trace.events if each["name"] == ALL_REDUCE][::2] * (rank == 1):
            event["ts"] += 2000
            event["dur"] -= 2000
        trace.write(tmp_path / f"{rank}.json")
    evidence = row(report(tmp_path)["findings"], kind="exposed_communication")["evidence"]
    assert "That too may be waiting for the missing ranks" in evidence
    assert "data moves" not in evidence


def test_the_order_of_the_files_changes_nothing(late_run, late_tables):
    assert report(*sorted(late_run.iterdir(), reverse=True)) == late_tables


def test_a_summary_of_many_ranks_gives_their_tables_and_refuses_what_if(late_run, late_tables, tmp_path):
    kernspan("summarize", late_run, "-o", tmp_path / "summary")
    assert report(tmp_path / "summary") == late_tables
    refusal = kernspan("report", tmp_path / "summary", "--what-if", "gemm=0.5", status=2).stderr
    assert "summary: --what-if needs the trace" in refusal


@pytest.mark.skipif(not shutil.which("mpirun"), reason="mpirun is not installed")
def test_tasks_under_mpirun_find_the_same_straggler(late_run, late_tables, tmp_path):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"]
    subprocess.run(
        [*launcher, KERNSPAN, "summarize", late_run, "-o", tmp_path / "parts"], check=True, timeout=120
    )
    assert report(tmp_path / "parts") == late_tables


def test_the_ranks_of_a_failed_task_are_named(tmp_path):
    run = Job(4).write(tmp_path / "run")
    task = {**os.environ, "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    kernspan("summarize", run, "-o", tmp_path / "parts", env=task)
    assert "no trace of ranks 1, 3" in row(report(tmp_path / "parts")["findings"])["evidence"]

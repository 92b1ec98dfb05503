"""In jobs with data, tensor and pipeline groups and skewed clocks, only the straggler is named."""

import os
import random
from dataclasses import replace

import pytest
from harness import kernspan, report, row, rows
from timeline import US
from why.parallel_job import LAYER_US, SPELLINGS, ParallelJob

SEEDS = range(int(os.environ.get("PARALLEL_JOBS", "40")))
VIEWS = "notes,findings,stragglers,collectives"


def random_job(seed):
    rng = random.Random(seed)
    shape = (1, 1, 1)
    while shape == (1, 1, 1):
        shape = (rng.choice([1, 2, 3]), rng.choice([1, 2, 3, 4]), rng.choice([1, 2, 4]))
    job = ParallelJob(*shape, seed, microbatches=rng.randint(2, 4), steps=rng.randint(3, 6))
    job.interleaved, job.clips_gradients = rng.random() < 0.5, rng.random() < 0.7
    job.spelling, job.noise = rng.choice(SPELLINGS), rng.choice([0, 0.01, 0.04])
    job.late_starter = rng.choice([None, rng.randrange(job.size)])
    # Unequal stages are nobody's fault, but in a plain pipeline the longest stage is the straggler.
    if job.size > job.stages and rng.random() < 0.5:
        job.stage_weights = tuple(rng.uniform(1, 1.3) for _ in range(job.stages))
    return job


def stragglers(tables):
    return [finding["rank"] for finding in rows(tables["findings"], kind="straggler")]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_planted_straggler_is_named_and_nobody_without_one(tmp_path, seed):
    job = random_job(seed)
    tables = report(job.write(tmp_path / "even"), views=VIEWS)
    assert stragglers(tables) == []
    assert tables["notes"] == []
    assert all(each["matched_calls"] == each["calls"] for each in tables["collectives"])

    rng = random.Random(-seed)
    fault = rng.choice([{"slow_factor": 1.6}, {"slow_loading": 9000}])
    slow = rng.randrange(job.size)
    tables = report(replace(job, slow=(slow,), **fault).write(tmp_path / "slow"), views=VIEWS)
    assert stragglers(tables) == [slow]
    assert tables["stragglers"][0]["rank"] == slow
    words = "the backward pass takes" if "slow_factor" in fault else "data loading takes 9.20 ms on the host"
    assert words in row(tables["findings"], kind="straggler")["evidence"]


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_traces_that_state_no_groups_and_no_peers_never_blame_a_wrong_rank(tmp_path, seed):
    job = replace(random_job(seed), spelling=None)
    assert stragglers(report(job.write(tmp_path / "even"), views=VIEWS)) == []
    slow = random.Random(seed).randrange(job.size)
    tables = report(replace(job, slow=(slow,), slow_factor=1.6).write(tmp_path / "slow"), views=VIEWS)
    assert stragglers(tables) == [slow] or (
        not stragglers(tables) and "cannot be matched" in str(tables["notes"])
    )


def test_a_straggler_is_compared_with_the_median_rank_of_its_stage(tmp_path):
    job = ParallelJob(2, 2, 2, stage_weights=(1, 1.2), slow=(6,), slow_factor=1.5, noise=0)
    finding = row(report(job.write(tmp_path), views=VIEWS)["findings"], kind="straggler")
    assert finding["saving_per_step_ns"] == pytest.approx(3 * 3 * 1.2 * 0.5 * LAYER_US * US, rel=0.01)
    assert (
        "Compared with the median rank with the same work in a step, the backward pass takes 10.8 ms on"
        " the GPU, against 7.20 ms; the forward pass takes 5.40 ms on the GPU, against 3.60 ms."
    ) in finding["evidence"]


def test_the_ranks_of_a_slow_machine_are_one_finding(tmp_path):
    job = ParallelJob(2, 1, 4, slow=(4, 5, 6, 7), slow_factor=1.3)
    finding = row(report(job.write(tmp_path), views=VIEWS)["findings"], kind="straggler")
    assert "In all, 4 ranks are late: ranks 4-7." in finding["evidence"]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("steps", [1, 2, 6])
def test_a_late_start_is_no_straggler_and_hides_none(tmp_path, steps, marked):
    job = ParallelJob(2, 1, 2, steps=steps, late_starter=2, marked=marked)
    assert stragglers(report(job.write(tmp_path / "late"), views=VIEWS)) == []
    if marked and steps > 1:
        tables = report(replace(job, slow=(1,), slow_factor=1.5).write(tmp_path / "both"), views=VIEWS)
        assert stragglers(tables) == [1]
        saving_ns = row(tables["findings"], kind="straggler")["saving_per_step_ns"]
        assert saving_ns == pytest.approx(3 * 3 * 0.5 * LAYER_US * US, rel=0.05)


def test_waiting_is_not_exposed_communication(tmp_path):
    job = ParallelJob(1, 1, 2, slow=(1,), slow_factor=1.1, transfer=200, clips_gradients=False)
    finding = row(report(job.write(tmp_path), views=VIEWS)["findings"], kind="exposed_communication")
    assert finding["saving_per_step_ns"] == pytest.approx(6 * job.transfer * US, rel=0.01)
    assert "the rest is waiting for other ranks" in finding["evidence"]


@pytest.mark.parametrize("spelling", ["on the operator", None])
def test_a_pipelines_bubble_is_not_exposed_communication(tmp_path, spelling):
    tables = report(ParallelJob(1, 4, 1, spelling=spelling).write(tmp_path), views=VIEWS)
    assert rows(tables["findings"], kind="exposed_communication") == []
    assert ("the traces do not name their peers" in str(tables["notes"])) == (spelling is None)


def test_summaries_and_exports_give_the_same_tables(tmp_path):
    job = ParallelJob(2, 2, 2, interleaved=True, spelling="by sequence number", slow=(5,), slow_factor=1.5)
    run = job.write(tmp_path / "run")
    tables = report(run, views=VIEWS)
    kernspan("summarize", run, "-o", tmp_path / "summary")
    kernspan("export", run, "--to", "chrome", "-o", tmp_path / "export.json")
    assert report(tmp_path / "summary", views=VIEWS) == tables
    assert report(tmp_path / "export.json", views=VIEWS) == tables
    assert report(*sorted(run.iterdir(), reverse=True), views=VIEWS) == tables


@pytest.mark.parametrize(
    ("replicas", "steps", "marked"), [(2, 3, True), (2, 6, True), (4, 4, True), (4, 6, False)]
)
def test_ranks_whose_work_varies_by_chance_are_rarely_blamed(tmp_path, replicas, steps, marked):
    jobs = [ParallelJob(replicas, 1, 1, seed, 1, steps, noise=0.5, marked=marked) for seed in range(20)]
    blamed = [stragglers(report(job.write(tmp_path / str(job.seed)), views="findings")) for job in jobs]
    assert sum(map(bool, blamed)) <= 1

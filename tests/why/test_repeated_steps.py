"""Steps numbered 0,1,2,0,1,2 are six different steps."""

import pytest
from harness import kernspan, report, row
from timeline import US, Timeline
from why.job import Job

VIEWS = "findings,stragglers,collectives"


def write_job(folder, job, first_steps):
    folder.mkdir()
    for rank, first_step in enumerate(first_steps):
        job.timeline(rank, first_step).write(folder / f"{rank}.json")
    return folder


@pytest.mark.parametrize("first_steps", [(0, 0, 0), (0, 1, 2), (2, 0, 1)])
def test_ranks_are_matched_as_if_the_numbers_did_not_repeat(tmp_path, first_steps):
    repeated = write_job(tmp_path / "repeated", Job(3, late=1, delay=3000, steps=6, epoch=3), first_steps)
    distinct = write_job(tmp_path / "distinct", Job(3, late=1, delay=3000, steps=6), first_steps)
    tables = report(repeated, views=VIEWS)
    assert tables == report(distinct, views=VIEWS)
    assert row(tables["collectives"])["calls"] == 6 * 2
    kernspan("summarize", repeated, "-o", tmp_path / "summary")
    assert report(tmp_path / "summary", views=VIEWS) == tables


def findings_of_steps(path, lengths):
    """Each step keeps the GPU busy for its whole length."""
    trace, at = Timeline(), 0
    for position, length in enumerate(lengths):
        trace.step(position % 3, at, at + length)
        trace.kernel("gemm", at + 1, at + 5, at + length - 5)
        trace.call("cudaDeviceSynchronize", at + 3, at + length - 1)
        at += length
    return report(trace.write(path), views="findings")["findings"]


@pytest.mark.parametrize("position", [1, 3, 4])
def test_an_outlier_is_named_by_its_position(tmp_path, position):
    lengths = [10_000] * 6
    lengths[position] = 40_000
    outlier = row(findings_of_steps(tmp_path / "trace.json", lengths))
    assert (outlier["kind"], outlier["saving_ns"]) == ("outlier_step", 30_000 * US)
    assert outlier["evidence"].startswith(
        f"Step {position % 3} (at position {position + 1} in the trace) takes 40.0 ms,"
    )


def test_only_the_very_first_step_is_a_warm_up(tmp_path):
    outlier = row(
        findings_of_steps(tmp_path / "trace.json", [90_000, 10_000, 10_000, 40_000, 10_000, 10_000])
    )
    assert outlier["saving_ns"] == 30_000 * US
    assert outlier["evidence"].startswith("Step 0 (at position 4 in the trace)")

"""Tests that a summary gives the same results as its trace: alone, merged, or written in parts."""

import gzip
import json
import os
import shutil
import subprocess

import pytest
from harness import KERNSPAN, ROOT, SHARED, health, kernspan, needs_shared, report, row
from timeline import Timeline

needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="mpirun is not installed")


def summarize(trace, *flags):
    kernspan("summarize", trace, "-o", trace.with_suffix(".summary"), *flags)
    return trace.with_suffix(".summary")


def folder_of(tmp_path, traces):
    (tmp_path / "run").mkdir()
    for trace in traces:
        trace.rename(tmp_path / "run" / trace.name)
    return tmp_path / "run"


def task_environment(number, count):
    return {**os.environ, "SLURM_PROCID": str(number), "SLURM_STEP_NUM_TASKS": str(count)}


def test_a_summary_gives_the_same_report_as_its_trace(runs):
    trace = runs(noise=0.1, kernels={'a "long" name, 100% ünicode\n' * 2: 100, "@1": 5, "-": 7})[0]
    assert report(summarize(trace), "--detail", "--by", "rank") == report(trace, "--detail", "--by", "rank")


@pytest.mark.parametrize("warmup", ["0", "1", "4", "7"])
def test_a_summary_gives_the_same_verdicts_as_its_trace(runs, gate, warmup):
    sides = runs(3, steps=9, noise=0.01), runs(3, steps=9, noise=0.01, pause=500)
    summaries = [[summarize(trace, "--warmup", "7") for trace in side] for side in sides]
    assert gate(*summaries, "--warmup", warmup, status=1) == gate(*sides, "--warmup", warmup, status=1)


def test_summaries_merge_as_their_traces_do(runs, tmp_path):
    traces = runs(3, noise=0.1)
    kernspan("summarize", summarize(traces[0]), summarize(traces[1]), "-o", tmp_path / "two")
    assert report(tmp_path / "two", traces[2]) == report(*traces)


def test_many_distinct_times_are_rounded_and_totals_are_not(tmp_path):
    trace = Timeline()
    for launch in range(5001):
        trace.kernel("gemm", 1000 + launch * 200, 1005 + launch * 200, round(1105 + launch * 200.003, 3))
    summary = summarize(trace.write(tmp_path / "trace.json"))
    gemm = row(report(summary)["kernels"])
    assert gemm["total_ns"] == 5001 * 107500
    assert abs(gemm["median_ns"] - 107500) <= 8


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", " \n").encode("utf-16"),
        lambda text: gzip.compress(text.rstrip().encode()),
    ],
)
def test_line_endings_encoding_and_compression_do_not_change_a_summary(runs, save):
    summary = summarize(runs()[0])
    expected = report(summary)
    summary.write_bytes(save(summary.read_text()))
    assert report(summary) == expected


def test_a_summary_may_come_through_a_pipe(runs):
    trace = runs()[0]
    kernspan("gate", "--baseline", "-", "--candidate", trace, input=summarize(trace).read_text())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "is truncated"),
        (lambda text: text.replace("summary 2", "summary 999"), "needs a newer kernspan"),
        (lambda text: text.replace("\ntable health", "\n<<<<<<< HEAD\ntable health"), "merge conflict"),
        (lambda text: text + text, "several summaries"),
        (lambda text: text.replace(" 2000000 ", " nan ", 1), "line 8: expected a number, not 'nan'"),
    ],
)
def test_a_damaged_summary_is_refused(runs, gate, damage, cause):
    summary = summarize(runs()[0])
    summary.write_text(damage(summary.read_text()))
    message = gate([summary], runs(), status=2)
    assert summary.name in message
    assert cause in message


@pytest.mark.parametrize("flags", [["--steps", "1:2"], ["--by", "step"], ["--step-at", "relu"]])
def test_options_that_need_the_trace_are_refused(runs, flags):
    assert flags[0] in kernspan("report", summarize(runs()[0]), *flags, status=2).stderr


def test_a_folder_of_several_runs_is_not_read_as_one_run(runs, gate, tmp_path):
    folder = folder_of(tmp_path, [summarize(trace) for trace in runs(3)])
    assert "summaries of 3 runs" in gate([folder], runs(), status=2)


def test_a_summary_is_replaced_only_with_force(runs):
    trace = runs()[0]
    assert "--force" in kernspan("summarize", trace, "-o", summarize(trace), status=2).stderr


def test_the_first_released_summary_still_opens():
    summary = ROOT / "tests/fixtures/summary-1/run.summary"
    tables = report(summary)
    assert row(tables["kernels"], name="relu")["median_ns"] == 300000
    assert [each["wall_ns"] for each in tables["steps"]] == [2500000] + [2000000] * 4
    changes = json.loads(kernspan("diff", summary, summary, "--format", "json").stdout)["tables"]["changes"]
    assert row(changes, metric="computation_ns")["baseline"] == 1320000


def test_a_failed_task_is_noticed_and_a_second_run_writes_only_the_missing_parts(runs, gate, tmp_path):
    run, parts = folder_of(tmp_path, runs(5, noise=0.1)), tmp_path / "parts"
    (run / "notes.txt").write_text("not a trace")
    for task in (0, 2):
        kernspan("summarize", run, "-o", parts, env=task_environment(task, 3))
    assert health(report(parts)) == {"missing_parts": 2}
    assert "missing: 1, 4." in kernspan("report", parts).stdout
    assert "--allow missing_parts" in gate([parts], [parts], status=2)
    assert "2 parts written, 4 already there" in kernspan("summarize", run, "-o", parts).stderr
    assert report(parts) == report(run)


def test_parts_of_a_changed_file_are_replaced_only_with_force(runs, tmp_path):
    run, parts = folder_of(tmp_path, runs(2)), f"{tmp_path}/parts/"
    kernspan("summarize", run, "-o", parts)
    runs(pause=100)[0].rename(run / "run1.json")
    assert "--force" in kernspan("summarize", run, "-o", parts, status=2).stderr
    assert "1 parts written, 1 already there" in kernspan("summarize", run, "-o", parts, "--force").stderr
    assert report(parts) == report(run)


@needs_shared
@needs_mpi
@pytest.mark.parametrize("tasks", [1, 2, 3])
def test_real_ranks_give_the_same_tables_under_mpirun(tmp_path, tasks):
    run = SHARED / "traces/pytorch/dlrm-8-ranks"
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(tasks)]
    subprocess.run([*launcher, KERNSPAN, "summarize", run, "-o", tmp_path / "parts"], check=True, timeout=120)
    assert report(tmp_path / "parts") == report(run)

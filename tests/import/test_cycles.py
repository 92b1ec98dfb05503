"""One worker's profiler cycles are one rank. Separate runs and other workers are not joined to it."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import health, kernspan, report, row, rows
from native.raw_trace import RawTrace, span, window
from timeline import US, Timeline


def cycle(path, start, steps=(2, 3), *, pid=100, rank=None, counter=None, kernel_us=500, **header):
    """Write steps of 1000 us, each with one kernel. Correlation ids start at 1 in every file."""
    trace = Timeline()
    for position, number in enumerate(steps):
        at = start + 1000 * position
        trace.range("work" if number is None else f"ProfilerStep#{number}", at, at + 1000)
        trace.kernel("gemm", at + 10, at + 20, at + 20 + kernel_us)
    for event in trace.events:
        if event["cat"] != "kernel":
            event["pid"] = pid
            event["args"] |= {"External id": counter} if counter else {}
    header |= {} if rank is None else {"distributedInfo": {"rank": rank}}
    text = json.dumps({"schemaVersion": 1, **header, "traceEvents": trace.events}).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def handler(worker, number):
    return f"{worker}.{1700000000 + number}000000000.pt.trace.json"


def job(folder, ranked=True, kernel_us=500):
    """Three machines run a worker with the same pid, for three cycles each."""
    for worker in range(3):
        for number in range(3):
            path = folder / (handler(f"box{worker}_100", number) + ".gz" * (number % 2))
            steps = (4 * number + 2, 4 * number + 3)
            cycle(path, 50000 * number + worker, steps, rank=worker if ranked else None, kernel_us=kernel_us)
    return folder


@pytest.mark.parametrize("ranked", [True, False])
def test_each_worker_is_one_rank_and_its_pauses_are_not_time(tmp_path, ranked):
    tables = report(job(tmp_path, ranked))
    assert [(each["rank"], each["steps"], each["span_ns"]) for each in tables["run"]] == [
        (rank, 6, 6000 * US) for rank in range(3)
    ]
    assert [each["wall_ns"] for each in tables["steps"]] == [1000 * US] * 18
    assert (health(tables), tables["notes"]) == ({}, [])
    assert len(report(*sorted(tmp_path.iterdir(), reverse=True))["run"]) == 3


NO_STEPS = {"steps": (None, None)}
JOINED = {
    "the handler's names, steps repeat": (handler("w", 1), {}, handler("w", 2), {}),
    "steps rise": ("second.json", {}, "first.json", {"steps": (6, 7)}),
    "steps rise past a digit": ("trace_8.json", {"steps": (6, 7)}, "trace_12.json", {"steps": (10, 11)}),
    "a folder for each cycle": ("iteration_4/rank0.json", {}, "iteration_8/rank0.json", {"steps": (6, 7)}),
    "a rank that was restarted": ("a.json", {"rank": 3}, "b.json", {"rank": 3, "pid": 7, "steps": (6, 7)}),
    "a profiler for each epoch": ("epoch_0.json", {"counter": 1}, "epoch_1.json", {"counter": 513}),
    "epochs by a short name": ("t_ep0.json", {"counter": 1}, "t_ep1.json", {"counter": 513}),
    "no steps": ("prefill.json", {"counter": 1, **NO_STEPS}, "decode.json", {"counter": 513, **NO_STEPS}),
}
APART = {
    "runs in a container": ("before.json", {}, "after.json", {}),
    "runs without steps": ("before.json", NO_STEPS, "after.json", NO_STEPS),
    "runs whose steps overlap": ("before.json", {}, "after.json", {"steps": (3, 4)}),
    "numbered runs": ("run1.json", {}, "run2.json", {}),
    "the counter starts again": ("v1.json", {"counter": 1}, "v2.json", {"counter": 1}),
    "runs in two folders": ("old/" + handler("w", 1), {}, "new/" + handler("w", 2), {}),
    "two runs of one worker": (handler("w", 1), {}, handler("w", 2), {"pid": 7}),
    "two workers": (handler("a_100", 1), {}, handler("b_100", 2), {"steps": (6, 7)}),
    "two machines": ("t_1.json", {"host_name": "a"}, "t_2.json", {"host_name": "b", "steps": (6, 7)}),
    "ranks by name": ("rank0.json", {}, "rank1.json", {"steps": (6, 7)}),
    "stated ranks": (handler("w", 1), {"rank": 0}, handler("w", 2), {"rank": 1, "steps": (6, 7)}),
}


@pytest.mark.parametrize("case", JOINED | APART)
def test_which_files_are_cycles(tmp_path, case):
    first, first_facts, second, second_facts = (JOINED | APART)[case]
    cycle(tmp_path / first, 0, **first_facts)
    cycle(tmp_path / second, 90000, **second_facts)
    spans = [each["span_ns"] for each in report(tmp_path)["run"]]
    assert spans == ([4000 * US] if case in JOINED else [2000 * US] * 2)


def test_workers_with_one_pid_and_skewed_clocks_keep_their_own_cycles(tmp_path):
    for folder, skew, kernel_us in (("a", 0, 100), ("b", 10000, 300)):
        cycle(tmp_path / folder / "trace_4.json", skew, kernel_us=kernel_us)
        cycle(tmp_path / folder / "trace_8.json", skew + 50000, (6, 7), kernel_us=kernel_us)
    kernels = report(tmp_path, "--by", "rank")["kernels"]
    assert {each["rank"]: each["total_ns"] for each in kernels} == {0: 400 * US, 1: 1200 * US}


def test_files_that_overlap_only_after_their_starts_are_not_joined(tmp_path):
    cycle(tmp_path / "t_1.json", 0, range(500))
    cycle(tmp_path / "t_2.json", 400000, (900, 901))
    assert [each["steps"] for each in report(tmp_path)["run"]] == [500, 2]


def test_a_kernel_is_not_given_to_a_launch_of_another_cycle(tmp_path):
    cycle(tmp_path / handler("w", 1), 0)
    later = cycle(tmp_path / handler("w", 2), 90000, (6, 7))
    document = json.loads(later.read_text())
    del document["traceEvents"][1]
    later.write_text(json.dumps(document))
    assert health(report(tmp_path)) == {"unmatched_device_events": 1}


def test_a_last_cycle_that_was_cut_short_is_no_rank_of_its_own(tmp_path):
    cycle(tmp_path / handler("w", 1), 0)
    (tmp_path / handler("w", 2)).write_text('{"schemaVersion": 1, "traceEvents": [{"ph": "X", "na')
    tables = report(tmp_path)
    assert (row(tables["run"])["span_ns"], health(tables)) == (2000 * US, {"truncated_files": 1})


def test_exports_and_summaries_of_cycles_give_the_same_tables(tmp_path, monkeypatch):
    run = job(tmp_path / "run", ranked=False)
    tables = report(run)
    kernspan("export", run, "--to", "chrome", "-o", tmp_path / "all.json")
    assert report(tmp_path / "all.json") == tables
    assert "gemm" in kernspan("report", run, "--format", "html").stdout
    for task in range(2):
        monkeypatch.setenv("PMI_RANK", str(task))
        monkeypatch.setenv("PMI_SIZE", "2")
        kernspan("summarize", run, "-o", tmp_path / "parts")
    assert len(list((tmp_path / "parts").iterdir())) == 3
    assert report(tmp_path / "parts") == tables


def test_a_gate_takes_cycles_as_one_run_or_as_several(tmp_path):
    before, after = job(tmp_path / "before"), job(tmp_path / "after", kernel_us=900)
    kernspan("gate", "--baseline", before, "--candidate", before)
    kernspan("gate", "--baseline", before, "--candidate", after, status=1)
    files = ["--baseline", *before.glob("box0*"), "--candidate", *after.glob("box0*")]
    assert "baseline runs: 3" in kernspan("gate", *files, status=1).stdout
    changes = json.loads(kernspan("diff", before, after, "--format", "json").stdout)["tables"]["changes"]
    assert row(changes, table="kernels", metric="total_ns")["change"] == 400 * US


def test_a_summary_with_a_rank_for_each_cycle_is_still_a_baseline(tmp_path):
    for number in range(3):
        cycle(tmp_path / f"apart/rank{number}.json", 50000 * number)
        cycle(tmp_path / "same" / handler("w", number), 50000 * number)
        cycle(tmp_path / "slow" / handler("w", number), 50000 * number, kernel_us=900)
    kernspan("summarize", tmp_path / "apart", "-o", tmp_path / "old.summary")
    gate = ["gate", "--baseline", tmp_path / "old.summary", "--candidate"]
    kernspan(*gate, tmp_path / "same")
    kernspan(*gate, tmp_path / "slow", status=1)
    (tmp_path / "same" / handler("w", 2)).unlink()
    assert "--allow ranks" in kernspan(*gate, tmp_path / "same", status=2).stderr


def test_two_runs_of_one_rank_are_named_and_a_gate_refuses_them(tmp_path):
    cycle(tmp_path / "before.json", 0, rank=0)
    cycle(tmp_path / "after.json", 90000, rank=0)
    note = row(report(tmp_path)["notes"])["note"]
    assert f"{tmp_path}/after.json and {tmp_path}/before.json both state rank 0" in note
    gate = ["gate", "--baseline", tmp_path, "--candidate", tmp_path]
    assert "--allow ranks" in kernspan(*gate, status=2).stderr
    kernspan(*gate, "--allow", "ranks")
    assert "several traces of one rank" in " ".join(kernspan("diff", tmp_path, tmp_path).stdout.split())


def test_the_time_between_windows_is_a_pause_even_while_a_helper_records(tmp_path):
    main, helper = RawTrace(), RawTrace(pid=101, parent_pid=100, flags=4)
    main.host(
        main.launch("k", 10, 20, 1), window(False, 100), window(True, 9000), main.launch("k", 9000, 9010, 2)
    )
    main.device(main.kernel("k", 1, 30, 130), main.kernel("k", 2, 9020, 9120))
    helper.host(span("load", 5000, 5010), thread=101)
    main.write(tmp_path)
    helper.write(tmp_path)
    tables = report(tmp_path)
    assert row(tables["run"])["span_ns"] == (130 - 10) + (9120 - 9000)
    assert sum(each["idle_ns"] for each in tables["idle"]) == 9020 - 9000


PROFILED = """
import torch
from torch.profiler import profile, schedule, tensorboard_trace_handler

layer = torch.nn.Linear(8, 8)
own_names = lambda profiler: profiler.export_chrome_trace(f"own/trace_{profiler.step_num}.json")
for ready in (tensorboard_trace_handler("handler", use_gzip=True), own_names):
    with profile(schedule=schedule(wait=1, warmup=1, active=2), on_trace_ready=ready) as profiler:
        for _ in range(12):
            layer(torch.ones(4, 8))
            profiler.step()
for epoch in range(3):
    with profile() as profiler:
        layer(torch.ones(4, 8))
    profiler.export_chrome_trace(f"epochs/{epoch}.json")
"""


def test_the_cycles_of_the_real_profiler(tmp_path):
    for name in ("own", "epochs"):
        (tmp_path / name).mkdir()
    subprocess.run([sys.executable, "-c", PROFILED], cwd=tmp_path, check=True, capture_output=True)
    for name, steps in (("handler", [2, 3, 6, 7, 10, 11]), ("own", [2, 3, 6, 7, 10, 11]), ("epochs", [])):
        tables = report(tmp_path / name)
        alone = [row(report(path)["run"])["span_ns"] for path in (tmp_path / name).iterdir()]
        assert (len(alone), row(tables["run"])["span_ns"]) == (3, sum(alone))
        assert [each["step"] for each in tables["steps"]] == steps
        assert sum(each["calls"] for each in rows(tables["operators"], name="aten::linear")) == (
            len(steps) or 3
        )


@pytest.mark.parametrize("duplicate", [shutil.copy, os.symlink])
def test_a_second_name_for_a_cycle_does_not_take_it_from_its_rank(tmp_path, duplicate):
    for number in range(3):
        cycle(tmp_path / f"epoch_{number}.json", 50000 * number, counter=1 + 512 * number)
    duplicate(tmp_path / "epoch_1.json", tmp_path / "best.json")
    assert row(report(tmp_path)["run"])["steps"] == 6

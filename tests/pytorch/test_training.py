"""Tests what is recorded of an unmodified training loop, and that recording does not change its results."""

import json
import sqlite3
import sys
from collections import Counter

import pytest
from harness import KERNSPAN, health, kernspan, report, row, rows
from packages.running import run
from pytorch.running import printed, run_python


@pytest.fixture(scope="module")
def bare_small(tmp_path_factory):
    return printed(run_python(tmp_path_factory.mktemp("bare"), "train.py", "small", recorded=False))


def phase_calls(tables):
    return {phase["phase"]: phase["calls"] for phase in tables["model"]}


def operators_in_training(trace):
    """Counts every call. The `operators` table would count nested calls of one name only once."""
    database = trace.with_suffix(".sqlite")
    kernspan("export", trace, "--to", "sqlite", "-o", database)
    query = """SELECT op.name FROM host_events op, host_events loop WHERE loop.name = 'training'
               AND op.start_ns - loop.start_ns BETWEEN 0 AND loop.duration_ns AND op.name LIKE 'aten::%'"""
    return Counter(name for (name,) in sqlite3.connect(database).execute(query))


@pytest.mark.parametrize("model", ["resnet18", "distilgpt2"])
@pytest.mark.usefixtures("usual_gc")
@pytest.mark.one_in(2)
def test_losses_and_operator_counts_match_torch_profiler_with_and_without_the_recorder(tmp_path, model):
    arguments = "train.py", model, "--steps=2", "--profiler"
    (alone,) = printed(run_python(tmp_path, *arguments, recorded=False))
    recorded = run_python(tmp_path, *arguments)
    assert printed(recorded) == [alone]
    expected = {name: calls for name, calls in alone["operators"].items() if name.startswith("aten::")}
    assert len(expected) > 40
    assert operators_in_training(recorded.trace) == expected


def test_steps_phases_modules_and_tensors_are_found_without_annotations(tmp_path, bare_small):
    recorded = run_python(tmp_path, "train.py", "small")
    assert printed(recorded) == bare_small
    tables = report(recorded.trace)
    assert health(tables) == {}
    assert [step["step"] for step in tables["steps"]] == [0, 1, 2]
    assert [phase_calls(tables)[phase] for phase in ("dataloader", "backward")] == [3, 3]
    assert {"forward", "optimization"} <= phase_calls(tables).keys()
    # Both linear layers, on a batch of two.
    assert row(tables["modules"], name="Sequential")["macs"] == 3 * 2 * (16 * 32 + 32 * 4)
    alive = sum(owner["bytes"] for owner in rows(tables["alive_at_peak"], place="cpu"))
    assert alive == row(tables["memory_peaks"], place="cpu")["peak_allocated_bytes"]
    assert "GPU" not in "".join(finding["evidence"] for finding in tables["findings"])
    shaped = report(recorded.trace, "--by", "shape", views="operators")["operators"]
    assert row(shaped, name="aten::linear", shape="[[2, 16], [32, 16], [32]]")["calls"] == 3


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.usefixtures("usual_gc")
def test_a_data_loaders_workers_change_no_loss_and_belong_to_their_parent(tmp_path, bare_small, start):
    recorded = run_python(tmp_path, "train.py", "small", "--workers", start)
    assert printed(recorded) == bare_small
    tables = report(recorded.trace)
    assert [(step["rank"], step["step"]) for step in tables["steps"]] == [(0, 0), (0, 1), (0, 2)]
    assert "truncated_files" not in health(tables)


def test_torch_compile_makes_the_same_graphs_and_losses(tmp_path):
    arguments = "train.py", "small", "--compile=aot_eager"
    (bare,) = printed(run_python(tmp_path, *arguments, recorded=False))
    recorded = run_python(tmp_path, *arguments)
    assert bare["compiled"]["stats"]["unique_graphs"] == 1
    assert printed(recorded) == [bare]
    assert len(report(recorded.trace)["steps"]) == 3


@pytest.mark.usefixtures("usual_gc")
def test_two_gloo_ranks_under_torchrun_keep_their_losses(tmp_path):
    torchrun = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"
    how = {"launcher": torchrun, "GLOO_SOCKET_IFNAME": "lo"}
    bare = printed(run_python(tmp_path, "train.py", "small", recorded=False, **how))
    recorded = run_python(tmp_path, "train.py", "small", **how)
    assert printed(recorded) == bare
    assert bare[0]["losses"] != bare[1]["losses"]
    tables = report(recorded.trace)
    assert Counter(step["rank"] for step in tables["steps"]) == {0: 3, 1: 3}
    assert all(row(tables["communication"], rank=rank)["host_ns"] for rank in (0, 1))


def test_light_keeps_steps_and_leaves_out_modules_and_operators(tmp_path, bare_small):
    recorded = run_python(tmp_path, "train.py", "small", options=["--light"])
    assert printed(recorded) == bare_small
    tables = report(recorded.trace)
    assert (len(tables["steps"]), tables["modules"], tables["operators"]) == (3, [], [])


def test_with_no_compiler_it_says_so_once_and_keeps_steps_and_modules(tmp_path, bare_small):
    recorded = run_python(tmp_path, "train.py", "small", CXX="no-such-c++", KERNSPAN_CACHE=tmp_path / "cache")
    assert printed(recorded) == bare_small
    assert recorded.stderr.count("no-such-c++") == 1
    tables = report(recorded.trace)
    assert (len(tables["steps"]), row(tables["modules"], name="Sequential")["calls"]) == (3, 3)


def test_a_program_without_torch_sees_its_own_sitecustomize_and_nothing_of_ours(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("OWN = True")
    code = "import json, sys, sitecustomize as s; print(json.dumps([s.OWN, sys.path, sorted(sys.modules)]))"
    bare, recorded = (
        json.loads(run(*recorder, sys.executable, "-c", code, cwd=tmp_path, PYTHONPATH=tmp_path).stdout)
        for recorder in ((), (KERNSPAN, "record", "--"))
    )
    assert recorded == bare


def test_evaluation_a_checkpoint_and_a_new_optimizer_leave_the_steps_as_they_are(tmp_path):
    trace = run_python(tmp_path, "loops.py", "epochs").trace
    assert len(report(trace)["steps"]) == 6
    assert rows(report(trace, "--steps", "3:3")["ranges"], name="checkpoint") == []
    kernspan("export", trace, "--to", "scopes-csv", "--warmup", "0", "-o", tmp_path / "scopes")
    summary = (tmp_path / "scopes/profile_summary.csv").read_text().splitlines()
    assert [line.split(",")[3] for line in summary if line.startswith("dataloader,")] == ["6"]


@pytest.mark.parametrize("mode", [[], ["--light"]], ids=["whole", "light"])
def test_a_window_can_open_with_the_first_marked_step(tmp_path, mode):
    trace = run_python(tmp_path, "loops.py", "marked", options=["--steps", "0:1", *mode]).trace
    tables = report(trace)
    assert ([step["step"] for step in tables["steps"]], tables["notes"]) == ([0, 1], [])

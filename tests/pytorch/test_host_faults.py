"""Faults on the host, planted in real training loops: the first finding must name the kind and the line.

`make bench-python` compares the savings with what the fixes save.
"""

import json
import sqlite3

import pytest
from harness import SHARED, in_full_run_only, kernspan, report, row
from marked_lines import marked_line
from pytorch.host_faults import FAULTS, HABITS, HOST_KINDS, kind_on
from pytorch.running import PROGRAMS, run_python
from simulated.device import SIMULATE
from why.test_planted import with_retries

OWN, SHARED_PROGRAM = PROGRAMS / "host_faults.py", SHARED / "programs/habits.py"

each_device = pytest.mark.parametrize("device", [pytest.param("cpu", marks=in_full_run_only), "cuda"])
needs_habits = pytest.mark.skipif(not SHARED_PROGRAM.exists(), reason="../shared/programs is absent")


def record(folder, program, device, mode, **variables):
    before = [SIMULATE] if device == "cuda" else []
    return run_python(folder, program, device, mode, before=before, **variables).trace


def first_finding(trace, kind):
    """Other tests compete for the cores, so their contention is passed over."""
    findings = report(trace, views="findings")["findings"]
    return next(each for each in findings if each["kind"] == kind or each["kind"] != "cpu_contention")


def check_fault(folder, program, device, mode, fault):
    kind = kind_on(device, fault)
    variables = {"SKIP_GC": 0} if kind == "garbage_collection" else {}

    def check(attempt):
        attempt.mkdir()
        finding = first_finding(record(attempt, program, device, mode, **variables), kind)
        assert (finding["kind"], finding["source"]) == (kind, marked_line(program, fault.line)), finding
        assert finding["source"].rpartition("/")[2] in finding["evidence"]
        assert fault.words in f"{finding['evidence']} {finding['advice']}"

    with_retries(check, folder)


@each_device
@pytest.mark.parametrize("mode", FAULTS)
def test_a_fault_is_the_first_finding(tmp_path, device, mode):
    check_fault(tmp_path, OWN, device, mode, FAULTS[mode])


@needs_habits
@each_device
@pytest.mark.parametrize("mode", HABITS)
@pytest.mark.one_in(3)
def test_a_habit_is_the_first_finding(tmp_path, device, mode):
    check_fault(tmp_path, SHARED_PROGRAM, device, mode, HABITS[mode])


@each_device
@pytest.mark.parametrize("mode", ["none", "guard_none"])
@pytest.mark.usefixtures("usual_gc")
def test_a_healthy_loop_has_no_finding_about_the_host(tmp_path, device, mode):
    kinds = {
        each["kind"] for each in report(record(tmp_path, OWN, device, mode), views="findings")["findings"]
    }
    # On a busy machine, the other kinds can be true.
    assert not kinds & {"garbage_collection", "gil", "compilation"}
    assert kinds & {"cpu_contention", "outlier_step"} or not kinds & HOST_KINDS


def test_operators_waits_and_copies_have_their_exact_lines(tmp_path):
    trace = record(tmp_path, OWN, "cuda", "hook")
    kernspan("export", trace, "--to", "sqlite", "-o", tmp_path / "run.sqlite", "--steps", "1:20")
    query = """SELECT name, source, count(*) FROM host_events JOIN details ON details.id = detail_id
               WHERE name IN ('aten::linear', 'aten::square', 'cudaStreamSynchronize') GROUP BY 1, 2"""
    found = {
        (name, source): calls
        for name, source, calls in sqlite3.connect(tmp_path / "run.sqlite").execute(query)
    }
    assert found == {
        ("aten::linear", marked_line(OWN, "self.first(x)")): 20,
        ("aten::linear", marked_line(OWN, "self.second(hidden)")): 20,
        ("aten::square", marked_line(OWN, "batch.to(device)")): 20,
        ("cudaStreamSynchronize", marked_line(OWN, "batch.to(device)")): 20,
        ("cudaStreamSynchronize", marked_line(OWN, "loss.item()")): 20,
    }
    tables = report(trace, "--steps", "1:20")
    hook = marked_line(OWN, "hook")
    assert tables["idle_blame"][0]["source"] == tables["lines"][0]["source"] == hook
    assert row(tables["lines"], source=hook)["idle_ns"] > 20 * 15_000_000
    assert row(tables["lines"], source=marked_line(OWN, "self.second(hidden)"))["call"] == "Linear.forward"


@pytest.mark.parametrize(
    ("method", "epochs", "line", "words"),
    [("forkserver", 1, "reads", "the workers' time"), ("spawn", 2, "fetches", "starting new workers")],
)
@pytest.mark.one_in(2)
def test_workers_that_are_not_forked(tmp_path, method, epochs, line, words):
    tables = report(run_python(tmp_path, "loader_epochs.py", method, epochs).trace, views="run,findings")
    assert len(tables["run"]) == 1
    finding = row(
        tables["findings"], kind="dataloader", source=marked_line(PROGRAMS / "loader_epochs.py", line)
    )
    assert words in finding["evidence"]


def test_a_compiled_model_gives_the_same_results_as_without_the_recorder(tmp_path):
    bare, recorded = (
        json.loads(run_python(tmp_path / str(each), OWN, "cpu", "guard", recorded=each).stdout)
        for each in (False, True)
    )
    assert (
        (recorded["loss"], recorded["compilations"])
        == (bare["loss"], 2)
        == (bare["loss"], bare["compilations"])
    )


def test_torch_profilers_stacks_name_the_function(tmp_path):
    run_python(tmp_path, "with_stack.py", recorded=False)
    tables = report(tmp_path / "trace.json")
    finding = tables["findings"][0]
    assert (finding["kind"], finding["source"]) == ("host_code", tables["lines"][0]["source"])
    assert "with_stack.py" in finding["source"]
    assert "in write_log (<built-in function sleep>)" in finding["evidence"]

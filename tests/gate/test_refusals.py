"""Tests that a run which is incomplete, has failed or was not measured never passes a gate silently."""

import json
from xml.etree import ElementTree

import pytest
from harness import KERNSPAN, health, kernspan, report, row
from packages.running import run
from simulated.device import PROGRAMS, SIMULATE


@pytest.fixture
def budget(tmp_path):
    def write(line):
        (tmp_path / "budget.ini").write_text(f"[budgets]\n{line}")
        return "--rules", tmp_path / "budget.ini"

    return write


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def job(runs, tmp_path):
    """A folder with the traces of all three ranks of a job."""
    (tmp_path / "job").mkdir()
    for rank in range(3):
        path = runs(rank=rank)[0].rename(tmp_path / f"job/{rank}.json")
        edit(path, '"distributedInfo": {', '"distributedInfo": {"world_size": 3, ')
    return tmp_path / "job"


@pytest.mark.parametrize(
    ("case", "damage"),
    [
        ("ranks", lambda path: path.unlink()),
        ("truncated_files", lambda path: path.with_name("3.json").touch()),
        ("steps", lambda path: edit(path, "ProfilerStep#", "x")),
    ],
)
def test_a_job_with_a_rank_that_cannot_be_judged_is_refused(job, gate, budget, case, damage):
    rules = budget("step_time = 1s")
    gate([], [job], *rules, status=0)
    damage(job / "2.json")
    assert f"--allow {case}" in gate([], [job], *rules, status=2)
    gate([], [job], *rules, "--allow", case, status=0)


def test_one_rank_of_a_job_can_be_gated_alone(job, gate):
    gate([job / "0.json"], [job / "0.json"], status=0)


@pytest.mark.parametrize(
    ("ending", "status", "shown"), [("exit 3", 3, "exit 3"), ("kill -ABRT $$", -6, "SIGABRT")]
)
def test_a_run_counts_as_failed_if_its_wrapper_script_fails(tmp_path, gate, budget, ending, status, shown):
    script = f"{PROGRAMS}/train 3; {ending}"
    run(SIMULATE, KERNSPAN, "record", "--", "sh", "-c", script, cwd=tmp_path, status=status)
    assert f"ended with {shown}" in gate([], [tmp_path / "run.kspan"], *budget("step_time = 1s"), status=2)


def test_a_budget_for_kernels_that_were_not_timed_is_refused(runs, gate, budget):
    (trace,) = runs()
    document = json.loads(trace.read_text())
    for event in document["traceEvents"]:
        event |= {"ts": 0, "dur": 0} if event.get("cat") == "kernel" else {}
    trace.write_text(json.dumps(document))
    assert "computation_time" in gate([], [trace], *budget("computation_time = 1s"), status=2)


def test_a_memory_budget_also_applies_to_the_warm_up(runs, gate, budget):
    (trace,) = runs()
    trace.write_text(trace.read_text().replace('"Total Allocated": 1000', '"Total Allocated": 3000', 1))
    assert (
        row(gate([], [trace], *budget("peak_memory = 2KiB"), status=1), name="peak_memory")["candidate"]
        == 3000
    )


def test_an_xml_output_file_is_junit_and_skips_an_inconclusive_row(runs, tmp_path):
    candidate = [*runs(), *runs(pause=300), *runs(pause=2100)]
    kernspan("gate", "--baseline", *runs(3), "--candidate", *candidate, "-o", tmp_path / "gate.xml")
    suite = ElementTree.parse(tmp_path / "gate.xml").find("testsuite")
    assert suite.find("testcase[@name='step: wall_ns']/skipped").get("message") == "2.00 ms -> 2.80 ms"
    assert int(suite.get("skipped")) == len(suite.findall("testcase/skipped"))
    assert "--strict" in suite.find("system-out").text


def test_an_export_reports_empty_files_even_without_their_health_counter(job, gate, budget, tmp_path):
    (job / "3.json").touch()
    exported = tmp_path / "export.json"
    kernspan("export", job, "--to", "chrome", "-o", exported)
    assert health(report(exported)) == {"empty_files": 1}
    edit(exported, '"empty_files"', '"unknown"')
    assert health(report(exported)) == {"empty_files": 1}
    assert "3.json" in gate([], [exported], *budget("step_time = 1s"), status=2)

"""Tests `gate` with commands that it records itself, on the simulated device."""

import json
import os
import re
import subprocess

import pytest
from harness import BUILD, KERNSPAN, ROOT, kernspan, row

LOOP = BUILD / "tests/gate/loop"
FAILING = BUILD / "tests/gate/failing"


def gate(tmp_path, baseline, candidate, *flags, runs=("--runs", "3")):
    commands = ["--baseline-command", baseline, "--candidate-command", candidate, *runs]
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


def tables_of(run, status):
    assert run.returncode == status, run.stdout + run.stderr
    return json.loads(run.stdout)["tables"]


def runs_used(tables):
    return tables["verdict"][0]["baseline_runs"], tables["verdict"][0]["candidate_runs"]


def in_turn(name, *times_ms):
    """Returns a command whose step takes each of these times in turn, from one run to the next."""
    choose = f"echo >>{name}; set -- {' '.join(map(str, times_ms))}; shift $(( ($(wc -l <{name}) - 1) % $# ))"
    return f"{choose}; SIM_KERNELS=scale=${{1}}ms,shift=100us {LOOP}"


# The floor keeps the host's real noise out of these tests.
QUIET = "--floor", "2ms", "--format", "json"


def test_it_stops_at_the_first_look_if_the_answer_is_clear(tmp_path):
    slower = tables_of(gate(tmp_path, in_turn("b", 5), in_turn("c", 15), *QUIET, runs=()), 1)
    same = tables_of(gate(tmp_path, LOOP, LOOP, "--floor", "1s", "--format", "json", runs=()), 0)
    assert runs_used(slower) == runs_used(same) == (4, 4)


def test_it_adds_runs_while_a_rise_is_undecided(tmp_path):
    sides = in_turn("b", 4, 10), in_turn("c", 20, 8)
    tables = tables_of(gate(tmp_path, *sides, *QUIET, runs=()), 1)
    assert runs_used(tables) in {(10, 10), (16, 16), (24, 24)}
    assert row(tables["changes"], metric="wall_ns")["fails"]


def test_a_jump_that_is_unproven_at_the_limit_is_refused(tmp_path):
    run = gate(tmp_path, in_turn("b", 4, 10), in_turn("c", 20, 8), *QUIET, runs=("--max-runs", "4"))
    assert run.returncode == 2
    assert "candidate, run 4 of at most 4" in run.stderr
    assert "--allow unproven_rise" in run.stderr


def test_pairing_sees_through_a_drift_that_hides_the_rise_from_stored_runs(tmp_path):
    sides = in_turn("b", 5, 10, 20, 30, 40, 15), in_turn("c", 7, 14, 28, 42, 56, 21)
    paired = tables_of(gate(tmp_path, *sides, *QUIET, "--keep", "kept", runs=("--runs", "6")), 1)
    assert runs_used(paired) == (6, 6)
    kept = sorted((tmp_path / "kept").iterdir())
    command = [KERNSPAN, "gate", "--baseline", *kept[:6], "--candidate", *kept[6:], *QUIET]
    stored = tables_of(subprocess.run(command, capture_output=True, text=True, check=False), 0)
    assert row(stored["changes"], metric="wall_ns")["verdict"] == "inconclusive"


def line_with(comment):
    lines = (ROOT / "tests/gate/failing.cu").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if comment in line)


@pytest.mark.parametrize(
    ("before", "after", "metric", "count", "comment"),
    [
        ("256", "2048", "calls", 20, "in the loop"),
        ("256 32 20", "2048 32 20", "calls", 1, "in the loop"),
        ("256 32 20", "256 2048 20", "setup_calls", 1, "after the loop"),
    ],
)
def test_more_failed_calls_fail_and_come_first(tmp_path, before, after, metric, count, comment):
    run = gate(tmp_path, f"{FAILING} {before}", f"{FAILING} {after}", *QUIET, runs=("--runs", "1"))
    first = tables_of(run, 1)["changes"][0]
    assert (first["table"], first["name"], first["metric"]) == ("errors", "cudaLaunchKernel", metric)
    assert (first["candidate"], first["fails"]) == (count, True)
    assert first["note"].startswith("it returns cudaErrorInvalid")
    assert first["note"].endswith(f"failing.cu:{line_with(comment)}")


ONLY_COUNTS = "--floor", "1s", "--format", "json"


def test_one_new_failure_fails_although_the_runs_differ_in_length(tmp_path):
    tables = tables_of(
        gate(tmp_path, f"{FAILING} 32 32 8", f"FAIL_ONCE=1 {FAILING} 32 32 9", *ONLY_COUNTS), 1
    )
    assert row(tables["changes"], table="errors", metric="calls")["fails"]


def test_a_failure_in_one_of_the_first_runs_is_followed_up(tmp_path):
    later = f"echo >>count; [ $(wc -l <count) -lt 4 ] || export FAIL_ONCE=1; {FAILING} 32"
    assert runs_used(tables_of(gate(tmp_path, f"{FAILING} 32", later, *ONLY_COUNTS, runs=()), 1)) == (10, 10)


def test_the_failures_of_all_ranks_add_up(tmp_path):
    def job(threads_of_rank_1):
        ranks = enumerate((2048, threads_of_rank_1))
        return "; ".join(f"WORLD_SIZE=2 RANK={rank} {FAILING} {threads}" for rank, threads in ranks)

    found = row(tables_of(gate(tmp_path, job(32), job(2048), *ONLY_COUNTS), 1)["changes"], table="errors")
    assert (found["baseline"], found["candidate"]) == (20, 40)


def test_failed_calls_get_a_note_where_they_cannot_fail(tmp_path):
    (tmp_path / "rules.ini").write_text("[budgets]\nstep_time = 9s\n")
    gate(tmp_path, f"{FAILING} 32", f"{FAILING} 2048", "--keep", "kept", runs=("--runs", "1"))
    before, after = sorted((tmp_path / "kept").iterdir())
    assert "cudaLaunchKernel fails more often" in kernspan("diff", before, after).stdout
    assert "fails more often" not in kernspan("diff", after, after).stdout
    budgets = kernspan("gate", "--candidate", after, "--rules", tmp_path / "rules.ini").stdout
    assert "cudaLaunchKernel fails in the candidate" in budgets


def test_calls_that_failed_before_too_do_not_fail_the_gate(tmp_path):
    failing = f"{FAILING} 2048 2048 20"
    tables = tables_of(gate(tmp_path, failing, failing, "--floor", "1s", "--format", "json"), 0)
    assert row(tables["changes"], table="errors", metric="setup_calls")["baseline"] == 2


@pytest.mark.parametrize(("budget", "status"), [("1GiB", 0), ("1KiB", 1)])
def test_the_peak_of_a_window_is_known(tmp_path, budget, status):
    trace, rules = tmp_path / "run.kspan", tmp_path / "rules.ini"
    record = [ROOT / "scripts/simulate", KERNSPAN, "record", "--steps", "2:4", "-o", trace, "--", LOOP]
    subprocess.run(record, check=True, capture_output=True)
    rules.write_text(f"[budgets]\npeak_memory = {budget}\n")
    run = kernspan("gate", "--candidate", trace, "--rules", rules, status=status)
    assert "unknown_peak" not in run.stderr


@pytest.mark.parametrize(("before", "status"), [("256 32", 1), ("256 2048", 1), ("2048 32", 0)])
def test_failed_calls_are_compared_with_a_summary_of_the_first_release(tmp_path, before, status):
    """That release stored only the column `errors` of `api`, as this summary does once it is renamed."""
    for name, arguments in (("before", before), ("after", "2048 32")):
        record = [KERNSPAN, "record", "-o", tmp_path / name, "--", FAILING, *arguments.split()]
        subprocess.run([ROOT / "scripts/simulate", *record], check=True, capture_output=True)
    summary = tmp_path / "before.summary"
    kernspan("summarize", tmp_path / "before", "-o", summary)
    text = summary.read_text().replace("kernspan summary 2", "kernspan summary 1")
    text = re.sub(r"table (errors|breakdown)", r"table no_\1", text).replace('\n"errors" ', '\n"unknown" ')
    summary.write_text(text)
    sides = "--baseline", summary, "--candidate", tmp_path / "after"
    run = kernspan("gate", *sides, "--floor", "1s", "--format", "json", status=status)
    assert row(tables_of(run, status)["changes"], table="errors", metric="calls")["fails"] == bool(status)

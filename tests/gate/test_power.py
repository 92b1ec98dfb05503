"""Tests that a gate catches what its runs can show, and says what they cannot."""

import json
import re
import subprocess

import pytest
from harness import BUILD, kernspan, row, rows
from timeline import Timeline


def rates(trials, *case):
    """Returns the rates of false alarms and of catches, and the slowdown that a pass says it could catch."""
    figures = subprocess.check_output([BUILD / "tests/gate/error_rates", *map(str, (trials, *case))]).split()
    return int(figures[0]) / trials, int(figures[1]) / trials, float(figures[4])


@pytest.mark.parametrize(
    ("trials", "case", "least_caught"),
    [
        (2000, "30 stored:5 0.2 shared step 2", 0.95),
        (2000, "30 paired:5 0.2 shared step 2", 0.95),
        (500, "300 stored:5 0.2 separate step 2", 0.95),
        (1000, "30 adding:50 0.1 shared step 1.1", 0.9),
        (1000, "30 paired:10 0.1 drift step 1.1", 0.95),
        (1000, "40 stored:10 0.02 separate kernel 1.1", 0.95),
        (1000, "40 adding:50 0.2 separate kernel 2", 0.9),
        (1000, "40 stored:3 0.2 separate step 2", 0.95),
    ],
)
def test_error_rates(trials, case, least_caught):
    alarms, caught, _ = rates(trials, *case.split())
    assert alarms <= 0.025
    assert caught >= least_caught


@pytest.mark.parametrize("kind", ["shared", "separate"])
@pytest.mark.parametrize(
    ("runs_per_side", "noise", "most_alarms", "least_caught"),
    [(10, 0.02, 0.01, 0.95), (1, 0.02, 0.06, 0), (3, 0.02, 0.06, 0), (5, 0.02, 0.06, 0), (10, 0.1, 0.06, 0)],
)
def test_error_rates_for_one_slower_kernel_of_40(kind, runs_per_side, noise, most_alarms, least_caught):
    alarms, caught, _ = rates(1000, 40, f"stored:{runs_per_side}", noise, kind, "kernel", 1.1)
    assert alarms <= most_alarms
    assert caught >= least_caught


@pytest.mark.parametrize("runs_per_side", ["stored:5", "paired:10", "adding:50"])
def test_the_slowdown_that_a_pass_states_is_caught_and_half_of_it_often_is_not(runs_per_side):
    case = 10, runs_per_side, 0.1, "shared", "step"
    stated = rates(500, *case, 1)[2]
    assert rates(500, *case, 1 + stated)[1] > 0.8
    assert rates(500, *case, 1 + stated / 2)[1] < 0.6


@pytest.fixture
def steps_of(runs):
    """steps_of(2000, 2100) writes a run for each of these step times, in microseconds."""
    return lambda *times, **changes: [runs(pause=time - 2000, **changes)[0] for time in times]


def judge(baseline, candidate, *flags, status):
    sides = [*(["--baseline", *baseline] if baseline else []), "--candidate", *candidate]
    done = kernspan("gate", *sides, "--format", "json", *flags, status=status)
    return done.stderr if status == 2 else json.loads(done.stdout)["tables"]


def test_a_tripled_step_fails_among_hundreds_of_noisy_rows(steps_of):
    noisy = {"kernels": {f"kernel{number}": 4 for number in range(300)}, "noise": 0.2, "steps": 2}
    baseline = steps_of(12000, 15000, 19000, 23000, 27000, **noisy)
    candidate = steps_of(33000, 45000, 57000, 69000, 81000, **noisy)
    assert row(judge(baseline, candidate, status=1)["changes"], metric="wall_ns")["fails"]


def test_an_unproven_rise_by_half_cannot_be_judged_and_the_runs_that_it_asks_for_decide_it(steps_of):
    baseline, candidate = steps_of(2000, 3000, 4500), steps_of(3400, 5100, 7650)
    message = judge(baseline, candidate, status=2)
    assert "rose from 3.17 ms to 5.38 ms" in message
    assert message.endswith("--allow unproven_rise\n")
    needed = int(re.search(r"about (\d+) runs on each side", message)[1])
    assert 10 <= needed <= 25
    judge(baseline * (needed // 3), candidate * (needed // 3), status=1)
    allowed = judge(baseline, candidate, "--allow", "unproven_rise", status=0)
    assert any("cannot judge" in each["note"] for each in allowed["notes"])
    judge(baseline, candidate, "--strict", status=1)
    judge(baseline, candidate, "--threshold", "100%", status=0)


def test_one_cold_baseline_run_does_not_hide_a_slowdown(steps_of):
    warm, cold, slower = steps_of(4000, 80000, 5500)
    step = row(judge([cold, *[warm] * 39], [slower] * 40, status=1)["changes"], metric="wall_ns")
    assert step["candidate"] < step["baseline"]
    assert (step["verdict"], step["fails"]) == ("slower", True)
    assert "the typical run rose from 4.31 ms to 5.50 ms" in step["note"]


def test_a_smaller_unproven_rise_passes_and_says_how_blind_the_runs_were(steps_of):
    tables = judge(steps_of(2000, 3000, 4500), steps_of(2800, 4200, 6300), status=0)
    assert tables["verdict"][0]["detectable_slowdown"] > 1


@pytest.mark.parametrize(
    ("count", "flags", "stated"),
    [(1, [], 0.05), (3, [], 0.05), (3, ["--threshold", "20%"], 0.2), (3, ["--floor", "1ms"], 0.5)],
)
def test_without_noise_a_pass_states_the_threshold(runs, count, flags, stated):
    tables = judge(runs(count), runs(count), *flags, status=0)
    assert tables["verdict"][0]["detectable_slowdown"] == pytest.approx(stated)
    assert any(f"is {stated:.1%} of a step" in each["note"] for each in tables["notes"])


def rules_with(tmp_path, text):
    (tmp_path / "rules.ini").write_text(text)
    return "--rules", tmp_path / "rules.ini"


@pytest.mark.parametrize(
    ("budget", "stated", "words"),
    [
        ("step_time = 3ms", 0.5, "the budget could have caught is 50.0%"),
        ("launches = 9", None, "is not checked"),
    ],
)
def test_a_pass_by_budgets_alone_says_what_it_could_catch(runs, tmp_path, budget, stated, words):
    tables = judge([], runs(), *rules_with(tmp_path, f"[budgets]\n{budget}\n"), status=0)
    assert tables["verdict"][0]["detectable_slowdown"] == stated
    assert any(words in each["note"] for each in tables["notes"])


def test_one_run_whose_peak_is_over_its_budget_fails(runs, tmp_path):
    rules = rules_with(tmp_path, "[budgets]\npeak_memory = 2000B\n")
    changes = judge([], [*runs(2), *runs(peak=3000)], *rules, status=1)["changes"]
    assert row(changes, table="budgets")["candidate"] == 3000


def test_the_hosts_peak_does_not_stand_in_for_the_gpus(runs, tmp_path):
    path = runs()[0]
    path.write_text(path.read_text().replace('"Device Type": 1', '"Device Type": 0'))
    rules = rules_with(tmp_path, "[budgets]\npeak_memory = 1GiB\n")
    assert "no figure for the GPU's memory" in judge([], [path], *rules, status=2)
    for case in ("unknown_peak", "unmatched_rule"):
        judge([], [path], *rules, "--allow", case, status=0)


def test_a_rank_without_a_peak_is_refused(runs, tmp_path):
    (tmp_path / "job").mkdir()
    for rank in range(2):
        text = runs(rank=rank)[0].read_text()
        (tmp_path / f"job/{rank}.json").write_text(text.replace("[memory]", "mark") if rank else text)
    rules = rules_with(tmp_path, "[budgets]\npeak_memory = 1GiB\n")
    assert "some of its ranks" in judge([], [tmp_path / "job"], *rules, status=2)


def test_a_gpu_that_ran_kernels_but_has_no_peak_is_refused(runs, tmp_path):
    path = runs()[0]
    path.write_text(path.read_text().replace('"device": 0', '"device": 1', 1))
    rules = rules_with(tmp_path, "[budgets]\npeak_memory = 1GiB\n")
    assert "some of its GPUs" in judge([], [path], *rules, status=2)


def loop(path, operator, between):
    trace = Timeline()
    for step in range(3):
        start = step * (operator + between + 100)
        trace.step(step, start, start + operator + between + 100)
        trace.operator("aten::mm", start, start + operator)
        trace.range("Optimizer.step#SGD.step", start + operator + between, start + operator + between + 100)
    return [trace.write(path)] * 3


def test_time_in_no_operator_or_phase_has_a_row(tmp_path):
    changes = judge(loop(tmp_path / "a.json", 900, 50), loop(tmp_path / "b.json", 900, 450), status=1)[
        "changes"
    ]
    found = row(changes, metric="host_code_ns")
    assert (found["baseline"], found["candidate"], found["fails"]) == (50_000, 450_000, True)
    assert not rows(changes, table="operators", verdict="slower")


def test_that_row_does_not_fail_a_loop_that_only_waits_longer_for_its_next_turn(tmp_path):
    changes = judge(loop(tmp_path / "a.json", 900, 50), loop(tmp_path / "b.json", 500, 450), status=0)[
        "changes"
    ]
    assert row(changes, metric="host_code_ns")["verdict"] == "slower"

"""`diff` and `gate` compare serving steps of the same kind and size."""

import json

import pytest
from harness import kernspan, row
from serving.engine_run import EngineRun, vllm_label
from timeline import US

MOSTLY_SMALL = [([100], 60), ([100] * 32, 15), ([100], 15)]
MOSTLY_LARGE = [([100], 15), ([100] * 32, 90), ([5000], 3)]


@pytest.fixture
def runs(tmp_path):
    made = []

    def make(mix, count=3, **options):
        for _ in range(count):
            run = EngineRun(**{"per_token": 100} | options)
            for prompts, steps in mix:
                run.serve(prompts, steps)
            made.append(run.write(tmp_path / f"{len(made)}.json"))
        return made[-count:]

    return make


def gate(baseline, candidate, *flags, status):
    sides = [*(["--baseline", *baseline] if baseline else []), "--candidate", *candidate]
    done = kernspan("gate", *sides, "--format", "json", *flags, status=status)
    return done.stderr if status == 2 else json.loads(done.stdout)["tables"]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("summarized", [False, True])
def test_another_mix_of_requests_is_no_regression(runs, count, summarized):
    sides = [runs(MOSTLY_SMALL, count), runs(MOSTLY_LARGE, count)]
    if summarized:
        for trace in sides[0]:
            kernspan("summarize", trace, "-o", trace.with_suffix(".summary"))
        sides[0] = [trace.with_suffix(".summary") for trace in sides[0]]
    tables = gate(*sides, status=0)
    step = row(tables["changes"], table="steps", metric="wall_ns")
    assert step["candidate"] == pytest.approx(step["baseline"], rel=0.005)
    assert any("different mixes of requests" in each["note"] for each in tables["notes"])


@pytest.mark.parametrize("mix", [MOSTLY_SMALL, MOSTLY_LARGE], ids=["same_mix", "other_mix"])
def test_slower_decodes_fail_under_any_mix(runs, mix):
    tables = gate(runs(MOSTLY_SMALL), runs(mix, base=2600), status=1)
    decode = row(tables["changes"], table="serving", name="decode")
    assert decode["fails"]
    assert decode["candidate"] - decode["baseline"] == pytest.approx(600 * US, rel=0.01)
    assert tables["explanation"][0]["category"] == "gemm"


def test_a_lighter_mix_does_not_hide_a_regression(runs):
    gate(runs(MOSTLY_LARGE), runs(MOSTLY_SMALL, base=2600), status=1)


def test_runs_with_no_size_in_common_are_refused(runs):
    assert "same kind and size" in gate(runs([([10], 20)]), runs([([100] * 32, 20)]), status=2)


def test_runs_with_little_in_common_are_refused(runs):
    sides = runs([([10], 3), ([10] * 8, 200)]), runs([([10], 3), ([10] * 7, 200)], base=20_000)
    assert "only 1% of the candidate's time" in gate(*sides, status=2)


def test_a_decode_that_computes_more_tokens_for_the_same_requests_is_slower(runs):
    def label_with(tokens):
        def label(prompts, decodes):
            own = f"decode_requests={decodes} decode_tokens={decodes * tokens} pairs={100 * decodes * tokens}"
            return vllm_label(prompts, decodes) if prompts else f"serving step: {own}"

        return label

    mix = [([10], 50)]
    gate(runs(mix, label=label_with(1)), runs(mix, label=label_with(300), base=6000), status=1)


@pytest.mark.parametrize(
    ("budget", "status"),
    [
        ('decode_latency = "2.4 ms"', 0),
        ('decode_latency = "2.2 ms"', 1),
        ('decode_latency_p99 = "5.5 ms"', 0),
        ('decode_latency_p99 = "5.2 ms"', 1),
        ('time_to_first_token = "1 s"', 2),
    ],
)
def test_a_budget_limits_the_decode_latency(runs, tmp_path, budget, status):
    """Only generate() has a time to the first token, so an engine's cannot be checked."""
    rules = tmp_path / "rules.toml"
    rules.write_text(f"[budgets]\n{budget}\n")
    gate([], runs(MOSTLY_SMALL, 1), "--rules", rules, status=status)

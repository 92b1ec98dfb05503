"""Records Hugging Face's generate(), on the CPU and on the simulated device."""

import itertools
import statistics

import pytest
from harness import report, row, rows
from pytorch.running import PROGRAMS, printed, run_python
from simulated.device import SIMULATE
from why.test_planted import with_retries

# As in generation.py.
CALLS, NEW_TOKENS, PAUSE_S = [(1, 32), (1, 32), (1, 32), (4, 32), (1, 200), (1, 32)], 20, 0.2
SLEEP_NS = 5e6
STEPS = [
    step
    for requests, tokens in CALLS
    for step in [
        ("prefill", requests, requests * tokens),
        *[("decode", requests, requests)] * (NEW_TOKENS - 1),
    ]
]
# Eager decoding does launch many small kernels, and the other tests may take the cores.
TRUE_FINDINGS = {"cpu": {"cpu_contention"}, "cuda": {"cpu_contention", "launch_bound", "unfused"}}


def batches(tables):
    return [(step["kind"], step["requests"], step["tokens"]) for step in tables["steps"]]


@pytest.mark.usefixtures("usual_gc")
@pytest.mark.parametrize(
    ("model", "device", "options"),
    [*itertools.product(["distilgpt2", "llama"], ["cpu", "cuda"], [()]), ("llama", "cuda", ("--light",))],
)
@pytest.mark.one_in(3)
def test_the_steps_and_latencies_are_the_scripts_own(tmp_path, model, device, options):
    def check(folder):
        before = [SIMULATE] if device == "cuda" else []
        run = run_python(folder, "generation.py", model, device, before=before, options=options)
        tables = report(run.trace)
        assert batches(tables) == STEPS
        for kind, column in ("prefill", "first_token_ns"), ("decode", "per_token_ns"):
            timed_ns = statistics.median(call[column] for call in printed(run))
            assert row(tables["serving"], kind=kind)[column] == pytest.approx(timed_ns, rel=0.05)
        assert tables["run"][0]["waiting_for_requests_ns"] > (len(CALLS) - 1) * PAUSE_S * 1e9
        assert {finding["kind"] for finding in tables["findings"]} <= TRUE_FINDINGS[device]
        for finding in rows(tables["findings"], kind="launch_bound"):
            assert 'cache_implementation="static"' in finding["advice"]

    with_retries(check, tmp_path, attempts=3)


@pytest.mark.usefixtures("usual_gc")
@pytest.mark.parametrize(
    ("waste", "kind"), [("sleep", "host_code"), ("copy", "tiny_copies"), ("sleep threads", "host_code")]
)
@pytest.mark.one_in(3)
def test_a_wasteful_logits_processor_is_found_at_its_line(tmp_path, waste, kind):
    def check(folder):
        run = run_python(folder, "generation.py", "llama", "cuda", *waste.split(), before=[SIMULATE])
        tables = report(run.trace)
        found = row(tables["findings"], kind=kind)
        assert kind != "host_code" or found["saving_ns"] > 0.6 * SLEEP_NS * len(tables["steps"])
        line = int(found["source"].rpartition("generation.py:")[2])
        text = (PROGRAMS / "generation.py").read_text().splitlines()[line - 1]
        assert {"host_code": "time.sleep(0.005)", "tiny_copies": "torch.tensor([token])"}[kind] in text

    with_retries(check, tmp_path, attempts=3)


def test_each_way_to_decode_has_its_own_batches(tmp_path):
    steps = batches(report(run_python(tmp_path, "generation.py", "ways").trace, views="steps"))
    expected = {
        "sampling": [(2, 10), (2, 2), (2, 2)],
        "four beams": [(4, 24), (4, 4), (4, 4)],
        "a static cache": [(1, 7), (1, 1), (1, 1)],
        "no cache": [(1, 8), (1, 1), (1, 1)],
        "an encoder": [(3, 30), (3, 3), (3, 3)],
        "another thread": [(1, 10), (1, 1), (1, 1)],
    }
    for way, sizes in expected.items():
        kinds = "prefill", "decode", "decode"
        assert steps[:3] == [(kind, *size) for kind, size in zip(kinds, sizes, strict=True)], way
        del steps[:3]
    # The assistant's passes are not steps. It is the model itself, so a step gains several tokens.
    assert [kind for kind, _, _ in steps] == ["prefill"] + ["decode"] * (len(steps) - 1)
    assert len(steps) <= 6


def test_a_warning_about_an_argument_keeps_its_line(tmp_path):
    plain, recorded = (
        run_python(tmp_path, "generation.py", "warning", recorded=each) for each in (False, True)
    )
    assert "generation.py" in plain.stdout
    assert recorded.stdout == plain.stdout
    assert len(report(recorded.trace, views="steps")["steps"]) == 3


def test_an_optimizer_that_never_runs_changes_no_step(tmp_path):
    tables = report(run_python(tmp_path, "generation.py", "optimizer").trace)
    assert batches(tables) == [("prefill", 1, 5), ("decode", 1, 1), ("decode", 1, 1)]


def test_a_fetch_from_a_loader_is_neither_a_wait_for_requests_nor_a_part_of_a_step(tmp_path):
    tables = report(run_python(tmp_path, "generation.py", "loader").trace)
    assert row(tables["model"], phase="dataloader")["cpu_ns"] > 3 * PAUSE_S * 1e9
    assert tables["run"][0]["waiting_for_requests_ns"] < PAUSE_S * 1e9
    assert row(tables["serving"], kind="decode")["p99_ns"] < PAUSE_S * 1e9


def test_the_time_of_concurrent_calls_counts_once_in_the_throughput(tmp_path):
    run = run_python(tmp_path, "generation.py", "concurrent")
    serving = report(run.trace, views="serving")["serving"]
    assert row(serving, kind="decode")["tokens"] == 3 * 99
    time_ns = sum(1e9 * kind["tokens"] / kind["tokens_per_s"] for kind in serving)
    assert time_ns == pytest.approx(printed(run)[0]["time_ns"], rel=0.1)

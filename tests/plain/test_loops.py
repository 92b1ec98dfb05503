"""Steps from the launches that repeat, in generated programs and in real traces without their marks."""

import gzip
import json
import random
import statistics

import pytest
from harness import SHARED, kernspan, needs_shared, report, row, rows
from timeline import US, Timeline


def trace_of(path, calls):
    """Each call takes 10 us. "fetch" is a "read" that does not wait. Any unknown word is a kernel."""
    timeline = Timeline()
    for index, call in enumerate(calls):
        start = 10 * index
        if call in ("wait", "malloc"):
            timeline.call("cudaDeviceSynchronize" if call == "wait" else "cudaMalloc", start, start + 8)
        elif call in ("read", "fetch", "upload"):
            timeline.call("cudaMemcpyAsync" if call == "fetch" else "cudaMemcpy", start, start + 8)
            direction = "HtoD (Pinned -> Device)" if call == "upload" else "DtoH (Device -> Pinned)"
            timeline.device("gpu_memcpy", f"Memcpy {direction}", start + 2, start + 7, bytes=8)
        else:
            timeline.kernel(call, start, start + 2, start + 9)
    return timeline.write(path)


def calls_per_step(tmp_path, calls):
    return [
        round(step["wall_ns"] / (10 * US))
        for step in report(trace_of(tmp_path / "t.json", calls), views="steps")["steps"]
    ]


def random_program(chance):
    """Returns the set-up, the iterations and the teardown."""
    kernels = [f"kernel_{number}" for number in range(chance.randint(2, 9))]
    set_up = ["malloc"] * chance.randint(1, 5) + ["upload", "init", "wait"]
    for kernel in chance.sample(kernels, chance.randint(0, len(kernels) // 2)):
        set_up += [kernel] * chance.randint(1, 3) + ["wait"]
    inner = chance.choice([[], ["spmv", "dot"], ["spmv", "dot", "read"], ["smooth", "wait"]])
    least, spread, place = chance.randint(2, 12), chance.choice([0, 0, 3]), chance.randint(1, len(kernels))
    start, end = chance.choice([[], ["upload"]]), chance.choice([["wait"], ["read"]])
    every, noise = chance.choice([0, 5, 10]), chance.choice([0, 0.1])
    iterations = []
    for number in range(1, chance.randint(20, 60)):
        calls = start + kernels[:place] + inner * (least + chance.randint(0, spread)) + kernels[place:]
        if chance.random() < noise:
            calls.insert(chance.randint(len(start) + 1, len(calls)), "noise")
        iterations.append(calls + end + (["norm", "read"] if every and number % every == 0 else []))
    return set_up + ["malloc"], iterations, ["checksum", "read"]


@pytest.mark.parametrize("seeds", [range(first, first + 40) for first in (0, 40, 80)], ids=str)
def test_warm_up_noise_and_inner_loops_leave_the_steps_as_they_are(tmp_path, seeds):
    for seed in seeds:
        set_up, iterations, teardown = random_program(random.Random(seed))
        found = calls_per_step(tmp_path, set_up + [call for calls in iterations for call in calls] + teardown)
        assert found[:-1] == [len(calls) for calls in iterations[:-1]], f"seed {seed}"


LAYER = ["layer_norm_kernel", "sgemm_128x64", "softmax_kernel", "sgemm_64x64"]
PASS = ["embed", *LAYER * 24, "head"]
SHAPES = {
    "one kernel back to back": (["init"] + ["work"] * 200 + ["wait"], 0),
    "the layers of one pass": ([*PASS, "read"], 0),
    "layers with plain names": (["embed"] + ["a", "b"] * 24 + ["head", "wait"], 0),
    "layers that each wait": (["embed"] + [*LAYER, "wait"] * 24 + ["head", "read"], 0),
    "no repetition": ([call for n in range(50) for call in (f"kernel_{n}", "wait")], 0),
    "launches in no order": ([f"kernel_{n}" for n in random.Random(1).choices(range(40), k=20_000)], 0),
    "passes": ([*PASS, "read"] * 6, 6),
    "one kernel and a wait": (["work", "wait"] * 7, 7),
    "a solver that never waits": (["init"] + ["a", "b"] * 500 + ["sum", "read"], 500),
    "a solver that only waits in its check": ((["a", "b"] * 10 + ["norm", "read"]) * 8, 80),
    "a solver that only waits to save its state": (["upload"] + (["a", "b"] * 20 + ["read"]) * 10, 200),
    "a solver that first saves its state after one iteration": (
        ["upload", "a", "b"] + (["read"] + ["a", "b"] * 20) * 10 + ["wait"],
        201,
    ),
    "stages, and then a download": ((["a", "b"] * 4 + ["read"]) * 30, 30),
    "a check before the first iteration": ((["norm", "read"] + ["a", "wait"] * 10) * 8, 80),
    "epochs": ((["shuffle"] + ["a", "b", "wait"] * 120) * 3, 360),
    "a loop over streams, and one wait": ((["a", "b"] * 4 + ["wait"]) * 20, 20),
    "validation with the same forward pass": (
        (
            (["upload", *PASS, "read", "gemm_backward", "adamw_kernel", "wait"]) * 10
            + ["upload", *PASS, "read"] * 15
        )
        * 3,
        30,
    ),
    "validation and sampling that outweigh the training": (
        (
            ["upload", *PASS, "loss", "read"] * 5
            + ["upload", *PASS, "read"] * 40
            + ["upload", *PASS, "loss", "read", "gemm_backward", "adamw_kernel", "wait"] * 10
        )
        * 2,
        20,
    ),
    "stages, and then a norm": ((["a", "b"] * 4 + ["update", "norm", "read"]) * 30, 30),
    "a time step's length, and then stages": ((["speed", "read"] + ["a", "b"] * 3) * 30, 30),
    "the levels of a multigrid cycle": (
        (["smooth", "residual", "restrict"] * 10 + ["prolong", "smooth"] * 10 + ["norm", "read"]) * 20,
        20,
    ),
    "chunks in a pipeline": ((["a", "fetch"] * 4 + ["wait"]) * 20, 20),
    "two inner loops": ((["a", "b", "wait"] * 5 + ["c", "d", "wait"] * 3) * 12, 12),
    "a trial run before more set-up": (["work", "wait", "malloc", "upload"] + ["work", "wait"] * 10, 10),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_number_of_steps(tmp_path, shape):
    calls, steps = SHAPES[shape]
    assert len(calls_per_step(tmp_path, calls)) == steps


def test_any_mixture_of_calls_gives_steps_in_order(tmp_path):
    words = ["a", "b", "c", "wait", "read", "upload", "malloc"]
    for seed in range(60):
        chance = random.Random(seed)
        inner, rest, edge = (chance.choices(words, k=chance.randint(1, 4)) for _ in range(3))
        calls = edge + (inner * chance.randint(1, 5) + rest) * chance.randint(2, 6)
        lengths = calls_per_step(tmp_path, calls[: len(calls) - chance.randint(0, 3)] + edge[seed % 4 :])
        assert all(length > 0 for length in lengths), f"seed {seed}"
        assert sum(lengths) <= len(calls + edge), f"seed {seed}"


def test_a_budget_still_covers_the_whole_run(tmp_path):
    trace = trace_of(tmp_path / "t.json", ["work", "wait"] * 10)
    for limit, status in ((9, 1), (10, 0)):
        (tmp_path / "rules").write_text(f"[budgets]\nlaunches = {limit}\n")
        kernspan("gate", "--candidate", trace, "--rules", tmp_path / "rules", status=status)


def test_a_gate_compares_whole_runs_if_their_loops_differ(tmp_path):
    short, long = (trace_of(tmp_path / f"{count}.json", ["work", "wait"] * count) for count in (30, 40))
    said = kernspan("gate", "--baseline", short, "--candidate", long, status=1).stdout
    assert "different numbers of iterations" in " ".join(said.split())


def test_a_gate_covers_the_set_up_unless_it_is_told_to_use_the_steps(tmp_path):
    loop = ["work", "wait"] * 30
    baseline = trace_of(tmp_path / "a.json", ["init", *loop])
    candidate = trace_of(tmp_path / "b.json", ["init"] * 20 + loop)
    sides = "--baseline", baseline, "--candidate", candidate
    assert "init" in kernspan("gate", *sides, status=1).stdout
    (tmp_path / "rules").write_text("[gate]\nuse_inferred_steps = true\n")
    kernspan("gate", *sides, "--rules", tmp_path / "rules")
    assert "Whole runs" not in kernspan("diff", baseline, candidate).stdout


def test_polls_with_sleeps_between_them_are_a_wait(tmp_path):
    timeline = Timeline()
    for start in range(0, 20 * 2200, 2200):
        timeline.kernel("work", start, start + 5, start + 2000)
        for poll in (10, 1060, 2110):
            timeline.call("cudaStreamQuery", start + poll, start + poll + 2)
    assert len(report(timeline.write(tmp_path / "t.json"), views="steps")["steps"]) == 20


@pytest.mark.parametrize(("teardown_us", "has_note"), [(40_000, False), (500_000, True)])
def test_a_note_says_when_the_steps_miss_most_of_the_run(tmp_path, teardown_us, has_note):
    timeline = Timeline()
    for start in range(0, 100_000, 2000):
        timeline.kernel("work", start, start + 5, start + 1990)
        timeline.call("cudaDeviceSynchronize", start + 2, start + 1995)
    end = 100_000 + teardown_us
    timeline.operator("write_output", 100_000, end)
    timeline.kernel("checksum", end, end + 5, end + 10)
    trace = timeline.write(tmp_path / "t.json")
    tables = report(trace, views="steps,notes,findings")
    assert (len(tables["steps"]), tables["findings"]) == (50, [])
    assert ("--no-inferred-steps" in str(tables["notes"])) == has_note
    kernspan("summarize", trace, "--no-inferred-steps", "-o", tmp_path / "summary")
    for whole in (report(trace, "--no-inferred-steps"), report(tmp_path / "summary")):
        assert whole["steps"] == []
        assert "write_output" in row(whole["findings"], kind="host_code")["evidence"]


def test_a_path_that_crosses_to_a_late_thread_keeps_its_launches(tmp_path):
    timeline = Timeline()
    for number in range(200):
        timeline.kernel(
            f"kernel_{number}", 20 * number, 20 * number + 5, 20 * number + 7, thread=1 + number // 100
        )
    findings = report(timeline.write(tmp_path / "t.json"), views="findings")["findings"]
    assert [finding["kind"] for finding in findings] == ["launch_bound"]


def test_a_late_thread_is_not_blamed_in_a_run_without_steps(tmp_path):
    timeline = Timeline()
    for number in range(5):
        start = 10_000 * number
        timeline.kernel(f"kernel_{number}", start, start + 5, start + 9_000)
        timeline.call("cudaDeviceSynchronize", start + 2, start + 9_005)
        timeline.operator("prepare", start + 9_010, start + 9_990)
    timeline.kernel("last", 50_000, 50_005, 51_000, thread=2)
    tables = report(timeline.write(tmp_path / "t.json"), views="critical_path,idle_blame,steps")
    assert tables["steps"] == []
    assert (
        sum(part["path_ns"] for part in rows(tables["critical_path"], part="computation"))
        == (5 * 8_995 + 995) * US
    )
    assert row(tables["critical_path"], name="prepare")["path_ns"] == 5 * 980 * US
    # The four earlier gaps are those of the waits before them.
    assert row(tables["idle_blame"], name="prepare")["idle_ns"] == 980 * US


def without_marks(name, folder):
    document = json.loads(gzip.decompress((SHARED / "traces" / f"{name}.json.gz").read_bytes()))
    document["traceEvents"] = [
        event
        for event in document["traceEvents"]
        if "annotation" not in event.get("cat", "")
        and not event.get("name", "").startswith(("ProfilerStep", "Optimizer"))
    ]
    (folder / "bare.json").write_text(json.dumps(document))
    return folder / "bare.json"


@needs_shared
@pytest.mark.parametrize("name", ["ddp-a100", "memory-v100", "epoch-fractions-v100"])
def test_a_real_loop_has_its_true_period(tmp_path, name):
    marked = report(SHARED / f"traces/pytorch/{name}.json.gz", views="steps")["steps"]
    found = report(without_marks(f"pytorch/{name}", tmp_path), views="steps")["steps"]
    assert [step["kernels"] for step in found] == [step["kernels"] for step in marked]
    periods = [statistics.median(step["wall_ns"] for step in steps) for steps in (found, marked)]
    assert periods[0] == pytest.approx(periods[1], rel=0.02)


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "busy/qwen-h100",
        "busy/timesformer-h100",
        "pytorch/bert-h100",
        "field/gpu-only-mi210",
        "serving/sglang-prefill",
        "serving/vllm-mixed",
    ],
)
def test_a_real_trace_of_one_step_has_no_loop(tmp_path, name):
    assert report(without_marks(name, tmp_path), views="steps")["steps"] == []


@needs_shared
def test_real_layers_that_wait_and_copy_are_no_steps():
    assert report(SHARED / "traces/nsys/two-gpus-before.sqlite", views="steps")["steps"] == []

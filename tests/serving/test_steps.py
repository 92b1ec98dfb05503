"""The steps of a serving engine, from the labels in another profiler's trace."""

import pytest
from harness import kernspan, report, row, rows
from nsys_export import call, export, nvtx, work
from serving.engine_run import SCHEDULING, EngineRun
from timeline import US

DETAILED = "execute_102_context_1(sq100sk100sqsq10000sqsk10000)_generation_2(sq2sk80sqsq2sqsk80)"
LABELS = {
    "execute_context_1(100)_generation_2(2)": ("mixed", 3, 102),
    "execute_context_0(0)_generation_7(7)": ("decode", 7, 7),
    "execute_context_2(300)_generation_0(0)": ("prefill", 2, 300),
    DETAILED: ("mixed", 3, 102),
    "step[DECODE bs=32]": ("decode", 32, 32),
    "step[EXTEND bs=15 toks=15360]": ("prefill", 15, 15360),
    "step[MIXED bs=3]": ("mixed", 3, None),
    "step[TARGET_VERIFY bs=4]": ("decode", 4, None),
    "[Executor] _forward_step 7: 1 ctx reqs, 100 ctx tokens, 2 gen reqs": ("mixed", 3, 102),
    "[Executor] _forward_step 8: 0 ctx reqs, 5 gen reqs": ("decode", 5, 5),
    "[Executor] _forward_step 9: 2 ctx reqs, 0 gen reqs": ("prefill", 2, None),
    "serving step: prefill_requests=1 prefill_tokens=9 decode_requests=2": ("mixed", 3, 11),
}
NOT_LABELS = [
    "execute_context_0(0)_generation_0(0)",
    "execute_model",
    "execute_context_1(100",
    f"execute_context_1({'9' * 30})_generation_2(2)",
    "step[IDLE bs=0]",
    "step[DECODE bs=-1]",
    "[Executor] _forward_step",
]


def batches(tables):
    return [(step["kind"], step["requests"], step["tokens"]) for step in tables["steps"]]


def labelled(names):
    remaining = iter(names)
    run = EngineRun(label=lambda *_: next(remaining))
    for _ in names:
        run.batch(decodes=1)
    return run


def test_each_engines_labels_give_the_kind_requests_and_tokens(tmp_path):
    assert batches(report(labelled(LABELS).write(tmp_path / "trace.json"))) == list(LABELS.values())


def test_names_that_only_look_like_labels_are_no_steps(tmp_path):
    assert report(labelled(NOT_LABELS).write(tmp_path / "trace.json"))["serving"] == []


def test_the_labels_are_read_from_nsight_systems_too(tmp_path):
    """TensorRT-LLM's ranges are in a domain of its own."""
    starts = [1000 * (i + 1) for i in range(len(LABELS))]
    ranges = [nvtx(10, 0, None, "TensorRT-LLM", kind=75, domain=1)]
    ranges += [
        nvtx(10, at, at + 50, name, domain=int("Executor" in name))
        for at, name in zip(starts, LABELS, strict=True)
    ]
    kernels = [work(10, at + 20, at + 900, at, demangledName=2) for at in starts]
    calls = [call(10, at + 10, at) for at in starts]
    trace = export(tmp_path / "run.sqlite", NVTX_EVENTS=ranges, RUNTIME=calls, KERNEL=kernels)
    assert batches(report(trace)) == list(LABELS.values())


def test_an_export_keeps_the_steps(tmp_path):
    kernspan(
        "export", labelled(LABELS).write(tmp_path / "trace.json"), "--to", "chrome", "-o", tmp_path / "out"
    )
    assert batches(report(tmp_path / "out")) == list(LABELS.values())


def test_labels_that_nest_are_one_step(tmp_path):
    run = EngineRun()

    def forward():
        with run.range(DETAILED):
            run.launch_each(102)

    for _ in range(3):
        run.batch([100], 2, forward)
    assert batches(report(run.write(tmp_path / "trace.json"))) == [("mixed", 3, 102)] * 3


@pytest.fixture
def two_bursts(tmp_path):
    run = EngineRun().serve([100, 300], 10)
    run.now += 500_000
    return run.serve([50] * 8, 30).write(tmp_path / "trace.json")


def test_each_kind_and_size_has_its_latency_and_rate(two_bursts):
    tables = report(two_bursts)
    decode, prefill = row(tables["serving"], kind="decode"), row(tables["serving"], kind="prefill")
    assert (decode["steps"], decode["tokens"], prefill["steps"], prefill["tokens"]) == (40, 260, 2, 800)
    # The graph, its launch, and the host's time until the next step.
    small, large = (2000 + 10 * size + 60 + 12 + SCHEDULING for size in (2, 8))
    sizes = rows(tables["batch_sizes"], kind="decode")
    assert [(size["to_size"], size["steps"], size["median_ns"]) for size in sizes] == [
        (2, 10, small * US),
        (8, 30, large * US),
    ]
    assert decode["median_ns"] == decode["p99_ns"] == large * US
    assert decode["tokens_per_s"] == pytest.approx(260e6 / (10 * small + 30 * large), rel=0.01)
    assert decode["idle_between_ns"] == pytest.approx(SCHEDULING * US, abs=2 * US)
    assert (decode["in_graphs"], prefill["in_graphs"]) == (1, 0)


def test_waiting_for_requests_is_in_no_step_and_is_no_fault(two_bursts):
    tables = report(two_bursts)
    assert tables["run"][0]["waiting_for_requests_ns"] == pytest.approx(500_000 * US, rel=0.001)
    assert max(step["wall_ns"] for step in tables["steps"]) < 10_000 * US
    assert tables["findings"] == []


def test_a_summary_has_the_same_serving_tables(two_bursts, tmp_path):
    kernspan("summarize", two_bursts, "-o", tmp_path / "summary")
    views = "serving,batch_sizes,steps"
    assert report(tmp_path / "summary", views=views) == report(two_bursts, views=views)


def test_ranks_that_compute_the_same_tokens_do_not_add_up(tmp_path):
    for rank in range(2):
        EngineRun(rank=rank).serve([100, 300], 10).write(tmp_path / f"{rank}.json")
    both, one = (row(report(path)["serving"], kind="decode") for path in (tmp_path, tmp_path / "0.json"))
    assert both == one
    assert both["tokens"] == 20


def test_a_step_does_not_count_the_work_from_before_the_trace(tmp_path):
    run = EngineRun()
    run.gpu_free = 400_000
    run.batch(decodes=4)
    tables = report(run.write(tmp_path / "trace.json"))
    assert row(tables["serving"], kind="decode")["median_ns"] < 2500 * US
    assert any("from before the trace" in each["note"] for each in tables["notes"])


def test_marked_steps_around_several_batches_stay_and_a_note_names_the_labels(tmp_path):
    run = EngineRun()
    for _ in range(3):
        with run.step():
            run.serve([10], 4)
    trace = run.write(tmp_path / "trace.json")
    tables = report(trace)
    assert (len(tables["steps"]), tables["serving"]) == (3, [])
    (note,) = (each["note"] for each in tables["notes"] if "--step-at" in each["note"])
    assert row(report(trace, "--step-at", note.split("'")[-2])["serving"], kind="decode")["steps"] == 12

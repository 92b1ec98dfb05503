"""A gate judges a step by its position and a call by what it does, whatever their names look like."""

import json

import pytest
from harness import kernspan, report, row, rows
from timeline import US, Timeline


def trace_with_step_numbers(path, numbers, warmup_kernel=100):
    """Steps of 1 ms, each with a collective and a kernel of 100 us. Only the first step may differ."""
    trace = Timeline()
    for position, number in enumerate(numbers):
        start = 1000 * (position + 1)
        trace.step(number, start, start + 1000)
        length, peak = (warmup_kernel, 10 * warmup_kernel) if position == 0 else (100, 1000)
        trace.kernel("gemm", start + 10, start + 20, start + 20 + length)
        trace.kernel("ncclDevKernel_AllReduce", start + 12, start + 930, start + 950 + position)
        trace.memory(start + 1, 4096, peak, peak, 4000)
        trace.memory(start + 2, 4096, -peak, 0, 4000)
    return trace.write(path)


@pytest.mark.parametrize("warmup", [1, 2, 4])
@pytest.mark.parametrize("summarized", [False, True])
def test_steps_whose_numbers_repeat_gate_like_steps_numbered_in_order(tmp_path, gate, warmup, summarized):
    def changes(name, numbers):
        sides = [
            trace_with_step_numbers(tmp_path / f"{name}{length}.json", numbers, length)
            for length in (100, 900)
        ]
        for side in sides if summarized else []:
            kernspan("summarize", side, "-o", side.with_suffix(".summary"))
        before, after = [side.with_suffix(".summary") if summarized else side for side in sides]
        return gate([before], [after], "--warmup", warmup, status=0)

    repeated = changes("repeated", [0, 1, 2, 0, 1, 2])
    assert repeated == changes("ordered", range(6))
    assert row(repeated, metric="computation_ns")["candidate"] == 100 * US
    assert row(repeated, metric="peak_allocated_bytes")["candidate"] == 1000


def test_by_step_has_a_row_for_each_step_when_numbers_repeat(tmp_path):
    trace = trace_with_step_numbers(tmp_path / "run.json", [0, 1, 2, 0, 1, 2], 900)
    found = report(trace, "--by", "step", views="communication")["communication"]
    assert [(each["step"], each["device_ns"]) for each in found] == [(i % 3, (20 + i) * US) for i in range(6)]


def trace_with_call(path, name, length):
    trace = Timeline()
    for step in range(5):
        start = 100_000 * (step + 1)
        trace.step(step, start, start + 100_000)
        trace.range("update", start + 5, start + 2000)
        trace.call(name, start + 10, start + 10 + length)
        trace.kernel("gemm", start + 3000, start + 3010, start + 90_000)
    return trace.write(path)


@pytest.mark.parametrize(
    ("name", "waits"),
    [
        ("cudaGraphExecMemcpyNodeSetParams", False),
        ("cudaGraphAddMemFreeNode", False),
        ("cuGraphMemcpyNodeGetParams", False),
        ("hipGraphAddMemcpyNode", False),
        ("cudaMemcpy", True),
        ("cuMemFree", True),
        ("cudaStreamSynchronize", True),
    ],
)
def test_a_slower_call_fails_unless_it_waits_for_the_device(tmp_path, gate, name, waits):
    before, after = [trace_with_call(tmp_path / f"{length}.json", name, length) for length in (100, 1000)]
    changes = gate([before] * 3, [after] * 3, status=0 if waits else 1)
    call = row(changes, table="api", name=name, metric="total_ns")
    assert (call["verdict"], call["fails"]) == ("slower", not waits)
    assert row(changes, name="update", metric="work_cpu_ns")["candidate"] == (995 if waits else 1995) * US


def mixed_operator_trace(path, gemm, all_reduce):
    """One operator launches both a kernel that computes and one that communicates."""
    trace = Timeline()
    for step in range(5):
        start = 100_000 * (step + 1)
        trace.step(step, start, start + 100_000)
        trace.operator("parallel_linear", start + 5, start + 50)
        trace.kernel(f"gemm_{gemm}", start + 10, start + 20, start + 20 + gemm)
        trace.kernel("ncclDevKernel_AllReduce", start + 12, start + 5000, start + 5000 + all_reduce)
        trace.kernel("large", start + 60, start + 10_000, start + 90_000)
    return trace.write(path)


def test_an_operator_that_also_communicates_is_judged_by_its_own_work(tmp_path, gate):
    baseline = [mixed_operator_trace(tmp_path / "baseline.json", 100, 200)] * 3
    waiting = gate(baseline, [mixed_operator_trace(tmp_path / "waits.json", 100, 900)] * 3, status=0)
    assert row(waiting, name="parallel_linear", metric="self_device_ns")["candidate"] == 1000 * US
    slower = gate(baseline, [mixed_operator_trace(tmp_path / "slower.json", 300, 200)] * 3, status=1)
    assert [(each["name"], each["metric"]) for each in rows(slower, table="operators", fails=True)] == [
        ("parallel_linear", "work_device_ns")
    ]


def test_a_metric_that_a_summary_does_not_have_is_left_out_and_not_treated_as_zero(runs, tmp_path):
    (trace,) = runs(calls=["cudaMalloc"])
    kernspan("summarize", trace, "-o", tmp_path / "new.summary")
    older = (tmp_path / "new.summary").read_text().replace(" api.calls", "")
    lines = [
        line.replace('"calls"', '"later"') if line[:5] == '"api"' else line for line in older.split("\n")
    ]
    (tmp_path / "old.summary").write_text("\n".join(lines))
    done = kernspan("gate", "--baseline", tmp_path / "old.summary", "--candidate", trace, "--format", "json")
    tables = json.loads(done.stdout)["tables"]
    assert {each["metric"] for each in rows(tables["changes"], table="api")} == {"total_ns"}
    assert any("calls of api is not compared" in each["note"] for each in tables["notes"])


@pytest.mark.parametrize("output_format", ["json", "text", "csv", "markdown"])
def test_by_rank_on_two_traces_of_one_rank_adds_them_up_and_says_so(runs, output_format):
    traces = runs(2, rank=0)
    shown = kernspan(
        "report", *traces, "--by", "rank", "--view", "notes,kernels", "--format", output_format
    ).stdout
    assert "Some ranks have several traces" in shown
    tables = report(*traces, "--by", "rank")
    assert [(each["rank"], each["note"][:10]) for each in tables["notes"]] == [(None, "Some ranks")]
    assert row(tables["kernels"], rank=0, name="relu")["calls"] == 10


def test_threads_that_run_the_same_step_at_once_share_its_row(tmp_path):
    trace = Timeline()
    for step in range(3):
        for gpu in (0, 1):
            start = 1000 * (step + 1) + gpu
            trace.range(f"ProfilerStep#{step}", start, start + 900, thread=1 + gpu)
            trace.kernel("gemm", start + 10, start + 20, start + 120, thread=1 + gpu, device=gpu)
    kernels = report(trace.write(tmp_path / "run.json"), "--by", "step", views="kernels")["kernels"]
    assert [(each["step"], each["calls"]) for each in kernels] == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize("communicating_steps", [([0], [0]), (range(5), []), ([], range(5))])
def test_a_collective_in_some_steps_or_runs_does_not_hide_an_operators_slowdown(
    tmp_path, gate, communicating_steps
):
    sides = []
    for gemm, steps in zip((100, 400), communicating_steps, strict=True):
        trace = Timeline()
        for step in range(5):
            start = 100_000 * (step + 1)
            trace.step(step, start, start + 100_000)
            trace.operator("parallel_linear", start + 5, start + 50)
            trace.kernel(f"gemm_{gemm}", start + 10, start + 20, start + 20 + gemm)
            if step in steps:
                trace.kernel("ncclDevKernel_AllReduce", start + 12, start + 5000, start + 5200)
        sides.append([trace.write(tmp_path / f"{gemm}.json")] * 3)
    failure = row(gate(*sides, status=1), table="operators", fails=True)
    assert (failure["baseline"], failure["candidate"]) == (100 * US, 400 * US)

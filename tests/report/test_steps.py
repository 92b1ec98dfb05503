"""Which work counts in which step and phase. All times are in microseconds."""

import pytest
from harness import kernspan, report, row, rows
from timeline import US, Timeline

BACKWARD = "autograd::engine::evaluate_function: MmBackward0"


def column(trace, tmp_path, name, *flags):
    return [each[name] // US for each in report(trace.write(tmp_path / "run.json"), *flags)["steps"]]


def iteration(trace, start, optimizers=("SGD",), forward="aten::mm"):
    trace.operator(forward, start, start + 50)
    trace.kernel("gemm", start + 10, start + 20, start + 120)
    trace.operator(BACKWARD, start + 200, start + 300, thread=2)
    for index, name in enumerate(optimizers):
        trace.range(f"Optimizer.step#{name}.step", start + 400 + 100 * index, start + 450 + 100 * index)


def test_a_read_after_the_optimizer_is_other_work_of_its_step(tmp_path):
    trace = Timeline()
    for start in (0, 1000, 2000):
        iteration(trace, start)
        trace.operator("aten::item", start + 500, start + 900)
        trace.call("cudaMemcpyAsync", start + 510, start + 520)
        trace.device("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", start + 600, start + 607)
    trace.operator("aten::clone", 3000, 3050)
    trace.kernel("checkpoint", 3010, 3020, 9000)
    assert column(trace, tmp_path, "wall_ns") == [1000, 1000, 900]
    assert column(trace, tmp_path, "device_ns") == [107] * 3
    assert column(trace, tmp_path, "device_ns", "--steps", "1:1") == [107]
    assert row(report(tmp_path / "run.json")["model"], phase="other")["device_ns"] == 21 * US


def test_a_metric_is_not_taken_for_the_next_forward_pass(tmp_path):
    trace = Timeline()
    for start in (0, 1000):
        iteration(trace, start)
        trace.operator("aten::argmax", start + 500, start + 510)
        trace.operator("aten::item", start + 600, start + 900)
    assert column(trace, tmp_path, "wall_ns") == [1000, 900]


@pytest.mark.parametrize(
    ("turns", "walls"),
    [
        ([["SGD"], ["Adam"]] * 2, [2000, 1450]),
        ([["SGD", "Adam"]] * 3, [1000, 1000, 550]),
        ([["SGD", "SGD"]] * 3, [1000, 1000, 550]),
        ([[], ["SGD"]] * 2 + [[]], [2000, 1450]),
        ([["SGD"]], [450]),
        ([[]] * 3, []),
    ],
)
def test_optimizers_that_share_a_step(tmp_path, turns, walls):
    trace = Timeline()
    for index, optimizers in enumerate(turns):
        iteration(trace, 1000 * index, optimizers)
    assert column(trace, tmp_path, "wall_ns") == walls


def test_an_update_that_the_scaler_skips_ends_a_step(tmp_path):
    trace = Timeline()
    for index, optimizers in enumerate([[], ["SGD"], [], ["SGD"]]):
        iteration(trace, 1000 * index, optimizers)
        trace.operator("aten::_amp_update_scale_", 1000 * index + 500, 1000 * index + 510)
    assert column(trace, tmp_path, "device_ns") == [100] * 4


def test_an_optimizer_in_a_backward_hook_ends_no_step(tmp_path):
    trace = Timeline()
    iteration(trace, 0, [])
    trace.range("Optimizer.step#SGD.step", 210, 220, thread=2)
    assert column(trace, tmp_path, "wall_ns") == []


def test_marked_steps_come_before_the_optimizer(tmp_path):
    trace = Timeline()
    trace.step(7, 0, 2000)
    iteration(trace, 0)
    iteration(trace, 1000)
    assert column(trace, tmp_path, "wall_ns") == [2000]
    assert report(tmp_path / "run.json")["notes"] == []


def lagging_steps():
    """Step 0 makes the calls 51 and 61, and step 1 the calls 81 and 91. All kernels run in step 1."""
    trace = Timeline()
    trace.step(0, 0, 1000)
    trace.step(1, 1000, 2000)
    for last_id, launch, start in [(50, 10, 1100), (60, 500, 1200), (80, 1010, 1300), (90, 1500, 1600)]:
        trace.correlation = last_id
        trace.kernel("launched", launch, start, start + 10)
    return trace


@pytest.mark.parametrize(
    ("correlation", "stream", "start", "device"),
    [
        (47, 7, 1050, [20, 20]),
        (47, 8, 1050, [20, 20]),
        (55, 8, 1400, [25, 20]),
        (63, 8, 1400, [25, 20]),
        (79, 8, 1400, [20, 25]),
        (85, 8, 1400, [20, 25]),
        (99, 8, 1700, [20, 25]),
        (99, 8, 2500, [20, 20]),
        (99, 7, 1050, [20, 20]),
        (0, 7, 1050, [20, 20]),
        (0, 7, 1150, [25, 20]),
        (0, 8, 1150, [20, 25]),
    ],
)
def test_a_kernel_without_a_launch_counts_in_the_step_that_launched_it(
    tmp_path, correlation, stream, start, device
):
    trace = lagging_steps()
    trace.correlation = correlation
    trace.device("kernel", "unlaunched", start, start + 5, stream=stream)
    assert column(trace, tmp_path, "device_ns") == device


def test_work_of_others_does_not_lengthen_the_last_step(tmp_path):
    trace = lagging_steps()
    trace.kernel("after", 2100, 2200, 5000)
    trace.correlation = 40
    trace.device("kernel", "before", 1050, 4000, stream=8)
    assert column(trace, tmp_path, "wall_ns") == [1000, 1000]


def test_with_no_calls_a_kernel_counts_where_it_runs(tmp_path):
    trace = lagging_steps()
    trace.events = [event for event in trace.events if event["cat"] != "cuda_runtime"]
    assert column(trace, tmp_path, "device_ns") == [0, 40]


@pytest.mark.parametrize("marked", [True, False])
def test_a_pause_is_in_no_step_and_no_share(tmp_path, marked):
    for cycle, base in enumerate((0, 50_000)):
        trace = Timeline()
        for index, start in enumerate((base, base + 1000)):
            if marked:
                trace.step(4 * cycle + index, start, start + 450)
            iteration(trace, start)
            trace.kernel("update", start + 410, start + 420, start + 700)
        trace.write(tmp_path / f"node_100.{1700000000 + cycle}000000000.pt.trace.json")
    tables = report(tmp_path)
    assert [each["wall_ns"] // US for each in tables["steps"]] == [1000, 700, 1000, 700]
    assert row(tables["run"])["span_ns"] == 3400 * US
    assert row(tables["kernels"], name="gemm")["share"] == pytest.approx(400 / 3400)
    steps = report(tmp_path, "--step-at", "aten::mm")["steps"]
    assert [each["cpu_ns"] // US for each in steps[:3]] == [1000, 700, 1000]


def test_a_launch_between_two_operators_of_a_pass_belongs_to_it(tmp_path):
    trace = Timeline()
    trace.step(0, 0, 1000)
    for name, start in [("aten::mm", 100), ("aten::sum", 200), (BACKWARD, 300), (BACKWARD, 400)]:
        trace.operator(name, start, start + 10)
    for launch, length in [(50, 1), (150, 2), (250, 4), (350, 8), (450, 16)]:
        trace.kernel("fused", launch, launch + 10, launch + 10 + length)
    phases = report(trace.write(tmp_path / "run.json"))["model"]
    times = [row(phases, phase=phase)["device_ns"] // US for phase in ("forward", "backward", "other")]
    assert times == [2, 8, 1 + 4 + 16]


def attention(tmp_path, name, own_kernel=False, inner_kernel=True):
    """A module calls the operator `name`, which calls a product of 2 x 3 x 4 MACs."""
    trace = Timeline()
    trace.host("python_function", "nn.Module: Attention_0", 0, 200)
    trace.operator(name, 10, 100)
    trace.operator("aten::mm", 20, 40, **{"Input Dims": [[2, 3], [3, 4]]})
    if inner_kernel:
        trace.kernel("gemm", 25, 30, 40)
    if own_kernel:
        trace.kernel("flash", 50, 60, 160)
    return trace.write(tmp_path / "run.json")


@pytest.mark.parametrize(
    ("name", "kernels", "listed"),
    [
        ("vllm::unified_attention", {"own_kernel": True}, True),
        ("vllm::unified_attention", {"inner_kernel": False}, True),
        ("vllm::unified_attention", {}, False),
        ("aten::_cudnn_rnn_backward", {"own_kernel": True}, True),
        ("aten::einsum", {"inner_kernel": False}, False),
    ],
)
def test_an_operator_without_a_formula_makes_the_total_partial(tmp_path, name, kernels, listed):
    path = attention(tmp_path, name, **kernels)
    tables = report(path)
    assert len(rows(tables["uncounted"], name=name)) == listed
    for table in ("modules", "module_calls"):
        assert (row(tables[table])["macs"], row(tables[table])["uncounted_calls"]) == (24, listed)
    assert ("uncounted" in kernspan("report", path, "--view", "modules").stdout.lower()) == listed


def test_an_operator_that_calls_its_own_overload_is_listed_once(tmp_path):
    trace = Timeline()
    for depth in range(3):
        trace.operator("aten::sort", depth, 100 - depth, **{"Input Dims": [[8]]})
    assert row(report(trace.write(tmp_path / "run.json"))["uncounted"])["calls"] == 1

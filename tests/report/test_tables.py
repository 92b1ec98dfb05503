"""Tests each table's definition, on traces that are small enough to check by hand."""

import pytest
from harness import kernspan, report, row, rows
from timeline import US, Timeline


def training(rank=None, scale=1):
    """Three steps that start 100 us apart and last 90 us. In step n, gemm takes 10 * n * scale us."""
    trace = Timeline(rank)
    for step in (1, 2, 3):
        at = 1000 * scale + 100 * step
        trace.step(step, at, at + 90)
        trace.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at + 1, at + 6)
        trace.operator("aten::linear", at + 10, at + 30)
        trace.operator("aten::mm", at + 12, at + 22, **{"Input Dims": [[step % 2, 4]]})
        trace.kernel(
            "gemm", at + 14, at + 20, at + 20 + 10 * step * scale, grid=[step % 2 + 1, 1, 1], block=[32, 1, 1]
        )
        trace.memory(at + 15, 4096 * step, 100 * step, 1000 + 100 * step, 2000)
        trace.operator("autograd::engine::evaluate_function: MmBackward0", at + 40, at + 60, thread=2)
        trace.kernel("grad", at + 45, at + 60, at + 67, thread=2, stream=9)
        trace.range("Optimizer.step#SGD.step", at + 70, at + 80)
        trace.kernel("void sgd(float*)", at + 72, at + 93, at + 96)
        trace.memory(at + 85, 4096 * step, -100 * step, 1000, 2000)
    return trace


@pytest.fixture
def trace(tmp_path):
    return training().write(tmp_path / "trace.json")


def test_phases_add_up_to_the_step_and_forward_is_inferred(trace):
    model = report(trace)["model"]
    times = [(each["phase"], each["cpu_ns"] // US, each["device_ns"] // US) for each in model]
    assert times == [
        ("step", 270, 90),
        ("dataloader", 15, 0),
        ("forward", 60, 60),
        ("backward", 60, 21),
        ("optimization", 30, 9),
        ("other", 105, 0),
    ]
    assert row(model, phase="forward")["device_share"] == pytest.approx(60 / 296)


def test_a_step_lasts_until_the_next_and_the_last_until_its_work_ends(trace):
    steps = report(trace)["steps"]
    times = [(each["step"], each["cpu_ns"], each["wall_ns"], each["device_ns"]) for each in steps]
    assert times == [(1, 90000, 100000, 20000), (2, 90000, 100000, 30000), (3, 90000, 96000, 40000)]


def test_self_time_leaves_out_children(trace):
    operators = report(trace)["operators"]
    columns = ("cpu_ns", "self_cpu_ns", "device_ns", "self_device_ns", "avg_device_ns", "max_device_ns")
    assert [row(operators, name="aten::linear")[each] // US for each in columns] == [60, 30, 60, 0, 20, 30]
    assert [row(operators, name="aten::mm")[each] // US for each in columns] == [30, 27, 60, 60, 20, 30]


def test_kernel_statistics_are_those_of_all_ranks_together(tmp_path):
    training(rank=4).write(tmp_path / "a.json")
    training(rank=2, scale=2).write(tmp_path / "b.json")
    gemm = row(report(tmp_path)["kernels"], name="gemm")  # 10, 20, 30 and 20, 40, 60 us
    columns = ("calls", "total_ns", "avg_ns", "median_ns", "min_ns", "max_ns", "stddev_ns")
    assert [gemm[each] for each in columns] == [6, 180000, 30000, 25000, 10000, 60000, 17889]
    assert row(report(tmp_path, "--by", "rank")["kernels"], name="gemm", rank=2)["total_ns"] == 120000


@pytest.mark.parametrize(
    ("table", "by", "where", "column", "expected"),
    [
        ("kernels", "step", {"name": "gemm", "step": 2}, "total_ns", 20000),
        ("kernels", "stream", {"name": "grad", "device": 0, "stream": 9}, "calls", 3),
        ("kernels", "shape", {"name": "gemm", "shape": "<<<2x1x1, 32x1x1>>>"}, "total_ns", 40000),
        ("operators", "shape", {"name": "aten::mm", "shape": "[[0, 4]]"}, "device_ns", 20000),
        ("api", "thread", {"thread": 2}, "calls", 3),
        ("utilization", "stream,step", {"stream": 7, "step": 1}, "idle_ns", 63000),
        ("memory_peaks", "step", {"step": 2}, "peak_allocated_bytes", 1200),
    ],
)
def test_by_splits_rows(trace, table, by, where, column, expected):
    assert row(report(trace, "--by", by, views=table)[table], **where)[column] == expected


@pytest.mark.parametrize(
    ("steps", "gemm_us", "peak"), [("2:3", 50, 1300), ("2", 20, 1200), (":2", 30, 1200), ("3:", 30, 1300)]
)
def test_steps_selects_by_number_and_includes_both_ends(trace, steps, gemm_us, peak):
    tables = report(trace, "--steps", steps)
    assert row(tables["kernels"], name="gemm")["total_ns"] == gemm_us * US
    assert row(tables["operators"], name="aten::linear")["device_ns"] == gemm_us * US
    assert row(tables["memory_peaks"])["peak_allocated_bytes"] == peak


@pytest.mark.parametrize("pattern", ["sgd", "void sgd*", "Optimizer.step*"])
def test_step_at_starts_a_step_at_each_match(trace, pattern):
    steps = report(trace, "--step-at", pattern)["steps"]
    assert [(each["step"], each["device_ns"] // US) for each in steps] == [(0, 30), (1, 40), (2, 3)]
    assert steps[0]["cpu_ns"] == steps[0]["wall_ns"] == 100 * US


def test_memory_goes_to_the_innermost_operator_else_the_range(trace):
    memory = rows(report(trace)["memory"], pool="allocated")
    assert [(each["owner"], each["increase_bytes"]) for each in memory] == [("aten::mm", 600), ("step", -600)]


def test_detail_lists_an_operators_own_kernels(trace):
    tables = report(trace, "--detail", "--top", "1", views="operators")
    assert tables["operator_details"] == [
        {
            "operator": "aten::mm",
            "type": "kernel",
            "name": "gemm",
            "calls": 3,
            "cpu_ns": None,
            "device_ns": 60000,
        }
    ]
    lines = kernspan("report", trace, "--detail", "--view", "operators").stdout.splitlines()
    assert [line[:12].rstrip() for line in lines[2:5]] == ["  aten::mm", "    gemm", "  aten::line"]


def named_ranges(tmp_path):
    trace = Timeline()
    for at, number in ((1000, 7), (1100, 7)):
        trace.range(f"Iteration {number}", at, at + 90)
        trace.range("## Forward ##", at + 10, at + 30)
        trace.range("forward_hook", at + 12, at + 14)
        trace.range("bwd", at + 30, at + 60)
        trace.range("step", at + 60, at + 65)
    return trace.write(tmp_path / "trace.json")


def test_common_names_become_phases_and_a_repeated_number_drops_no_step(tmp_path):
    tables = report(named_ranges(tmp_path))
    assert [each["step"] for each in tables["steps"]] == [7, 7]
    assert [each["cpu_ns"] // US for each in tables["model"]] == [180, 0, 40, 60, 0, 80]
    assert sorted(each["name"] for each in tables["ranges"]) == ["forward_hook", "step"]


def test_the_phase_option_overrides_the_common_names(tmp_path):
    tables = report(named_ranges(tmp_path), "--phase", "optimization=step", "--phase", "range=bwd")
    assert [each["cpu_ns"] // US for each in tables["model"]] == [180, 0, 40, 0, 10, 130]


def test_a_range_around_the_backward_thread_counts_once(tmp_path):
    trace = training()
    trace.range("backward", 1135, 1165)
    assert row(report(trace.write(tmp_path / "trace.json"))["model"], phase="backward")["cpu_ns"] == 70 * US


def test_communication_is_exposed_unless_its_own_device_computes(tmp_path):
    trace = Timeline()
    trace.kernel("ncclDevKernel_AllReduce", 1000, 1010, 1050, stream=9)
    trace.kernel("gemm", 1002, 1040, 1060)
    trace.kernel("gemm", 1004, 1010, 1030, device=1)
    found = row(report(trace.write(tmp_path / "trace.json"))["communication"])
    assert [found[each] // US for each in ("overlap_ns", "device_overlap_ns", "exposed_ns")] == [30, 10, 30]


@pytest.mark.parametrize("side", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("statistic", "first"), [("total", "many"), ("avg", "even"), ("max", "spike"), ("min", "steady")]
)
def test_each_sort_key_puts_the_largest_first(tmp_path, side, statistic, first):
    durations = {"many": [10] * 20, "even": [50, 20], "spike": [60, 2, 2], "steady": [30, 30]}
    trace = Timeline()
    at = 1000
    for name, times in durations.items():
        for time in times:
            trace.operator(name, at, at + (time if side == "cpu" else 2))
            trace.kernel(name, at, at + 5, at + 5 + (time if side == "gpu" else 1))
            at += 100
    tables = report(trace.write(tmp_path / "trace.json"), "--sort", f"{side}-{statistic}", "--top", "1")
    assert [each["name"] for each in tables["operators"]] == [first]

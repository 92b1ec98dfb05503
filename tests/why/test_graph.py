"""The critical path, idle causes, launch delay and --what-if, on traces small enough to work out by hand."""

import random
from itertools import groupby

import pytest
from harness import kernspan, report, row, rows
from timeline import US, Timeline
from why.sums import assert_sums_hold

OUTSIDE = "(outside any operator)"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def path_of(tables, step):
    return {
        (part["part"], part["name"]): part["path_ns"] / US
        for part in rows(tables["critical_path"], step=step)
    }


@pytest.fixture
def one_wait(tmp_path):
    trace = Timeline()
    trace.step(1, 1000, 2000)
    trace.operator("first", 1100, 1200)
    trace.kernel("gemm", 1150, 1160, 1500)
    trace.call("cudaDeviceSynchronize", 1300, 1510)
    trace.operator("second", 1600, 1700)
    return trace.write(tmp_path / "trace.json")


def test_the_path_goes_through_the_work_that_the_host_waits_for(one_wait):
    assert path_of(report(one_wait), 1) == {
        ("host", OUTSIDE): 490,
        ("host", "first"): 50,
        ("launch", "cudaLaunchKernel"): 10,
        ("computation", "gemm"): 340,
        ("wait", "cudaDeviceSynchronize"): 10,
        ("host", "second"): 100,
    }


def test_work_of_an_earlier_step_is_on_the_path_of_the_step_that_waits_for_it(tmp_path):
    trace = Timeline()
    trace.step(1, 1000, 1100)
    trace.kernel("gemm", 1010, 1020, 1500)
    trace.step(2, 1100, 1600)
    trace.call("cudaDeviceSynchronize", 1150, 1505)
    tables = report(trace.write(tmp_path / "trace.json"))
    assert path_of(tables, 1) == {("host", OUTSIDE): 99, ("launch", "cudaLaunchKernel"): 1}
    assert path_of(tables, 2) == {
        ("computation", "gemm"): 400,
        ("wait", "cudaDeviceSynchronize"): 5,
        ("host", OUTSIDE): 95,
    }


def test_a_wait_that_the_trace_does_not_name_is_inferred_and_marked(tmp_path):
    trace = Timeline()
    trace.kernel("producer", 1000, 1005, 1500)
    trace.kernel("consumer", 1010, 1503, 1700, stream=8)
    trace.call("cudaDeviceSynchronize", 1020, 1702)
    tables = report(trace.write(tmp_path / "trace.json"))
    assert path_of(tables, None)["computation", "producer"] == 495
    assert row(tables["critical_path"], part="wait", name="consumer")["inferred"]
    assert not row(tables["critical_path"], part="computation", name="consumer")["inferred"]
    assert (row(tables["idle"])["cause"], row(tables["idle"])["most_blamed"]) == ("stream_wait", "producer")


def test_each_idle_nanosecond_has_one_cause_and_a_name_to_blame(tmp_path):
    trace = Timeline()
    trace.step(1, 1000, 2000)
    trace.kernel("a", 1005, 1010, 1100)
    trace.range(LOADER, 1100, 1300)
    trace.operator("prepare", 1300, 1400)
    trace.kernel("b", 1400, 1420, 1500)
    trace.operator("item", 1450, 1510)
    trace.call("cudaDeviceSynchronize", 1450, 1510)
    trace.operator("log", 1510, 1700)
    trace.kernel("c", 1700, 1705, 1800)
    tables = report(trace.write(tmp_path / "trace.json"))
    # The wait cost its last 10 us, and the 60 us of "log" that the host could have done meanwhile.
    assert {each["cause"]: (each["idle_ns"] / US, each["most_blamed"]) for each in tables["idle"]} == {
        "dataloader": (200, LOADER),
        "host": (230, "log"),
        "synchronization": (70, "item"),
        "launch": (25, "cudaLaunchKernel"),
    }
    assert row(tables["idle_blame"], name="prepare")["idle_ns"] == 100 * US


def test_launch_delay_and_queue_depth(tmp_path):
    trace = Timeline()
    for index in range(3):
        trace.kernel("gemm", 1010 + 2 * index, 1020 + 100 * index, 1120 + 100 * index)
    stream = row(report(trace.write(tmp_path / "trace.json"))["launches"])
    assert [stream[f"{which}_delay_ns"] / US for which in ("min", "avg", "max")] == [10, 108, 206]
    assert (stream["avg_queue_depth"], stream["max_queue_depth"]) == (1, 2)


@pytest.mark.parametrize(
    ("rules", "step_us"),
    [
        (["gemm=0.5"], 830),
        (["g?m*=2"], 1340),
        (["gemm=0"], 800),
        (["first=0"], 700),
        (["host:first=0"], 950),
        (["device:first=0.5"], 830),
        (["second=2", "gemm=0.5"], 930),
        (["gemm=0", "gemm=1"], 1000),
        (["cudaDeviceSynchronize=0"], 790),
    ],
)
def test_what_if_replays_the_step(one_wait, rules, step_us):
    flags = [word for rule in rules for word in ("--what-if", rule)]
    assert row(report(one_wait, *flags)["what_if"])["predicted_step_ns"] == step_us * US


@pytest.mark.parametrize(
    "rule", ["gemm", "=1", "gemm=", "gemm=-1", "gemm=nan", "gemm=1x", "conv=0.5", "rank1:gemm=1"]
)
def test_a_rule_that_is_malformed_or_matches_nothing_is_refused(one_wait, rule):
    assert "--what-if" in kernspan("report", one_wait, "--what-if", rule, status=2).stderr


def test_a_slow_first_launch_is_warm_up_and_not_the_programs_code(tmp_path):
    trace = Timeline()
    trace.kernel("gemm", 1000, 1005, 3000)
    trace.operator("conv", 3000, 53100)
    trace.call("cudaLaunchKernel", 3000, 53000)
    trace.device("kernel", "conv_kernel", 53000, 55000)
    finding = row(report(trace.write(tmp_path / "trace.json"))["findings"])
    assert (finding["kind"], finding["saving_ns"]) == ("warm_up", 50000 * US)


def test_a_stream_that_stalls_with_no_known_cause_is_reported_as_unseen_work(tmp_path):
    trace = Timeline()
    trace.kernel("before", 1000, 1005, 2000)
    trace.call("cudaGraphLaunch", 1010, 1020)
    trace.kernel("after", 1030, 9000, 10000)
    finding = row(report(trace.write(tmp_path / "trace.json"))["findings"])
    assert (finding["kind"], finding["saving_ns"]) == ("unseen_work", 7000 * US)


def test_a_slow_first_step_is_not_a_finding(tmp_path):
    trace, at = Timeline(), 1000
    for step in range(6):
        pause = 50000 if step == 0 else 0
        trace.step(step, at, at + pause + 10020)
        trace.kernel("gemm", at + pause + 5, at + pause + 10, at + pause + 10010)
        trace.call("cudaDeviceSynchronize", at + pause + 10, at + pause + 10015)
        at += pause + 10020
    assert report(trace.write(tmp_path / "trace.json"))["findings"] == []


def random_trace(seed):
    """Calls of every kind at any time, on several threads, streams and devices, in no causal order."""
    generator, trace = random.Random(seed), Timeline(seed)
    for step in range(generator.randrange(7)):
        trace.step(step, 1000 + step * 5000, 1000 + step * 5000 + generator.randrange(1, 5000))
    calls = [
        "cudaDeviceSynchronize",
        "cudaStreamSynchronize",
        "cudaEventSynchronize",
        "cudaFree",
        "cudaMalloc",
    ]
    for _ in range(generator.randrange(1, 200)):
        at, thread = generator.randrange(1000, 35000), generator.randrange(1, 4)
        end, start = at + generator.choice([0, 1, 30, 3000]), at + generator.choice([-200, 0, 5, 900])
        if generator.random() < 0.3:
            trace.call(generator.choice(calls), at, end, thread)
        elif generator.random() < 0.3:
            trace.range(generator.choice([LOADER, "range", "nccl:all_reduce"]), at, end, thread)
        else:
            trace.call(generator.choice(["cudaLaunchKernel", "cudaMemcpy"]), at, end, thread)
            trace.correlation += generator.random() < 0.1
            work = generator.choice(
                [("kernel", "gemm"), ("kernel", "ncclAllReduce"), ("gpu_memcpy", "Memcpy DtoH")]
            )
            where = {"device": generator.randrange(2), "stream": generator.randrange(3)}
            trace.device(*work, start, start + generator.choice([0, 3, 700]), **where)
    return trace


def test_the_sums_hold_on_random_traces(tmp_path):
    for seed in range(150):
        random_trace(seed).write(tmp_path / f"{seed}.json")
    assert_sums_hold(report(tmp_path, "--what-if", "*=1"))


@pytest.mark.parametrize(
    ("rule", "step_us"), [("host:forward=0", 750), ("host:backward=0.5", 900), ("forward=1", 1000)]
)
def test_what_if_knows_phases_that_no_event_is_named_for(tmp_path, rule, step_us):
    """The forward phase is two operators and the code between them."""
    trace = Timeline()
    trace.step(0, 1000, 2000)
    trace.operator("aten::mm", 1100, 1150)
    trace.operator("aten::relu", 1300, 1350)
    trace.operator("autograd::engine::evaluate_function: MmBackward0", 1500, 1700)
    tables = report(trace.write(tmp_path / "trace.json"), "--what-if", rule)
    assert row(tables["what_if"])["predicted_step_ns"] == step_us * US


def epochs(path):
    """Six steps numbered 0, 1, 2, 0, 1, 2, of 1000 us each. The operator of the nth takes n * 100 us."""
    trace = Timeline()
    for position in range(6):
        start = 1000 * (position + 1)
        trace.step(position % 3, start, start + 1000)
        trace.host("python_function", "nn.Module: Net_0", start + 10, start + 900)
        trace.operator("work", start + 100, start + 200 + 100 * position)
    return trace.write(path)


@pytest.mark.parametrize("summarized", [False, True])
def test_steps_that_share_a_number_have_their_own_paths_and_module_calls(tmp_path, summarized):
    run = epochs(tmp_path / "trace.json")
    if summarized:
        kernspan("summarize", run, "-o", tmp_path / "run.summary")
        run = tmp_path / "run.summary"
    tables = report(run)
    work = rows(tables["critical_path"], name="work")
    assert [(each["step"], each["path_ns"] / US) for each in work] == [
        (n % 3, 100 * (n + 1)) for n in range(6)
    ]
    assert [each["share"] for each in work] == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    assert [step for step, _ in groupby(each["step"] for each in tables["critical_path"])] == [0, 1, 2] * 2
    assert [(each["step"], each["call"]) for each in tables["module_calls"]] == [(0, 0), (1, 0), (2, 0)] * 2


def test_what_if_predicts_each_of_the_steps_that_share_a_number(tmp_path):
    predictions = report(epochs(tmp_path / "trace.json"), "--what-if", "work=0", "--by", "step")["what_if"]
    assert [(each["step"], each["saving_ns"] / US) for each in predictions] == [
        (n % 3, 100 * (n + 1)) for n in range(6)
    ]


def test_what_if_pairs_the_steps_of_ranks_by_round(tmp_path):
    """Both steps are numbered 0. Rank 0 is late for the all-reduce in the first, and rank 1 in the second."""
    work_us = {0: (600, 200), 1: (200, 800)}
    for rank in range(2):
        trace = Timeline(rank)
        for position, start in enumerate((1000, 2000)):
            ready, end = (
                start + work_us[rank][position],
                start + max(us[position] for us in work_us.values()) + 100,
            )
            trace.step(0, start, start + 1000)
            trace.operator("work", start, ready)
            trace.range("nccl:all_reduce", ready, ready + 10)
            trace.kernel("ncclKernel_AllReduce", ready + 2, ready + 5, end)
            trace.call("cudaDeviceSynchronize", ready + 10, end + 5)
        trace.write(tmp_path / f"{rank}.json")
    predictions = report(tmp_path, "--what-if", "work=0.5", "--by", "step")["what_if"]
    assert [(each["rank"], each["saving_ns"] / US) for each in predictions] == [
        (0, 300),
        (1, 300),
        (0, 400),
        (1, 400),
    ]

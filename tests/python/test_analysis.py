"""What the analyzer makes of samples and marks."""

import random

import pytest
from harness import kernspan, report, row, rows
from native.raw_trace import (
    BACKWARD,
    DATALOADER,
    OPERATOR,
    PYTHON,
    SEEN_ASLEEP,
    SEEN_READY,
    RawTrace,
    caller,
    collection,
    sample,
    span,
)
from python.sampled_loop import MS, OTHER, STEPS, Loop
from timeline import US, Timeline


@pytest.fixture(params=[False, True], ids=["cpu", "gpu"])
def loop(request):
    return Loop(request.param)


def only_finding(trace):
    (finding,) = report(trace)["findings"]
    return finding


def assert_finding(finding, kind, line, saving_ms):
    assert (finding["kind"], finding["source"]) == (kind, line and f"/src/train.py:{line}")
    assert finding["saving_ns"] == pytest.approx(saving_ms * MS, rel=0.002)


def test_a_loop_that_only_computes_has_no_finding(tmp_path, loop):
    assert report(loop.run(tmp_path, lambda _: None))["findings"] == []


def test_a_slow_line_is_named_with_the_call_beneath_it(tmp_path, loop):
    trace = loop.run(tmp_path, lambda _: loop.spend(loop.log, 10 * MS))
    finding = only_finding(trace)
    assert_finding(finding, "host_code", 20, 100)
    assert "All of that time is in train.py:20, in write_log (json.dumps)." in finding["evidence"]
    assert "sleeps" not in finding["evidence"]
    tables = report(trace)
    log = row(tables["lines"], source="/src/train.py:20", function="write_log", call="json.dumps")
    assert (log["cpu_ns"], log["running_ns"], log["sleeping_ns"]) == (100 * MS, 100 * MS, 0)
    assert log["idle_ns"] == (100 * MS if loop.device else None)
    if loop.device:
        assert row(tables["idle_blame"], source="/src/train.py:20", name="json.dumps")["idle_ns"] == 100 * MS
    by_step = rows(
        report(trace, "--by", "step", "--steps", "2:4", views="lines")["lines"], function="write_log"
    )
    assert sorted((each["step"], each["cpu_ns"]) for each in by_step) == [
        (step, 10 * MS) for step in (2, 3, 4)
    ]


@pytest.mark.parametrize("parts_ms", [(0.4, 0.4, 0.4, 0.4), (0.4, 5, 0.4, 0.4)])
def test_a_line_that_runs_the_whole_loop_is_blamed_only_for_one_large_call(tmp_path, parts_ms):
    loop, library = Loop(device=False), "/venv/site-packages/trainer.py"
    train = loop.trace.call_site(library, "Trainer.train", 1, loop.main)
    loop.forward = loop.trace.call_site(library, "Trainer.step", 2, train)
    parts = [loop.trace.call_site(library, f"Trainer.part{number}", 3, train) for number in range(4)]

    def rest(_):
        for site, length_ms in zip(parts, parts_ms, strict=True):
            loop.spend(site, int(length_ms * MS))

    findings = report(loop.run(tmp_path, rest))["findings"]
    assert len(findings) == (5 in parts_ms)
    for finding in findings:
        assert_finding(finding, "host_code", 30, 50)
        assert "train.py:30 (Trainer.train > Trainer.part1)" in finding["evidence"]


def test_a_line_that_sleeps_is_told_from_one_that_computes(tmp_path, loop):
    finding = only_finding(loop.run(tmp_path, lambda _: loop.spend(loop.log, 10 * MS, running=MS)))
    assert "it sleeps" in finding["evidence"]
    assert "background thread" in finding["advice"]


@pytest.mark.parametrize(("seen", "state"), [(SEEN_ASLEEP, "sleeping_ns"), (SEEN_READY, "running_ns")])
def test_a_lines_state_is_the_one_in_which_it_was_seen(tmp_path, loop, seen, state):
    """The sample's own times also cover what the thread did before it came to the line."""
    trace = loop.run(tmp_path, lambda _: loop.spend(loop.log, 10 * MS, running=5 * MS, seen=seen))
    assert row(report(trace)["lines"], function="write_log")[state] == 100 * MS
    assert ("it sleeps" in only_finding(trace)["evidence"]) == (seen == SEEN_ASLEEP)


def test_a_function_of_many_short_lines_is_named(tmp_path, loop):
    sites = [loop.site("metrics", line) for line in range(40, 56)]
    finding = only_finding(
        loop.run(tmp_path, lambda _: [loop.spend(site, 400 * US + (site == sites[3])) for site in sites])
    )
    assert_finding(finding, "host_code", 43, 64)
    assert "of that time is in metrics. The slowest line is train.py:43." in finding["evidence"]


def test_a_line_is_named_although_the_gpu_hides_most_of_it(tmp_path):
    loop = Loop(device=True)
    loop.kernel_ns = 25 * MS
    assert_finding(
        only_finding(loop.run(tmp_path, lambda _: loop.spend(loop.log, 20 * MS))), "host_code", 20, 50
    )


def test_autograds_wait_for_the_main_threads_own_python_is_no_stall(tmp_path):
    loop, passes = Loop(device=True), []

    def rest(number):
        passes.append(
            span("autograd::engine::evaluate_function: MmBackward0", loop.time - MS, loop.time, BACKWARD)
        )
        loop.look(0, 10 * MS, OTHER, gil_wait=5 * MS)
        loop.spend(loop.log, 10 * MS)
        if number == STEPS - 1:
            loop.trace.host(*passes, thread=OTHER)

    assert_finding(only_finding(loop.run(tmp_path, rest)), "host_code", 20, 100)


def test_gaps_without_a_sample_count_for_the_line_of_a_gap_like_them(tmp_path, loop):
    def rest(number):
        if number == 6:
            loop.look(loop.log, MS)
        loop.time += MS

    assert_finding(only_finding(loop.run(tmp_path, rest)), "host_code", 20, 10)


def test_a_collection_is_not_blamed_on_the_step_or_the_line(tmp_path, loop):
    def rest(number):
        if number in (3, 7):
            loop.records.append(collection(loop.time, loop.time + number * 10 * MS, loop.log))
            loop.spend(loop.log, number * 10 * MS)

    finding = only_finding(loop.run(tmp_path, rest))
    assert_finding(finding, "garbage_collection", 20, 100)
    assert "2 times in 10 steps" in finding["evidence"]
    assert "longest pause takes 70.0 ms" in finding["evidence"]


@pytest.mark.parametrize("collects", [False, True])
def test_a_wait_for_the_gil_is_blamed_on_its_holder(tmp_path, loop, collects):
    poll, collections = loop.site("poll", 50), []

    def rest(_):
        loop.look(poll, 5 * MS, OTHER, running=5 * MS, holds_gil=True)
        collections.append(collection(loop.time, loop.time + 5 * MS, poll))
        loop.spend(loop.log, 5 * MS, gil_wait=5 * MS)
        if collects and len(collections) == STEPS:
            loop.trace.host(*collections, thread=OTHER)

    assert_finding(
        only_finding(loop.run(tmp_path, rest)), "garbage_collection" if collects else "gil", 50, 50
    )


@pytest.mark.parametrize(("wait_ms", "rival"), [(1, False), (5, False), (5, True)])
def test_a_wait_for_a_core_is_reported_from_a_fifth_of_the_time(tmp_path, loop, wait_ms, rival):
    def rest(_):
        if rival:
            loop.look(loop.site("checksum", 60), wait_ms * MS, OTHER)
        loop.spend(loop.log, wait_ms * MS, core_wait=wait_ms * MS)

    trace = loop.run(tmp_path, rest)
    if wait_ms == 1:
        assert report(trace)["findings"] == []
    else:
        assert_finding(only_finding(trace), "cpu_contention", 60 if rival else None, 50)
        assert ("other programs" in only_finding(trace)["evidence"]) != rival


def test_a_step_that_only_waited_for_a_core_is_no_outlier(tmp_path, loop):
    trace = loop.run(
        tmp_path, lambda number: number == 4 and loop.spend(loop.log, 15 * MS, core_wait=15 * MS)
    )
    assert report(trace)["findings"] == []


@pytest.mark.parametrize("step", [0, 5])
def test_a_compilation_counts_only_after_the_warm_up(tmp_path, loop, step):
    def rest(number):
        if number == step:
            end = loop.time + 400 * MS
            guard = span("Failed guard: x.size()[0] == 8", end - 1, end, PYTHON)
            loop.records += [span("torch.compile", loop.time, end), guard]
            loop.spend(loop.forward, 450 * MS)

    trace = loop.run(tmp_path, rest)
    if step == 0:
        assert report(trace)["findings"] == []
    else:
        assert_finding(only_finding(trace), "compilation", 12, 450)
        assert (
            "450 ms in step 5. It compiles again because this guard failed: x.size()[0] == 8."
            in only_finding(trace)["evidence"]
        )


def test_an_outlier_names_what_only_it_did(tmp_path, loop):
    """Its largest part is the operator, but every step has that."""

    def rest(number):
        if number == 4:
            loop.records.append(span("torch.save", loop.time, loop.time + 8 * MS))
            loop.spend(loop.site("save", 70), 8 * MS)

    finding = only_finding(loop.run(tmp_path, rest))
    assert_finding(finding, "outlier_step", 70, 8)
    assert "8.00 ms more than a typical step on saving a checkpoint" in finding["evidence"]
    assert "async_save" in finding["advice"]


@pytest.mark.parametrize("starved", [False, True])
def test_the_data_loader_names_the_line_in_its_worker(tmp_path, loop, starved):
    worker, worker_samples = RawTrace(pid=200, parent_pid=100, flags=2), []
    fetch = worker.call_site(
        "/venv/site-packages/torch/utils/data/_utils/fetch.py", "_MapDatasetFetcher.fetch", 52
    )
    decode = worker.call_site("/src/train.py", "decode", 80, fetch)

    def rest(_):
        states = {"running": 10 * MS, "core_wait": 10 * MS} if starved else {"running": 20 * MS}
        worker_samples.append(sample(200, loop.time, loop.time + 20 * MS, decode, **states))
        loop.records.append(span("next", loop.time, loop.time + 20 * MS, DATALOADER))
        loop.spend(loop.main, 20 * MS, running=0)

    trace = loop.run(tmp_path, rest)
    worker.host(*worker_samples, thread=200)
    worker.write(trace)
    finding = only_finding(trace)
    assert_finding(finding, "dataloader", 80, 200)
    assert ("More workers would not help" in finding["advice"]) == starved


@pytest.mark.parametrize(("calls", "is_found"), [(400, False), (600, True)])
def test_a_loop_of_tiny_operators(tmp_path, calls, is_found):
    loop = Loop(device=False)
    pick = loop.site("pick.<locals>.<listcomp>", 90)

    def rest(_):
        for start in range(loop.time + 5 * US, loop.time + calls * 10 * US, 10 * US):
            loop.records += [caller(pick), span("aten::select", start, start + 5 * US, OPERATOR)]
        loop.spend(pick, calls * 10 * US)

    findings = report(loop.run(tmp_path, rest))["findings"]
    assert len(findings) == is_found
    if is_found:
        assert_finding(findings[0], "host_code", 90, 60)
        assert (
            "train.py:90, in pick (aten::select) calls 600 tiny operators per step" in findings[0]["evidence"]
        )


def folded(trace, *options, status=0):
    done = kernspan("export", trace, "--to", "folded", "-o", "-", *options, status=status)
    return dict(line.rsplit(" ", 1) for line in done.stdout.splitlines()) if status == 0 else done.stderr


def test_folded_stacks_of_idle_time_and_of_host_time(tmp_path, loop):
    trace = loop.run(tmp_path, lambda _: loop.spend(loop.log, 10 * MS))
    log = "<module> (train.py:30);write_log (train.py:20);dumps (json/__init__.py:231)"
    forward = "<module> (train.py:30);Net.forward (train.py:12);aten::mm"
    assert folded(trace, "--weight", "host", "--steps", "1:2") == {log: str(20 * MS), forward: str(20 * MS)}
    if loop.device:
        assert folded(trace, "--weight", "idle") == {log: str(100 * MS), forward: str(10 * US)}
    else:
        assert "try --weight host" in folded(trace, "--weight", "idle", status=2)
    refusal = kernspan("export", trace, "--to", "chrome", "-o", "-", "--weight", "idle", status=2).stderr
    assert "--weight applies only to --to folded" in refusal


def test_an_export_and_a_summary_keep_the_lines(tmp_path, loop):
    trace = loop.run(tmp_path, lambda _: loop.spend(loop.log, 10 * MS, running=MS, gil_wait=4 * MS))
    kernspan("export", trace, "--to", "chrome", "-o", tmp_path / "run.json")
    kernspan("summarize", trace, "-o", tmp_path / "run.summary")
    wanted = report(trace, views="lines,findings,idle_blame")
    assert [each["kind"] for each in wanted["findings"]] == ["host_code", "gil"]
    for name in "run.json", "run.summary":
        assert report(tmp_path / name, views="lines,findings,idle_blame") == wanted


@pytest.mark.parametrize("seed", range(8))
def test_the_states_of_any_samples_add_up_to_no_more_than_the_time(tmp_path, loop, seed):
    chance = random.Random(seed)

    def rest(_):
        for _ in range(chance.randrange(5)):
            states = {name: chance.randrange(4 * MS) for name in ("running", "core_wait", "gil_wait")}
            loop.spend(chance.choice([loop.log, loop.main, 0, 999]), chance.randrange(8 * MS), **states)

    tables = report(loop.run(tmp_path, rest))
    for line in tables["lines"]:
        states = [line[f"{name}_ns"] or 0 for name in ("running", "core_wait", "gil_wait", "sleeping")]
        assert min(states) >= 0
        assert sum(states) <= line["cpu_ns"]
    assert all(0 < finding["share"] <= 1 for finding in tables["findings"])


def launching(path, operator_us, no_work_us):
    """Five steps of 50 kernels. Each takes the host 40 us, of which its launch takes 1."""
    timeline = Timeline()
    for step in range(5):
        timeline.step(step, step * 2000, (step + 1) * 2000)
        for start in range(step * 2000, (step + 1) * 2000, 40):
            timeline.operator("aten::add", start + 39 - operator_us, start + 39)
            timeline.operator(
                "aten::as_strided", start + 39 - operator_us, start + 39 - operator_us + no_work_us
            )
            timeline.kernel("add", start + 38, start + 38.5, start + 39)
    return row(report(timeline.write(path))["findings"], kind="launch_bound")


def test_launch_bound_says_where_the_hosts_time_goes(tmp_path):
    finding = launching(tmp_path / "trace.json", operator_us=31, no_work_us=0.5)
    assert (
        "50.0 us in the launch calls, 1.50 ms in PyTorch's operators around them, and 4"
        in finding["evidence"]
    )
    assert "profiler" not in finding["evidence"]
    assert "CUDA graph" in finding["advice"]
    assert launching(tmp_path / "trace.json", 11, 0.5)["advice"].startswith("Most of the time is Python's")


@pytest.mark.parametrize(
    ("code_us", "launches", "kinds"),
    [
        (300, 50, ["launch_bound"]),
        (800, 100, ["launch_bound", "host_code"]),
        (300, 20, ["launch_bound", "host_code"]),
    ],
)
def test_a_little_python_between_many_launches_is_no_finding_of_its_own(tmp_path, code_us, launches, kinds):
    timeline, length = Timeline(), code_us + 40 * launches + 40

    def read_result(start):
        timeline.kernel("sum", start, start + 1, start + 18)
        timeline.call("cudaStreamSynchronize", start + 2, start + 20)

    for step in range(10):
        begin = step * length
        timeline.step(step, begin, begin + length)
        timeline.range("call the model", begin, begin + code_us)
        read_result(begin + code_us)
        for start in range(begin + code_us + 20, begin + length - 20, 40):
            timeline.operator("aten::add", start + 8, start + 39)
            timeline.kernel("add", start + 38, start + 38.5, start + 39)
        read_result(begin + length - 20)
    findings = report(timeline.write(tmp_path / "trace.json"), views="findings")["findings"]
    assert [finding["kind"] for finding in findings] == kinds


def test_launch_bound_says_when_the_profiler_is_the_likely_cause(tmp_path):
    finding = launching(tmp_path / "trace.json", operator_us=31, no_work_us=11)
    assert (
        "overhead is the likely cause of at least 1.00 ms per step: aten::as_strided" in finding["evidence"]
    )
    assert finding["advice"].startswith("Measure again")

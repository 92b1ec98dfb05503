"""What a trace lacks is not the program's fault: lost kernels, earlier work, and pauses in the recording."""

import json

import pytest
from harness import ROOT, kernspan, report, row, rows
from timeline import US, Timeline
from why.sums import assert_sums_hold

FIELD = ROOT / "tests/cases/field"
MISSING = "(not in the trace)"


def analyze(trace, tmp_path):
    tables = report(trace.write(tmp_path / "trace.json"), "--what-if", "*=1")
    assert_sums_hold(tables)
    return tables


def kinds(tables):
    return [finding["kind"] for finding in tables["findings"]]


def idle_us(tables):
    return {each["cause"]: each["idle_ns"] / US for each in tables["idle"]}


@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize(("launch", "words"), [("cudaGraphLaunch", "graph"), ("cudaLaunchKernel", "kernel")])
def test_a_wait_for_lost_work_is_not_synchronization(tmp_path, launch, words, copies):
    """The lost work runs from 210 to 900 us of each step. The host waits for it, or for a copy behind it."""
    trace = Timeline()
    for step, at in enumerate(range(0, 4000, 1000)):
        trace.step(step, at, at + 1000)
        trace.kernel("before", at, at + 5, at + 190)
        trace.call(launch, at + 200, at + 210)
        if copies:
            trace.call("cudaMemcpyAsync", at + 300, at + 305)
            trace.device("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", at + 900, at + 902, bytes=8)
        trace.call("cudaStreamSynchronize", at + 310, at + 905 if copies else at + 900)
        trace.kernel("after", at + 920, at + 925, at + 1000)
    tables = analyze(trace, tmp_path)
    finding = row(tables["findings"])
    assert (finding["kind"], finding["saving_per_step_ns"]) == ("unseen_work", 690 * US)
    assert f"It lacks the work of 1 {words} launch per step." in finding["evidence"]
    assert row(tables["idle_blame"], cause="stream_wait", name=MISSING)["idle_ns"] == 4 * 690 * US
    assert row(tables["critical_path"], step=2, name=MISSING)["path_ns"] == 690 * US
    assert idle_us(tables).get("synchronization", 0) == (4 * 8 if copies else 0)


@pytest.mark.parametrize("copies", [False, True])
def test_a_wait_for_work_from_before_the_trace_is_not_synchronization(tmp_path, copies):
    trace = Timeline()
    trace.step(0, 0, 100_000)
    if copies:
        trace.call("cudaMemcpyAsync", 9000, 9010)
        trace.device("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 59_000, 59_002, bytes=8)
    trace.call("cudaStreamSynchronize", 9010, 59_005)
    trace.kernel("gemm", 59_010, 59_015, 100_000)
    tables = analyze(trace, tmp_path)
    assert kinds(tables) == ["unseen_work"]
    assert tables["findings"][0]["saving_ns"] == pytest.approx(50_000 * US, rel=0.001)


def test_a_thread_that_wakes_up_slowly_did_not_wait_for_lost_work(tmp_path):
    trace = Timeline()
    trace.kernel("gemm", 0, 5, 20_000)
    trace.call("cudaDeviceSynchronize", 10, 22_000)
    trace.kernel("gemm", 22_000, 22_005, 23_000)
    assert idle_us(analyze(trace, tmp_path)) == {"synchronization": 2000, "launch": 5}


def test_the_wait_of_a_helper_thread_does_not_hide_slow_host_code(tmp_path):
    trace = Timeline()
    trace.kernel("gemm", 0, 5, 1000)
    trace.call("cudaEventSynchronize", 2000, 20_000, thread=2)
    trace.kernel("gemm", 21_000, 21_005, 22_000)
    assert kinds(analyze(trace, tmp_path)) == ["host_code"]


def test_the_host_is_not_blamed_while_lost_kernels_may_run():
    assert report(FIELD / "lost-kernels.json", views="findings")["findings"] == []


def test_page_migrations_hold_up_no_stream():
    tables = report(FIELD / "managed-memory.sqlite", "--what-if", "*=1")
    assert_sums_hold(tables)
    assert (kinds(tables), rows(tables["idle"], cause="stream_wait")) == ([], [])


def cycles(folder, step_count=3, allocated=lambda cycle, step: 1024):
    """Three cycles begin a second apart. Each step takes 1 ms, and its kernel 990 us."""
    for cycle in range(3):
        trace = Timeline()
        trace.correlation = 100 * cycle
        for step in range(step_count):
            at = 1_000_000 * cycle + 1000 * step
            trace.step(1000 * cycle + step, at, at + 1000)
            trace.kernel("gemm", at, at + 5, at + 995)
            trace.memory(at + 2, 16, 8, allocated(cycle, step), 2**30)
            trace.call("cudaDeviceSynchronize", at + 10, at + 997)
        trace.write(folder / f"worker_1.170000000{cycle}000000000.pt.trace.json")
    return folder


@pytest.mark.parametrize("step_count", [1, 3])
def test_a_pause_is_not_idle_time_and_makes_no_finding(tmp_path, step_count):
    tables = report(cycles(tmp_path, step_count), "--what-if", "*=1")
    assert_sums_hold(tables)
    device, steps = row(tables["utilization"]), 3 * step_count
    assert (device["idle_ns"], device["steps_ns"]) == ((steps - 1) * 10 * US, steps * 1000 * US)
    assert device["step_busy_share"] == pytest.approx(0.99)
    assert tables["findings"] == []


def test_what_if_does_not_scale_a_pause(tmp_path):
    steps = report(cycles(tmp_path), "--what-if", "gemm=0.5", "--by", "step")["what_if"]
    assert [step["predicted_step_ns"] / US for step in steps] == [505] * 9


def test_a_run_without_steps_leaves_out_its_pauses(tmp_path):
    for path in cycles(tmp_path).iterdir():
        # Each kernel gets a name of its own, or they would be a loop.
        first, *others = path.read_text().replace("ProfilerStep#", "part ").split("gemm")
        path.write_text(first + "".join(f"gemm {path.name} {n}{rest}" for n, rest in enumerate(others)))
    tables = report(tmp_path, "--what-if", "gemm*=0.5")
    assert sum(part["path_ns"] for part in tables["critical_path"]) == 9000 * US
    assert row(tables["what_if"])["step_ns"] == 9000 * US
    assert row(tables["what_if"])["predicted_step_ns"] == 9 * 505 * US
    assert tables["findings"] == []


def test_memory_growth_is_measured_within_the_cycles(tmp_path):
    """Memory grows by 1 KiB in each step, also in the steps that were not recorded."""
    tables = report(cycles(tmp_path, allocated=lambda cycle, step: 1024 * (1000 * cycle + step + 1)))
    assert "grows by 1.00 KiB per step" in row(tables["findings"], kind="memory_growth")["evidence"]


def test_a_pause_is_not_host_code_between_calls(tmp_path):
    changes = json.loads(kernspan("diff", cycles(tmp_path), tmp_path, "--format", "json").stdout)["tables"][
        "changes"
    ]
    gaps = [each["baseline"] for each in changes if each["table"] == "gaps"]
    assert gaps == [9 * US], "the gap between two steps is 3 us, which is too short to be listed"


def test_a_trace_of_kernels_alone_blames_neither_the_host_nor_a_stream(tmp_path):
    trace = Timeline()
    for index, start in enumerate(range(0, 6000, 1000)):
        trace.device("kernel", "gemm", start, start + 100, stream=index // 3)
    tables = analyze(trace, tmp_path)
    assert idle_us(tables) == {"unknown": 5 * 900}
    assert kinds(tables) == []
    assert {entry["part"] for entry in tables["critical_path"]} == {"computation", "wait"}


def test_the_gap_after_lost_kernels_is_not_blamed_on_an_earlier_wait(tmp_path):
    """The launches from 5200 to 8000 us have lost their kernels."""
    trace = Timeline()
    trace.step(0, 0, 9000)
    trace.kernel("gemm", 0, 5, 5000)
    trace.call("cudaDeviceSynchronize", 10, 5002)
    trace.kernel("gemm", 5100, 5105, 5200)
    for at in range(5200, 8000, 100):
        trace.call("cudaLaunchKernel", at, at + 5)
    trace.kernel("gemm", 8000, 8005, 9000)
    assert idle_us(analyze(trace, tmp_path)) == {"synchronization": 100, "launch": 10, "unknown": 2800}


@pytest.mark.parametrize(("log_us", "found"), [(150, []), (1500, ["host_code"])])
def test_the_shutdown_after_the_last_matched_step_is_not_host_code(tmp_path, log_us, found):
    trace, length = Timeline(), 10_000 + log_us
    for at in range(0, 5 * length, length):
        trace.kernel("gemm", at, at + 5, at + 10_000)
        trace.call("cudaDeviceSynchronize", at + 10, at + 10_000)
        trace.operator("log", at + 10_000, at + length)
    trace.operator("shut down", 5 * length, 5 * length + 4500)
    findings = report(trace.write(tmp_path / "trace.json"), "--step-at", "gemm")["findings"]
    assert [finding["kind"] for finding in findings] == found
    for finding in findings:
        assert "of that time is in log" in finding["evidence"]
        assert finding["saving_per_step_ns"] == pytest.approx(log_us * US, rel=0.01)

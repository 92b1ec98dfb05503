"""Each program in tests/plain/programs gives what its header expects, however it is built."""

import itertools
import signal
import statistics

import pytest
from harness import kernspan, report, row, rows
from plain.plain_programs import BUILDS, is_line, line_of, record
from why.test_planted import with_retries

MS = 1_000_000
MIB = 1 << 20
each_build = pytest.mark.parametrize("build", BUILDS)

# mode: (the first finding, the text of its line)
FAULTS = {
    "healthy": None,
    "default_stream_fixed": None,
    "malloc_in_loop": ("allocation", "cudaFree(t)"),
    "default_stream": ("default_stream", "forgot the stream"),
    "pageable_copy": ("pageable_copy", "cudaMemcpyAsync(d, pageable"),
    "no_overlap": ("no_overlap", "cudaMemcpyAsync(d, pinned"),
    "small_grid": ("small_grid", "work<<<1, 32,"),
    "bad_launch": ("failed_calls", "work<<<1, 2048"),
    "missed_error": ("failed_calls", "1ull << 40"),
    "leak": ("memory_growth", "// never freed"),
    "sync_each": ("synchronization", "// after each"),
    "all_fail": ("failed_calls", "work<<<1024, 2048"),
}


@each_build
@pytest.mark.parametrize("mode", FAULTS)
def test_a_classic_fault_comes_first_with_its_line(tmp_path, build, mode):
    def check(folder):
        trace = record(folder, "faults", build, mode, kernels="work=2ms,tiny=3us")
        tables = report(trace, views="steps,findings,notes")
        assert len(tables["steps"]) == 40
        assert any("inferred from the launches" in note["note"] for note in tables["notes"])
        assert ".item()" not in str(tables["findings"])
        if not FAULTS[mode]:
            assert tables["findings"] == []
            return
        kind, text = FAULTS[mode]
        assert [finding["kind"] for finding in tables["findings"][:1]] == [kind]
        assert is_line(tables["findings"][0]["source"], "faults", build, text)

    with_retries(check, tmp_path)


@each_build
def test_a_gate_fails_on_launches_that_fail(tmp_path, build):
    good, bad = (record(tmp_path / n, "gate_errors", build, n, kernels="work=200us") for n in ("256", "2048"))
    tables = report(bad, views="errors,steps,findings")
    (error,) = tables["errors"]
    assert (error["name"], error["error"], error["calls"]) == (
        "cudaLaunchKernel",
        "cudaErrorInvalidValue",
        50,
    )
    assert is_line(error["source"], "gate_errors", build, "atoi")
    assert tables["findings"][0]["kind"] == "failed_calls"
    assert tables["steps"] == report(good, views="steps")["steps"] == []
    said = " ".join(kernspan("gate", "--baseline", good, "--candidate", bad, status=1).stdout.split())
    assert f"cudaErrorInvalidValue at {error['source']}" in said


@each_build
def test_memory_belongs_to_the_code_that_asked_for_it(tmp_path, build):
    tables = report(record(tmp_path, "idioms", build), views="memory,functions,kernels,steps,findings")
    owners = rows(tables["memory"], pool="allocated")
    assert {owner["increase_bytes"] for owner in owners} == {0}
    assert (len(tables["steps"]), len(tables["kernels"])) == (30, 4)
    assert rows(tables["findings"], kind="memory_growth") == []
    if build == "stripped":
        assert sorted(owner["allocated_bytes"] // MIB for owner in owners) == [8, 16, 64, 960]
        return
    assert {owner["owner"]: owner["allocated_bytes"] // MIB for owner in owners} == {
        "Solver::step": 960,
        "(anonymous namespace)::Mesh::Mesh": 80,
        "Solver::Solver": 8,
    }
    in_step = {
        f["name"]: f["launches"]
        for f in rows(tables["functions"], parent="main > Solver::step")
        if f["launches"]
    }
    assert list(in_step.values()) == [30] * 4
    assert {"Solver::apply(float*)", "Solver::apply(double*)"} < in_step.keys()
    assert [f["launches"] for f in rows(tables["functions"], parent="main") if "lambda" in f["name"]] == [
        30,
        30,
    ]


@each_build
def test_a_thread_is_not_blamed_for_the_time_before_it(tmp_path, build):
    trace = record(tmp_path, "late_thread", build, kernels="work=2ms")
    assert len(report(trace, views="steps")["steps"]) == 100
    findings = report(trace, views="findings")["findings"]
    assert is_line(row(findings, kind="host_code")["source"], "late_thread", build, "usleep")
    assert "(last)" not in str(findings)


@each_build
def test_a_wait_and_a_sleep_have_their_own_lines(tmp_path, build):
    def check(folder):
        tables = report(record(folder, "lines", build, kernels="work=1ms"), views="findings,idle_blame,steps")
        assert [step["kernels"] for step in tables["steps"]] == [2] * 30
        assert is_line(
            row(tables["findings"], kind="synchronization")["source"], "lines", build, "// the wait"
        )
        assert is_line(row(tables["findings"], kind="host_code")["source"], "lines", build, "usleep(3000)")
        assert rows(tables["idle_blame"], cause="host")[0]["name"] == "usleep"

    with_retries(check, tmp_path)


def test_a_sleep_keeps_its_line_under_a_launcher_that_blocks_a_signal(tmp_path):
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGWINCH})
    try:
        trace = record(tmp_path, "lines", "O3", kernels="work=1ms")
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    sleeps = row(report(trace, views="operators")["operators"], name="usleep")
    assert (sleeps["calls"], sleeps["source"]) == (30, line_of("lines", "usleep(3000)"))


@each_build
def test_thrust_collapses_to_its_entry_points(tmp_path, build):
    run = record(tmp_path, "thrust", build, kernels="Onesweep=200us,=100us")
    tables = report(run, views="functions,operators,memory,steps,kernels,transfers")
    assert len(tables["steps"]) == 30
    sorting_ns = sum(kernel["total_ns"] for kernel in tables["kernels"] if "RadixSort" in kernel["name"])
    largest = tables["functions"][0 if build == "stripped" else 1]
    assert sorting_ns == 30 * MS
    assert largest["device_ns"] == pytest.approx(30.9 * MS, rel=0.01)
    if build == "stripped":
        return
    assert (largest["path"], largest["source"]) == ("main > rank_keys", line_of("thrust", "rank_keys(v);"))
    assert row(tables["operators"], name="rank_keys")["device_ns"] == largest["device_ns"]
    sort = row(tables["operators"], name="thrust::sort")
    assert (sort["calls"], sort["source"]) == (30, line_of("thrust", "thrust::sort("))
    assert max(function["depth"] for function in tables["functions"]) == 2
    assert {owner["owner"] for owner in tables["memory"]} == {"main", "rank_keys", "total"}


@each_build
@pytest.mark.parametrize("flags", [[], ["--step-at", "work"]], ids=["inferred", "step-at"])
def test_a_thread_for_each_gpu_is_one_loop(tmp_path, build, flags):
    def check(folder):
        steps = report(
            record(folder, "two_threads", build, devices=2, kernels="work=3ms"), *flags, views="steps"
        )["steps"]
        assert len(steps) == 30
        assert statistics.median(step["wall_ns"] for step in steps) == pytest.approx(3.2 * MS, rel=0.1)
        assert sum(step["kernels"] for step in steps) == 60

    with_retries(check, tmp_path)


RARE_CALLS = {
    "prefetch": {"cudaMemPrefetchAsync": 30},
    "hostfn": {"cudaLaunchHostFunc": 30},
    "callback": {"cudaStreamAddCallback": 30},
    "update": {"cudaGraphExecUpdate": 29 * 20, "cudaGraphDestroy": 30},
    "shapes": dict.fromkeys(["cudaMemcpy2D", "cudaMemcpy3D", "cudaMallocArray", "cudaFreeArray"], 30),
    "queries": {"cudaGetDeviceProperties": 30, "cudaMemGetInfo": 30, "cudaSetDevice": 60},
}


@each_build
@pytest.mark.parametrize("mode", RARE_CALLS)
def test_a_rare_call_is_a_row_and_is_not_blamed_on_the_program(tmp_path, build, mode):
    def check(folder):
        tables = report(
            record(folder, "unseen", build, mode, kernels="work=2ms"), views="api,findings,memory,steps"
        )
        assert {call["name"]: call["calls"] for call in tables["api"]}.items() >= RARE_CALLS[mode].items()
        assert len(tables["steps"]) == 30
        assert not {"host_code", "unseen_work", "memory_growth"} & {
            finding["kind"] for finding in tables["findings"]
        }
        if mode == "shapes":
            arrays = row(tables["memory"], pool="allocated", allocations=30)
            assert (arrays["allocated_bytes"], arrays["increase_bytes"]) == (30 * 16384 * 16384 * 4, 0)

    with_retries(check, tmp_path)


def test_phases_and_steps_can_be_functions(tmp_path):
    trace = record(tmp_path, "thrust", "O3", kernels="Onesweep=200us,=100us")
    rules = ["--phase", "forward=normalize", "--phase", "optimization=rank_*", "--phase", "backward=nothing"]
    tables = report(trace, *rules, views="model,notes,operators,steps")
    assert row(tables["model"], phase="forward")["kernel_ns"] == 3 * MS
    assert row(tables["model"], phase="optimization")["kernel_ns"] == 30 * MS
    assert row(tables["operators"], name="normalize")["device_ns"] == 3 * MS
    assert len(tables["steps"]) == 30
    assert [n["note"] for n in tables["notes"] if "--phase" in n["note"]] == [
        "--phase 'backward=nothing' matches no range or function."
    ]
    steps = report(trace, "--phase", "step=total", views="steps")["steps"]
    assert [(step["step"], step["kernels"]) for step in steps] == [(number, 2) for number in range(30)]


def test_single_launches_are_what_the_device_ran(tmp_path):
    trace = record(tmp_path, "lines", "O3", kernels="work=100us")
    launches = report(trace, views="single_launches")["single_launches"]
    assert [launch["type"] for launch in launches] == ["kernel", "memset", "kernel"] * 30
    assert [launch["step"] for launch in launches] == [step for step in range(30) for _ in range(3)]
    kernels = rows(launches, type="kernel")
    assert {(k["duration_ns"], k["grid"], k["block"], k["call"]) for k in kernels} == {
        (100_000, "1024x1x1", "256x1x1", "cudaLaunchKernel")
    }
    assert len({kernel["source"] for kernel in kernels}) == 2
    assert all(k["queued_ns"] == max(k["start_ns"] - k["call_start_ns"] - k["call_ns"], 0) for k in kernels)
    assert "single_launches" not in report(trace)


def test_a_launch_in_a_kernels_arguments_has_its_own_line(tmp_path):
    launches = report(record(tmp_path, "corners", "O0", "argument"), views="single_launches")[
        "single_launches"
    ]
    assert [launch["source"] for launch in launches] == [
        line_of("corners", text) for text in ("cudaLaunchKernel(", ">>>(helper())")
    ]


def test_a_function_that_begins_with_a_loop_is_one_step(tmp_path):
    trace = record(tmp_path, "corners", "O0", "stages")
    for flags in ([], ["--phase", "step=advance"]):
        assert [step["kernels"] for step in report(trace, *flags, views="steps")["steps"]] == [6] * 30


def test_a_signal_handler_may_sleep_inside_the_recorder(tmp_path):
    tables = report(record(tmp_path, "corners", "O3", "signals", kernels="=1us"), views="kernels")
    assert [kernel["calls"] for kernel in tables["kernels"]] == [3000, 3000]


@pytest.mark.parametrize(("mode", "fix"), [("swap", "cudaFree."), ("pinned", "cudaFreeHost.")])
def test_a_buffer_that_each_step_replaces_is_not_the_leak(tmp_path, mode, fix):
    findings = report(record(tmp_path, "corners", "O3", mode), views="findings")["findings"]
    leak = row(findings, kind="memory_growth")
    assert leak["source"] == line_of("corners", "// never freed")
    assert leak["advice"].endswith(fix)


def test_slow_output_in_a_loop_that_never_waits_has_the_lines_around_it(tmp_path):
    snapshot, first = (line_of("corners", text) for text in ("// the snapshot", "// the loop's first line"))

    def check(folder):
        quick, slow = (
            record(folder / each, "corners", "O3", "snapshots", each, kernels="=1ms") for each in ("0", "30")
        )
        tables = report(slow, views="steps,findings,notes")
        assert [step["kernels"] for step in tables["steps"]] == [2] * 100
        assert "the host runs ahead" in str(tables["notes"])
        finding = tables["findings"][0]
        assert (finding["kind"], finding["source"]) == ("outlier_step", first)
        assert f"after {snapshot} and before {first}" in finding["evidence"]
        assert report(quick, views="findings")["findings"] == []
        # A gate covers the whole run, where the upload is the function's first cudaMemcpy.
        said = kernspan("gate", "--baseline", quick, "--candidate", slow, status=1).stdout
        assert f"near {snapshot}" in " ".join(said.split())

    with_retries(check, tmp_path)


def test_a_pipeline_over_streams_is_healthy(tmp_path):
    def check(folder):
        trace = record(folder, "corners", "O3", "pipeline", kernels="inner=2ms")
        tables = report(trace, views="steps,findings,single_launches")
        assert ([step["kernels"] for step in tables["steps"]], tables["findings"]) == ([4] * 20, [])
        return rows(tables["single_launches"], call="cudaMemcpyAsync")

    copies = with_retries(check, tmp_path)
    uploads = [copy for copy in copies if copy["source"] == line_of("corners", "cudaMemcpyHostToDevice,")]
    assert len(uploads) == 80
    assert all(a["start_ns"] + a["duration_ns"] <= b["start_ns"] for a, b in itertools.pairwise(uploads))


@pytest.mark.parametrize("build", ["O0", "O3"])
def test_a_repeated_stack_is_not_taken_for_another_of_the_same_depth(tmp_path, build):
    functions = report(record(tmp_path, "corners", build, "depths"), views="functions")["functions"]
    launches = {each["name"]: each["launches"] for each in functions if each["name"].startswith("branch")}
    assert launches == {"branch<1>": 100, "branch<2>": 200, "branch<3>": 300}


def test_a_summary_has_no_single_launches(tmp_path):
    kernspan("summarize", record(tmp_path, "corners", "O0", "argument"), "-o", tmp_path / "summary")
    assert (
        "needs the trace"
        in kernspan("report", tmp_path / "summary", "--view", "single_launches", status=2).stderr
    )

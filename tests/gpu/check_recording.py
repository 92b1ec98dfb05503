"""Checks counts and bytes against the simulated device's log, and times against CUDA events.

The most basic checks come first.
"""

import json
import re
import signal

from gpu.assertions import assert_close, assert_equals_cupti_log, assert_healthy, named, problems
from gpu.machine import Skipped
from simulated.expected import assert_calls_equal, assert_memory_equals, assert_work_equals, written_name

# The driver may run a graph's memset as a kernel of its own.
CONVERTED_MEMSET = re.compile(r"memset\d*$")
# The driver calls that NVIDIA's runtime makes when it starts and ends, outside any recorded call.
RUNTIME_SETUP_CALLS = re.compile(
    "cu(Module|DevicePrimaryCtx|Ctx|Stream(Create|Destroy)|Event(Create|Destroy))"
)


def assert_same_work(tables, log):
    converted = [row for row in tables["kernels"] if CONVERTED_MEMSET.match(row["name"])]
    work = log.work
    if converted:
        memsets = [entry for entry in work if entry["graph"] and entry["name"] == "memset"]
        assert sum(row["calls"] for row in converted) == len(memsets), converted
        work = [entry for entry in work if entry not in memsets]
    own = [row for row in tables["kernels"] if row not in converted]
    assert_work_equals(tables | {"kernels": own}, work, times=False)


def assert_counts(machine, program, mode, predicted_by=None, timing="cupti", **how):
    tables = machine.report(machine.run(program, mode, **how))
    log = machine.predict(predicted_by or program, mode)
    assert_healthy(tables, timing)
    assert_same_work(tables, log)
    logged_names = {written_name(call) for call in log.of("call")}
    calls = [
        row
        for row in tables["api"]
        if row["name"] in logged_names or not RUNTIME_SETUP_CALLS.match(row["name"])
    ]
    assert_calls_equal({"api": calls}, log.of("call"))
    assert_memory_equals(tables, log)
    return tables


def check_shared_runtime(machine):
    tables = assert_counts(machine, "workloads", "everything")
    assert ("Simulated" in tables["run"][0]["devices"]) == machine.simulated
    return tables["run"][0]["devices"]


def check_raw_logs_of_cupti(machine):
    """Saves CUPTI's raw logs, and the double's. It runs early, because they explain other failures."""
    programs = [("workloads", mode) for mode in ("everything", "graphs", "built-graph", "reset")]
    for program in (*programs, ("driver_api", "virtual-memory")):
        machine.log_cupti(*program, on_the_double=True)
        machine.log_cupti(*program)
    log = machine.log_cupti(machine.plain_binary, "everything")
    return assert_equals_cupti_log(machine.report(machine.run(machine.plain_binary, "everything")), log)


def check_plain_nvcc_binary(machine):
    assert_counts(machine, machine.plain_binary, "everything", predicted_by="workloads")


def assert_times(machine, program, timing):
    run = machine.run(program, "timed", options=["--device-timing", timing])
    tables = machine.report(run)
    assert tables["run"][0]["device_timing"] == timing, tables["notes"]
    reported_ns = named(tables["operators"], "measured")["kernel_ns"]
    return assert_close("measured", reported_ns, sum(map(int, run.stdout.split())), launches=3)


def check_times_from_cupti(machine):
    return assert_times(machine, machine.plain_binary, "cupti")


def check_graphs(machine):
    for program in ("workloads", machine.plain_binary):
        tables = assert_counts(machine, program, "graphs", predicted_by="workloads")
        assert_close(
            "attention", named(tables["operators"], "attention")["kernel_ns"], 5 * 400000, launches=5
        )
    assert_counts(machine, "workloads", "built-graph")


def check_plain_preloading(machine):
    assert_counts(machine, "workloads", "everything", how="preload")


def check_per_thread_default_streams(machine):
    assert_counts(machine, "workloads-per-thread", "everything")


def check_operators_from_stacks(machine):
    tables = assert_counts(machine, machine.plain_binary, "unannotated", predicted_by="workloads")
    assert named(tables["operators"], "relax_mesh")["kernel_ns"] > 0


def check_driver_api(machine):
    for mode in ("everything", "virtual-memory", "graph"):
        assert_counts(machine, "driver_api", mode)


def check_device_reset(machine):
    assert_counts(machine, "workloads", "reset")


def check_two_devices(machine):
    if machine.gpus < 2:
        raise Skipped("there is one GPU")
    assert_counts(machine, "workloads", "devices")


def check_nccl(machine):
    """NCCL makes calls of its own as it starts, so only its kernels are counted."""
    if machine.gpus < 2:
        raise Skipped("there is one GPU")
    tables = machine.report(machine.run("collectives", "straggler", 2))
    assert sum(kernel["calls"] for kernel in tables["kernels"] if "nccl" in kernel["name"]) == 2 * 4
    waited_ns = {row["rank"]: row["device_ns"] for row in tables["communication"]}
    assert sorted(waited_ns) == [0, 1]
    assert all(waited_ns.values())


def check_graphs_in_a_window(machine):
    """The graph is made before the window opens."""
    tables = machine.report(machine.run("workloads", "graphs", options=["--steps", "1:3"]))
    assert not problems(tables), tables["health"]
    assert [(step["step"], step["device_ns"] >= 650000 * 0.98) for step in tables["steps"]] == [
        (step, True) for step in (1, 2, 3)
    ], tables["steps"]


def check_a_window_of_the_programs_own(machine):
    for program in ("workloads", machine.plain_binary):
        tables = machine.report(machine.run(program, "window", options=["--paused"]))
        inside = machine.predict("workloads", "window").of("kernel", name="_Z5scaleILi3EEvPf")
        assert not problems(tables), tables["health"]
        assert_work_equals(tables, inside, times=False)


def check_capture_under_event_timing(machine):
    tables = machine.report(machine.run("workloads", "graphs", 600000, options=["--device-timing", "events"]))
    assert [step["device_ns"] >= 400000 for step in tables["steps"]] == [True] * 5, tables["steps"]


def check_times_from_events(machine):
    assert_counts(machine, "workloads", "threads", timing="events", options=["--device-timing", "events"])
    return assert_times(machine, "workloads", "events")


def check_cublas(machine):
    machine.needs_real_gpu("cuBLAS")
    run = machine.run("gemm")
    tables = machine.report(run)
    assert not problems(tables), tables["health"]
    assert tables["kernels"]
    assert all(kernel["calls"] % 10 == 0 for kernel in tables["kernels"]), tables["kernels"]
    return assert_close("gemm", named(tables["operators"], "gemm")["kernel_ns"], int(run.stdout), launches=5)


def check_a_kill(machine):
    tables = machine.report(machine.run("workloads", "killed", status=-signal.SIGKILL))
    assert problems(tables) == {"truncated_files"}, tables["health"]
    spin = named(tables["kernels"], "spin")
    assert spin["calls"] == 10
    assert_close("spin", spin["total_ns"], 10 * 200000, launches=10)


def check_a_second_user_of_cupti(machine):
    for mode in ("subscribes-first", "subscribes-later", "never-subscribes"):
        seen = json.loads(machine.run("own_cupti", mode).stdout)
        assert (seen["kernels"], seen["memsets"], seen["foreign_buffers"]) == (5, 1, 0), (mode, seen)
        assert not seen["out_of_session"], (mode, seen)
        assert_close(mode, seen["kernel_ns"], 5 * 200000, launches=5)


def check_the_demo(machine):
    run = machine.run("train", 50)
    assert len(machine.report(run)["steps"]) == 50
    if not machine.simulated:
        first, last = map(float, re.search(r"loss (\S+) to (\S+)", run.stdout).groups())
        assert last < first, run.stdout
    return run.stdout.strip()

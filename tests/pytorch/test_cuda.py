"""Runs the CUDA build of PyTorch on the simulated device, and compares reports with the device's log.

`make test-older-torch` runs this file with other releases of torch.
"""

import json
import re
import subprocess
from collections import Counter
from functools import cache

import pytest
from harness import health, kernspan, report, row, rows
from pytorch.running import PYTHON, printed, run_python
from simulated.device import SIMULATE, duration_ns
from simulated.expected import assert_equals_log, total_ns
from simulated.marks import needs_nccl

STEPS = 6
# The MACs of one of the model's two layers on one batch. A step has two such products in the forward pass and
# three in the backward pass.
LAYER_MACS = 8 * 256 * 512
TORCHRUN = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"

both_modes = pytest.mark.parametrize("options", [[], ["--light"]], ids=["full", "light"])


def record(folder, mode, options=(), devices=1, kernels="", program="clients.py", **how):
    (folder / "log").mkdir(parents=True)
    settings = f"SIM_LOG={folder / 'log'}", f"SIM_DEVICES={devices}", f"SIM_KERNELS={kernels}"
    run = run_python(folder, program, mode, options=options, before=[SIMULATE, *settings], **how)
    assert "is not simulated" not in run.stderr
    return run, report(run.trace)


def phase(tables, name):
    return row(tables["model"], phase=name)


def macs(tables):
    return sum(operator["macs"] or 0 for operator in tables["flops"])


def kinds(tables):
    return [finding["kind"] for finding in tables["findings"]]


def assert_complete(run, tables, options, ranks=1):
    """Checks that the report equals the log, and has exactly the expected ranks and steps."""
    assert_equals_log(tables, run.log, pool="reserved")
    assert [each["rank"] for each in tables["run"]] == list(range(ranks))
    assert [(step["rank"], step["step"]) for step in tables["steps"]] == [
        (rank, step) for rank in range(ranks) for step in range(STEPS)
    ]
    assert not [each["name"] for each in tables["operators"] if "pybind11" in each["name"]]
    if not options:
        peaks = [row(tables["memory_peaks"], rank=rank, place=f"gpu:{rank}") for rank in range(ranks)]
        printed_peaks = [line["peak"] for line in printed(run) if "peak" in line]
        assert sorted(peak["peak_allocated_bytes"] for peak in peaks) == sorted(printed_peaks)


def logged_phases(log):
    """Returns kernel time by phase. Backward kernels are found by their thread, and Adam's by name."""
    launches = {(call["pid"], call["correlation"]): call for call in log.of("call")}
    times = Counter()
    for kernel in log.of("kernel"):
        if launches[kernel["pid"], kernel["correlation"]]["thread"] != kernel["pid"]:
            times["backward"] += duration_ns(kernel)
        elif "multi_tensor_apply" in kernel["name"] and not re.search("Copy|amp_foreach", kernel["name"]):
            times["optimization"] += duration_ns(kernel)
    return times


def assert_phases(run, tables, ranks=1):
    logged = logged_phases(run.log)
    assert phase(tables, "backward")["kernel_ns"] == logged["backward"] > 0
    # The first step also fills the optimizer's state.
    assert phase(tables, "optimization")["kernel_ns"] >= logged["optimization"] > 0
    assert phase(tables, "forward")["kernel_ns"] > 0
    assert [phase(tables, name)["calls"] for name in ("forward", "backward")] == [ranks * STEPS] * 2
    assert rows(tables["model"], phase="evaluation") == []


@both_modes
@pytest.mark.parametrize("mode", ["eager", "workers", "closure", "nvtx", "forked"])
@pytest.mark.one_in(2)
def test_the_same_training_has_the_same_phases_however_it_is_written(tmp_path, mode, options):
    run, tables = record(tmp_path, mode, options)
    assert_complete(run, tables, options)
    assert_phases(run, tables)
    assert phase(tables, "other")["kernel_ns"] == 0
    # The six kernels are two layers, relu, square, mean, and the gradient of the loss itself.
    assert phase(tables, "forward")["kernel_ns"] == STEPS * 6 * 10000
    assert re.fullmatch(r"torch 2\.\d+\.\d+\+cu\d+", tables["run"][0]["framework"])
    if not options:
        assert macs(tables) == STEPS * 5 * LAYER_MACS
        assert row(tables["operators"], name="aten::addmm")["kernel_ns"] == STEPS * 2 * 10000
        assert [each["name"] for each in tables["ranges"] if "op_id" in each["name"]] == []


@both_modes
@pytest.mark.parametrize("mode", ["autocast", "convolutions", "attention", "distillation", "two_stages"])
@pytest.mark.one_in(2)
def test_other_kinds_of_training(tmp_path, mode, options):
    run, tables = record(tmp_path, mode, options)
    assert_complete(run, tables, options)
    assert_phases(run, tables)


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.usefixtures("usual_gc")
def test_a_late_autograd_thread_does_not_abort_the_exit(tmp_path, recorded):
    """This fails in an environment where orderly_exit.py is not installed."""
    run = run_python(tmp_path, "exit_after_backward.py", recorded=recorded, before=[SIMULATE])
    assert "terminate called" not in run.stderr


def test_expandable_segments(tmp_path):
    run, tables = record(tmp_path, "eager", PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    assert run.log.of("allocate", name="physical")
    assert_complete(run, tables, [])


def test_with_no_compiler_backward_still_has_its_kernels(tmp_path):
    run, tables = record(tmp_path, "eager", CXX="no-such-c++", KERNSPAN_CACHE=tmp_path / "cache")
    assert_complete(run, tables, [])
    assert_phases(run, tables)


@both_modes
@pytest.mark.parametrize("mode", ["logging", "without_loader"])
def test_reading_the_loss_and_logging_belong_to_the_step_that_they_follow(tmp_path, mode, options):
    run, tables = record(tmp_path, mode, options, kernels="=5ms")
    assert_complete(run, tables, options)
    waits = run.log.of("call", name="cudaStreamSynchronize")
    waited_ns = total_ns(wait for wait in waits if duration_ns(wait) > 1_000_000)
    logged_ns = STEPS * 20_000_000 if mode == "logging" else 0
    assert phase(tables, "other")["cpu_ns"] >= waited_ns + logged_ns > 0
    # Each step waits for its own work, the last one too.
    assert all(step["cpu_ns"] >= step["device_ns"] for step in tables["steps"])
    assert phase(tables, "forward")["calls"] == STEPS
    assert "launch_bound" not in kinds(tables)


@both_modes
def test_a_step_of_inference_lasts_until_its_result_is_read(tmp_path, options):
    run, tables = record(tmp_path, "inference", options, kernels="=5ms")
    assert_complete(run, tables, options)
    assert [step["kernels"] for step in tables["steps"]] == [4] * STEPS
    assert all(step["cpu_ns"] >= step["device_ns"] for step in tables["steps"])
    assert [phase(tables, name)["kernel_ns"] for name in ("forward", "other")] == [
        STEPS * 15_000_000,
        STEPS * 5_000_000,
    ]


@both_modes
def test_a_metric_after_the_optimizer_belongs_to_its_step_and_to_no_phase(tmp_path, options):
    run, tables = record(tmp_path, "metric", options, kernels="=5ms")
    assert_complete(run, tables, options)
    forward = phase(tables, "forward")
    assert (forward["calls"], forward["kernel_ns"]) == (STEPS, STEPS * 6 * 5_000_000)
    assert len({step["kernels"] for step in tables["steps"][1:]}) == 1
    assert all(step["cpu_ns"] >= step["device_ns"] for step in tables["steps"])


@both_modes
@pytest.mark.parametrize(("mode", "fetches"), [("pseudo_labels", 1), ("two_loaders", 2)])
def test_a_call_without_gradients_in_every_step_is_not_evaluation(tmp_path, mode, fetches, options):
    run, tables = record(tmp_path, mode, options)
    assert_complete(run, tables, options)
    assert rows(tables["model"], phase="evaluation") == []
    assert phase(tables, "forward")["kernel_ns"] == STEPS * (3 + 6) * 10000
    assert phase(report(run.trace, "--steps", "2:2"), "dataloader")["calls"] == fetches


@both_modes
def test_evaluation_needs_no_loader(tmp_path, options):
    run, tables = record(tmp_path, "evaluation_of_a_copy", options)
    assert_complete(run, tables, options)
    assert phase(tables, "forward")["kernel_ns"] == STEPS * 6 * 10000
    kernels = [step["kernels"] for step in tables["steps"]]
    assert kernels[2] - 10 * 4 == kernels[1] == kernels[3]
    assert phase(tables, "evaluation")["calls"] == 1


def test_a_step_whose_gradients_overflow_is_a_step(tmp_path):
    trace = run_python(tmp_path, "clients.py", "overflow", "cpu", options=["--light"]).trace
    assert len(report(trace)["steps"]) == STEPS


@both_modes
def test_evaluation_is_a_phase_of_the_step_before_it(tmp_path, options):
    run, tables = record(tmp_path, "evaluation", options)
    assert_complete(run, tables, options)
    evaluation = phase(tables, "evaluation")
    assert (evaluation["calls"], evaluation["kernel_ns"]) == (2, (10 + 2) * 4 * 10000)
    assert evaluation["cpu_ns"] >= (10 + 2) * 20_000_000
    kernels = [step["kernels"] for step in tables["steps"]]
    assert kernels[2] - 10 * 4 == kernels[1] == kernels[3] == kernels[5]
    assert phase(report(run.trace, "--steps", "3:3"), "dataloader")["calls"] == 1
    slowest = max(tables["steps"][1:], key=lambda step: step["wall_ns"])
    evidence = row(tables["findings"], kind="outlier_step")["evidence"]
    assert slowest["step"] == 2
    assert re.match(r"Step 2 takes .* more than a typical step on evaluation\.", evidence)


@both_modes
@pytest.mark.parametrize(("mode", "products"), [("graph", 5), ("graphed_inference", 2)])
def test_each_replay_is_a_step_with_its_phases_and_arithmetic(tmp_path, mode, products, options):
    run, tables = record(tmp_path, mode, options)
    assert_complete(run, tables, options)
    # Each replay of torch 2.4 begins with two kernels that seed the random numbers.
    assert len({step["kernels"] for step in tables["steps"][2:]}) == 1
    assert phase(tables, "forward")["kernel_ns"] == STEPS * (6 if mode == "graph" else 3) * 10000
    assert (phase(tables, "backward")["kernel_ns"] > 0) == (mode == "graph")
    assert "launch_bound" not in kinds(tables)
    if not options:
        assert macs(tables) == STEPS * products * LAYER_MACS
        assert row(tables["modules"], name="Block")["macs"] == STEPS * 2 * LAYER_MACS
        last_two = report(run.trace, "--steps", "4:5")
        assert macs(last_two) == 2 * products * LAYER_MACS
        assert row(last_two["modules"], name="Block")["macs"] == 2 * 2 * LAYER_MACS


def test_a_module_that_replays_its_own_graphs_counts_their_work_once(tmp_path):
    run, tables = record(tmp_path, "graphed_module")
    assert_complete(run, tables, [])
    assert len({step["kernels"] for step in tables["steps"][1:]}) == 1
    steps = report(run.trace, "--steps", "0:5")
    assert macs(steps) == STEPS * 5 * LAYER_MACS
    in_passes_ns = phase(steps, "forward")["device_ns"] + phase(steps, "backward")["device_ns"]
    assert in_passes_ns / 2 < row(steps["modules"], name="Block")["device_ns"] < in_passes_ns


@both_modes
@pytest.mark.parametrize("mode", ["compiled", "compiled_graphs"])
@pytest.mark.one_in(2)
def test_compiling_adds_no_rank_and_no_flops(tmp_path, mode, options):
    """The first case compiles from scratch, in worker processes. The others may use a cached result."""
    empty_cache = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache", "TORCHINDUCTOR_COMPILE_THREADS": 2}
    run, tables = record(
        tmp_path, mode, options, **(empty_cache if mode == "compiled" and not options else {})
    )
    assert_complete(run, tables, options)
    assert any(kernel["name"].startswith("triton_") for kernel in tables["kernels"])
    assert [phase(tables, name)["calls"] for name in ("forward", "step")] == [STEPS] * 2
    assert phase(tables, "backward")["kernel_ns"] > 0
    if not options:
        assert macs(tables) == STEPS * 5 * LAYER_MACS


@both_modes
def test_the_replicas_of_data_parallel_count_as_the_model(tmp_path, options):
    run, tables = record(tmp_path, "data_parallel", options, devices=2)
    assert_complete(run, tables, options)
    assert phase(tables, "other")["kernel_ns"] == 0
    assert [phase(tables, name)["calls"] for name in ("forward", "backward")] == [STEPS] * 2
    if not options:
        assert {module["model"] for module in tables["modules"]} == {"DataParallel"}
        up = row(tables["modules"], name="module.up")
        assert (up["calls"], up["macs"]) == (2 * STEPS, STEPS * LAYER_MACS)


@needs_nccl
@both_modes
@pytest.mark.parametrize("mode", ["ddp", "fsdp"])
@pytest.mark.one_in(2)
def test_two_ranks_under_torchrun(tmp_path, mode, options):
    run, tables = record(tmp_path, mode, options, devices=2, launcher=TORCHRUN, GLOO_SOCKET_IFNAME="lo")
    assert_complete(run, tables, options, ranks=2)
    assert_phases(run, tables, ranks=2)
    for rank in (0, 1):
        assert row(tables["communication"], rank=rank)["device_ns"] > 0
    if not options:
        assert macs(tables) == 2 * STEPS * 5 * LAYER_MACS


@both_modes
def test_torch_profiler_gets_every_kernel_and_we_keep_steps_and_calls(tmp_path, options):
    run, tables = record(tmp_path, "profiler", options)
    assert printed(run)[0]["kernels"] == len(run.log.of("kernel"))
    assert health(tables).keys() == {"cupti_handovers", "untimed_events"}
    assert [len(tables["steps"]), *(phase(tables, name)["calls"] for name in ("forward", "backward"))] == [
        STEPS
    ] * 3
    launches = run.log.of("call", name="cudaLaunchKernel")
    assert row(tables["api"], name="cudaLaunchKernel")["calls"] == len(launches)


def test_the_shared_memory_of_workers_adds_to_the_hosts_and_does_not_replace_it(tmp_path):
    run, _ = record(tmp_path, "spawned_workers")
    exported = tmp_path / "trace.json"
    kernspan("export", run.trace, "--to", "chrome", "--steps", "1:4", "-o", exported)
    events = json.loads(exported.read_text())["traceEvents"]
    levels = [
        event["args"]["Total Allocated"]
        for event in events
        if event["name"] == "[memory]" and event["args"]["Device Type"] == 0
    ]
    dataset_bytes = STEPS * 8 * 256 * 4
    assert len(set(levels)) > 1
    assert min(levels) >= dataset_bytes


@cache
def can_import(module):
    return (
        subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True, check=False).returncode == 0
    )


def test_cuspy_gets_its_subscription(tmp_path):
    if not can_import("torch.profiler._cuspy"):
        pytest.skip(f"the torch of {PYTHON} has no Cuspy")
    _, tables = record(tmp_path, "cuspy", ["--light"])
    assert (health(tables)["cupti_handovers"], len(tables["steps"])) == (1, STEPS)


@both_modes
def test_numba(tmp_path, options):
    if not can_import("numba_cuda"):
        pytest.skip(f"{PYTHON} has no Numba")
    run, tables = record(tmp_path, "", options, program="numba_kernels.py")
    assert_equals_log(tables, run.log)
    assert ([kernel["calls"] for kernel in tables["kernels"]], len(tables["run"])) == ([5], 1)

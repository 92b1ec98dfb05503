"""Checks real clients, if they are installed. Each report must match CUPTI's raw log of the same program."""

from functools import cache
from pathlib import Path

from gpu.assertions import assert_equals_cupti_log, assert_healthy, kernel_count, named, problems
from gpu.machine import needs_packages
from pytorch.running import printed

HERE = Path(__file__).parent
STEPS = 6
TRAINING = "train.py", "small", "--device=cuda", "--steps=20"


def assert_counts(machine, program, *arguments, options=(), **variables):
    run = machine.python(program, *arguments, options=options, **variables)
    tables = machine.report(run)
    log = machine.python(program, *arguments, how="cupti", **variables).log
    assert_healthy(tables)
    assert len(tables["run"]) == 1, tables["run"]
    return run, tables, assert_equals_cupti_log(tables, log)


def assert_steps_and_phases(tables):
    assert [step["step"] for step in tables["steps"]] == list(range(STEPS)), tables["steps"]
    for phase in ("forward", "backward", "optimization"):
        assert named(tables["model"], phase, key="phase")["kernel_ns"] > 0, tables["model"]


def assert_trains(machine, mode, **how):
    needs_packages("torch")
    run, tables, remark = assert_counts(machine, "clients.py", mode, **how)
    assert_steps_and_phases(tables)
    if "--light" not in how.get("options", ()):
        peak = named(tables["memory_peaks"], "gpu:0", key="place")
        assert peak["peak_allocated_bytes"] == printed(run)[-1]["peak"] <= peak["peak_reserved_bytes"], peak
    return remark


def check_pytorch_light(machine):
    return assert_trains(machine, "eager", options=["--light"])


def check_pytorch_with_forked_workers(machine):
    return assert_trains(machine, "workers")


def check_pytorch_graphs(machine):
    return assert_trains(machine, "graph")


@cache
def under_torch_profiler(machine):
    needs_packages("torch")
    return printed(machine.python(*TRAINING, "--profiler", how="bare"))[0]


def check_pytorch_together_with_torch_profiler(machine):
    """After the handover of CUPTI, torch.profiler must see every kernel, and the losses must be equal."""
    alone = under_torch_profiler(machine)
    run = machine.python(*TRAINING, "--profiler")
    together, tables = printed(run)[0], machine.report(run)
    assert (together["losses"], together["kernels"]) == (alone["losses"], alone["kernels"])
    assert (len(tables["steps"]), "cupti_handovers" in problems(tables)) == (20, True), tables["health"]


def check_pytorch_beside_torch_profiler(machine):
    """The margin is wide: the kernels take microseconds, and the GPU's clock speed may vary between runs."""
    alone = under_torch_profiler(machine)
    run = machine.python(*TRAINING)
    tables = machine.report(run)
    assert printed(run)[0]["losses"] == alone["losses"]
    kernels = sum(step["kernels"] for step in tables["steps"])
    assert kernels == alone["kernels"], f"{kernels} kernels, and torch.profiler saw {alone['kernels']}"
    ratio = named(tables["model"], "step", key="phase")["kernel_ns"] / alone["kernel_ns"]
    assert 0.75 < ratio < 1.25, f"kernel time is {ratio:.3f} of torch.profiler's"
    return f"{ratio:.3f} of its kernel time"


def check_pytorch_expandable_segments(machine):
    return assert_trains(machine, "eager", PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")


def check_pytorch_nccl_with_one_rank(machine):
    return assert_trains(machine, "ddp_alone", NCCL_SOCKET_IFNAME="lo")


def assert_runs_five_times(machine, program, kernel, **variables):
    _, tables, remark = assert_counts(machine, program, **variables)
    calls = {row["name"]: row["calls"] for row in tables["kernels"]}
    assert [number for name, number in calls.items() if kernel in name] == [5], calls
    return remark


def check_triton(machine):
    needs_packages("torch", "triton")
    return assert_runs_five_times(machine, "triton_kernels.py", "scale")


def check_numba(machine):
    needs_packages("numba_cuda")
    return assert_runs_five_times(machine, "numba_kernels.py", "scale")


def check_cupy(machine):
    needs_packages("cupy")
    machine.needs_real_gpu("CuPy's static runtime")
    return assert_runs_five_times(machine, HERE / "cupy_kernels.py", "scale")


def check_jax(machine):
    needs_packages("jax", "jax_plugins")
    machine.needs_real_gpu("JAX")
    variables = {"JAX_PLATFORMS": "cuda", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return assert_runs_five_times(machine, HERE / "jax_kernels.py", "fusion", **variables)


def check_pytorch_compiled(machine):
    """Inductor tunes kernels by timing them, so two runs may launch different numbers of kernels."""
    needs_packages("torch", "triton")
    tables = machine.report(machine.python("clients.py", "compiled", TORCHINDUCTOR_COMPILE_THREADS=2))
    assert_healthy(tables)
    assert_steps_and_phases(tables)
    assert len(tables["run"]) == 1, tables["run"]
    assert any(kernel["name"].startswith("triton_") for kernel in tables["kernels"]), tables["kernels"]
    return f"{kernel_count(tables)} kernels"

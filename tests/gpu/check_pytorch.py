"""A training step on CUDA, beside torch.profiler and together with it."""

import subprocess
import sys

from gpu.machine import Skipped, named, report
from pytorch.running import printed, run_python


def train(machine, *flags, **how):
    machine.needs_real_gpu("PyTorch on CUDA")
    probe = [sys.executable, "-c", "import torch; assert torch.cuda.is_available()"]
    if subprocess.run(probe, capture_output=True, check=False).returncode:
        raise Skipped(f"{sys.executable} has no PyTorch for CUDA; set PYTHON")
    run = run_python(next(machine.folders), "train.py", "small", "--device=cuda", "--steps=20", *flags, **how)
    return run, printed(run)[0]


def check_pytorch_beside_torch_profiler(machine):
    _, peer = train(machine, "--profiler", recorded=False)
    run, recorded = train(machine)
    tables = report(run)
    assert recorded["losses"] == peer["losses"]
    assert (len(tables["steps"]), tables["run"][0]["device_timing"]) == (20, "cupti"), tables["notes"]
    assert named(tables["modules"], "Sequential")["device_ns"] > 0
    kernels = sum(step["kernels"] for step in tables["steps"])
    assert kernels == peer["kernels"], f"{kernels} kernels, and torch.profiler saw {peer['kernels']}"
    ratio = (
        sum(phase["kernel_ns"] for phase in tables["model"] if phase["phase"] == "step") / peer["kernel_ns"]
    )
    assert 0.85 < ratio < 1.15, f"kernel time is {ratio:.3f} of torch.profiler's"
    return f"{ratio:.3f} of its kernel time"


def check_pytorch_together_with_torch_profiler(machine):
    _, alone = train(machine, "--profiler", recorded=False)
    run, together = train(machine, "--profiler")
    assert (together["losses"], together["kernels"]) == (alone["losses"], alone["kernels"])
    tables = report(run)
    assert len(tables["steps"]) == 20
    assert "cupti_handovers" in [row["problem"] for row in tables["health"]]

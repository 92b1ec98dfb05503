"""Real PyTorch on the simulated device: planted waste is found, and bytes and FLOPs match the tensors."""

import pytest
from harness import report, row
from pytorch.running import printed, run_python
from simulated.device import SIMULATE


def record(folder, program, *arguments, options=()):
    run = run_python(folder, program, *arguments, options=options, before=[SIMULATE, "SIM_KERNELS==5ms"])
    assert "is not simulated" not in run.stderr
    return run


def device_findings(run):
    return [each for each in report(run.trace, views="findings")["findings"] if each["device_saving_ns"]]


# The finding, the words that name its place, and those of the advice that the fixed program follows.
FAULTS = {
    "unfused": (
        "unfused",
        "layers.*.norm (pow, mean, add, rsqrt, mul, mul on bf16 [8, 1024, 1024])",
        "torch.compile",
    ),
    "unfused_attention": (
        "unfused_attention",
        "Attention (aten::softmax on bf16 [4, 8, 1024, 1024])",
        "scaled_dot_product_attention",
    ),
    "unfused_optimizer": ("unfused_optimizer", "Optimizer.step#AdamW.step", "fused=True"),
    "misaligned": ("misaligned", "head (aten::linear on bf16 [1024, 768] x [768, 50257])", "multiples of 8"),
    "no_tensor_cores": (
        "no_tensor_cores",
        "fp32 [2048, 2048] x [2048, 2048]",
        "set_float32_matmul_precision",
    ),
    "no_autocast": ("no_tensor_cores", "Linear (aten::linear", "torch.autocast"),
    "layout": ("layout", "Conv2d (aten::conv2d on bf16 [32, 64, 56, 56] x [64, 64, 3, 3])", "channels_last"),
    "small_grid": ("small_grid", "Softmax (aten::softmax on bf16 [4, 200000])", "stack the tensors"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.one_in(2)
def test_a_planted_fault_is_found_and_its_advice_removes_it(tmp_path, fault):
    kind, place, advice = FAULTS[fault]
    (finding,) = device_findings(record(tmp_path / "slow", "device_faults.py", fault))
    assert finding["kind"] == kind
    line = finding["source"].rpartition("/")[2]
    assert line.startswith("device_faults.py:")
    assert f" at {line}" in finding["evidence"]
    assert place in finding["evidence"].replace(f" at {line}", "")
    assert advice in finding["advice"]
    assert finding["saving_ns"] > 0

    fixed = record(tmp_path / "fixed", "device_faults.py", fault, "fixed")
    assert device_findings(fixed) == []
    if fault == "unfused":
        compiled = [each for each in report(fixed.trace)["roofline"] if each["name"].startswith("triton_")]
        assert max(each["bytes"] // each["calls"] for each in compiled) == 2 * (2 * 8 * 1024 * 1024 + 1024)


def test_a_light_recording_finds_a_chain_from_its_kernels_alone(tmp_path):
    (finding,) = device_findings(record(tmp_path, "device_faults.py", "unfused", options=["--light"]))
    assert "pow_tensor_scalar, mean, add, rsqrt, mul, mul" in finding["evidence"]


def test_the_bytes_are_those_of_the_real_tensors(tmp_path):
    run = record(tmp_path, "traffic.py")
    (expected,) = printed(run)
    found = report(run.trace, "--by", "step", views="roofline")["roofline"]
    assert len(expected) > 25
    assert [
        [name, row(found, step=step, name=name)["bytes"]] for step, (name, _) in enumerate(expected)
    ] == expected


@pytest.mark.parametrize("mode", ["plain", "reentrant", "nonreentrant", "functions"])
def test_recomputation_is_not_useful_work(tmp_path, mode):
    """Each of four layers has one product in the forward pass, and two in the backward pass."""
    tables = report(record(tmp_path, "recomputation.py", mode).trace, views="steps,mfu")
    product_flops = 2 * 256**3
    assert tables["steps"][-1]["flops"] == 12 * product_flops
    assert row(tables["mfu"])["recomputed_flops"] == (0 if mode == "plain" else 3 * 4 * product_flops)

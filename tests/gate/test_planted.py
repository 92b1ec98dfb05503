"""Plants changes in programs on the simulated device. The first cause must be the planted one, at its size.

The sizes come from the times that the device is given, or from its own log. The programs keep the device
busy, so that little of the host's noise reaches the step.
"""

import json

import pytest
from harness import BUILD, kernspan
from pytorch.running import run_python
from simulated.device import SIMULATE, duration_ns, simulate

MS = 1_000_000
TORCH_STEPS = 5
TORCH_KERNELS = "simulated_gemm=100us/block,=3ms"


def first_cause(before, after):
    tables = json.loads(kernspan("diff", before.trace, after.trace, "--format", "json").stdout)["tables"]
    step = next(each for each in tables["changes"] if each["metric"] == "wall_ns")
    assert sum(cause["change_ns"] for cause in tables["explanation"]) == step["change"]
    return tables["explanation"][0]


def run_solver(folder, change):
    return simulate(folder, BUILD / "tests/gate/planted", change)


@pytest.fixture(scope="module")
def solver(tmp_path_factory):
    return run_solver(tmp_path_factory.mktemp("solver"), "nothing")


@pytest.mark.parametrize(
    ("change", "cause", "reason", "detail", "size_ms"),
    [
        ("slower", "residual(float*) in measure_error", "same kernels slower", "planted.cu:", 15),
        ("sweeps", "smooth(float*) in relax_mesh", "more calls", "2 -> 4 calls", 30),
        ("tiled", "relax_mesh", "other kernels", "smooth(float*) -> smooth_tiled(float*)", 20),
        ("grid", "residual(float*) in measure_error", "other shapes", "-> grid 3000x1x1", 20),
        ("copy", "Memcpy HtoD in upload", "other shapes", "11.4 MiB -> 458 MiB", 19.5),
        ("serial", "GPU work on several streams", "less overlap", "runs beside other work", 20),
        ("sync", "cudaStreamSynchronize in main", "more waiting", "0 -> 1 calls", 30),
        ("sleep", "host code in nanosleep", "host slower", "", 50),
    ],
)
def test_a_change_in_a_cuda_program(solver, tmp_path, change, cause, reason, detail, size_ms):
    found = first_cause(solver, run_solver(tmp_path, change))
    assert (found["cause"], found["reason"]) == (cause, reason)
    assert detail in (found["detail"] or "")
    assert found["change_ns"] == pytest.approx(size_ms * MS, rel=0.1)


def train(folder, change):
    (folder / "log").mkdir(parents=True)
    rules = ("vectorized_layer_norm=40ms," if change == "slower" else "") + TORCH_KERNELS
    device = [SIMULATE, f"SIM_KERNELS={rules}", f"SIM_LOG={folder / 'log'}"]
    return run_python(folder, "planted.py", change, before=device)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return train(tmp_path_factory.mktemp("training"), "nothing")


def kernel_ns_per_step(run):
    return sum(map(duration_ns, run.log.of("kernel"))) / TORCH_STEPS


@pytest.mark.parametrize(
    ("change", "cause", "reason", "sleep_ms"),
    [
        ("slower", "aten::layer_norm in blocks.*.norm (forward)", "same kernels slower", 0),
        ("wider", "blocks.1.mlp", "other shapes", 0),
        ("deeper", "blocks.*", "more calls", 0),
        ("attention", "blocks.*.attention", "other operators", 0),
        ("optimizer", "aten::add_ (optimization)", "other operators", 0),
        ("loading", "host code (dataloader)", "host slower", 200),
        ("logger", "host code after aten::item", "host slower", 200),
    ],
)
@pytest.mark.one_in(2)
def test_a_change_in_a_pytorch_program(training, tmp_path, change, cause, reason, sleep_ms):
    changed = train(tmp_path, change)
    found = first_cause(training, changed)
    assert found["cause"].endswith(cause)
    assert found["reason"] == reason
    size_ns = sleep_ms * MS or kernel_ns_per_step(changed) - kernel_ns_per_step(training)
    assert found["change_ns"] == pytest.approx(size_ns, rel=0.1)

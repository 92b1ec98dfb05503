"""Records real vLLM and SGLang on the simulated device. `make test-engines` installs them and runs this."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, KERNSPAN, report, row, rows
from serving.programs.engine_load import BURSTS, GRAPH_SIZES, OUTPUT_TOKENS, PAUSE_S
from simulated.device import SIMULATE, clean_environment

PROGRAMS = Path(__file__).with_name("programs")
INSTALLED = {
    name.partition("-")[0]: BUILD / f"engine-{name}" for name in os.environ.get("ENGINES", "").split()
}
pytestmark = pytest.mark.skipif(not INSTALLED, reason="only `make test-engines` installs the engines")

# vLLM sends usage statistics by default, and both engines look for the machine's outside address. The
# namespace has only a loopback interface, in case a release adds more of the kind.
LOOPBACK_ONLY = "unshare", "--map-root-user", "--net", sys.executable, PROGRAMS / "loopback_only.py"
PRIVATE = dict.fromkeys(
    ["VLLM_NO_USAGE_STATS", "DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"], "1"
)
PRIVATE |= dict.fromkeys(["VLLM_HOST_IP", "SGLANG_HOST_IP"], "127.0.0.1")
PRIVATE |= dict.fromkeys(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], "lo")
# The simulated device cannot run kernels that FlashInfer or the CuTe DSL compile.
SIMULATED = {"VLLM_USE_FLASHINFER_SAMPLER": "0", "SGLANG_FORCE_FUSED_OP_BACKEND": "torch"}
SIMULATED |= {"VLLM_WORKER_MULTIPROC_METHOD": "spawn", "LD_LIBRARY_PATH": BUILD / "tests/simulator/nvml"}

RUNS = {"vllm": ("vllm", 1), "vllm_on_two_gpus": ("vllm", 2), "sglang": ("sglang", 1)}


@pytest.fixture(scope="module", params=RUNS)
def served(request, tmp_path_factory):
    """Returns the engine's name, its number of GPUs, and the tables of its trace."""
    engine, gpus = RUNS[request.param]
    folder, programs = tmp_path_factory.mktemp(request.param), INSTALLED[engine] / "bin"
    own = {"HOME": BUILD / "cache/engines", "PATH": f"{programs}:{os.environ['PATH']}"}
    device = SIMULATE, f"SIM_DEVICES={gpus}", "SIM_KERNELS=gemm=200us"
    program = programs / "python", PROGRAMS / f"{engine}_engine.py", gpus
    environment = (
        clean_environment() | PRIVATE | SIMULATED | own | {"KERNSPAN_CACHE": os.environ["KERNSPAN_CACHE"]}
    )
    del environment["SKIP_GC"]
    with (folder / "output.txt").open("w") as output:
        ended = subprocess.run(
            list(map(str, [*LOOPBACK_ONLY, *device, KERNSPAN, "record", "--", *program])),
            cwd=folder,
            env={name: str(value) for name, value in environment.items()},
            stdout=output,
            stderr=output,
            timeout=900,
            check=False,
        )
    assert ended.returncode == 0, (folder / "output.txt").read_text()[-5000:]
    return engine, gpus, report(folder / "run.kspan")


def test_each_worker_has_steps_with_all_the_tokens(served):
    _, gpus, tables = served
    requests = sum(map(len, BURSTS))
    decoded = requests * (OUTPUT_TOKENS - 1)  # the prefill gives the first
    ranks = {step["rank"] for step in tables["steps"]}
    assert len(ranks) == gpus
    for rank in ranks:
        steps = rows(tables["steps"], rank=rank)
        assert {step["kind"] for step in steps} - {"mixed"} == {"prefill", "decode"}
        assert sum(step["tokens"] for step in steps) == sum(map(sum, BURSTS)) + decoded
        assert {step["requests"] for step in rows(steps, kind="decode")} >= set(map(len, BURSTS))
    assert sum(each["tokens"] for each in tables["serving"]) == sum(map(sum, BURSTS)) + decoded
    assert not [each for each in tables["notes"] if "cannot be recorded" in each["note"]]


def test_the_waits_for_requests_are_in_no_step(served):
    _, _, tables = served
    decode = row(tables["serving"], kind="decode")
    assert decode["sampling_ns"] > 0
    assert decode["p99_ns"] < PAUSE_S * 1e9 / 2
    for worker in (each for each in tables["run"] if each["steps"]):
        assert worker["waiting_for_requests_ns"] > 0.95 * (len(BURSTS) - 1) * PAUSE_S * 1e9


def test_the_products_of_each_replayed_graph_have_its_size(served):
    _, _, tables = served
    replayed = {min(size for size in GRAPH_SIZES if size >= len(burst)) for burst in BURSTS[:-1]}
    products = rows(tables["roofline"], name="aten::mm", bound="memory")
    assert replayed <= {int(each["sizes"].partition("x")[0]) for each in products}
    assert row(tables["serving"], kind="decode")["peak"] == "bandwidth"
    for size in rows(tables["batch_sizes"], kind="decode"):
        assert size["in_graphs"] == (size["to_size"] <= GRAPH_SIZES[-1])


def test_replayed_kernels_have_their_modules_unless_the_model_is_compiled(served):
    engine, gpus, tables = served
    if (engine, gpus) == ("vllm", 1):
        pytest.skip("a compiled model calls no submodules")
    decodes = row(tables["serving"], kind="decode")["steps"]
    assert row(tables["modules"], name="model.layers.1.mlp.down_proj")["device_ns"] > gpus * decodes * 200_000


def test_the_cache_is_no_leak_and_a_wait_no_fault(served):
    _, _, tables = served
    assert not {finding["kind"] for finding in tables["findings"]} & {
        "memory_growth",
        "dataloader",
        "unseen_work",
    }
    assert not [each for each in tables["findings"] if "DataLoader" in each["advice"]]

"""Tests NVIDIA's real CUPTI and NCCL, as far as they work without a GPU, and the search for CUPTI."""

import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from harness import BUILD, ROOT, report
from native.running import run
from recorder.recording import PRELOADED, SUBJECT, collectives, files, kernels, settings
from simulated.device import PROGRAMS, simulate
from simulated.expected import assert_equals_log

SIMULATOR = BUILD / "tests/simulator"

# With no communicator each call fails, but only after NCCL has opened its range.
NCCL_CALLS = """
import ctypes, sys
nccl, size = ctypes.CDLL(sys.argv[1]), ctypes.c_size_t
float16, float32, float64 = 6, 7, 8
nccl.ncclAllReduce(None, None, size(1000), float32, 0, None, None)
nccl.ncclGroupStart()
nccl.ncclSend(None, size(10), float16, 3, None, None)
nccl.ncclGroupEnd()
nccl.ncclBcast(None, size(10), float64, 2, None, None)
"""


@cache
def toolkit():
    return Path(subprocess.check_output(["make", "--silent", "print-CUDA_ROOT"], cwd=ROOT, text=True).strip())


def from_toolkit(pattern):
    folders = ("lib64", "lib", "include", "extras/CUPTI/lib64", "extras/CUPTI/include")
    found = [path for folder in folders for path in (toolkit() / folder).glob(pattern)]
    return found[0] if found else pytest.skip(f"the toolkit has no {pattern}")


@pytest.fixture
def cupti():
    version = re.search(r"#define CUPTI_API_VERSION +(\d+)", from_toolkit("cupti_version.h").read_text())
    if int(version[1]) >= 130200:
        pytest.skip("this CUPTI crashes without a real driver")
    return from_toolkit("libcupti.so.13")


def exports(library, version):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(rf" (\w+)@+{re.escape(version)}$", symbols, re.MULTILINE))


@pytest.mark.parametrize("mode", ["everything", "graphs", "devices"])
def test_nvidias_record_iterator_gives_the_same_report_from_simulated_buffers(tmp_path, cupti, mode):
    done = simulate(tmp_path, "workloads", mode, devices=2, iterator=cupti)
    assert_equals_log(report(done.trace), done.log)


def test_nvidias_cupti_has_every_needed_function_and_events_are_used_when_it_fails(tmp_path, cupti):
    done = run(tmp_path, SUBJECT, "work", 3, env=settings(cupti=str(cupti)))
    assert "CUDA events stand in for CUPTI, because CUPTI refused with CUPTI_ERROR_" in done.stderr
    tables = report(tmp_path / "run.kspan")
    assert (tables["run"][0]["device_timing"], kernels(tables)) == ("events", 3)


def test_each_wrapper_of_cupti_has_the_name_and_version_of_a_real_function():
    wrapped = exports(PRELOADED["LD_PRELOAD"], "libcupti.so.13")
    assert "cuptiSubscribe" in wrapped
    assert wrapped <= exports(from_toolkit("libcupti.so.13"), "libcupti.so.13")


@pytest.mark.parametrize(
    ("runtime", "place", "variable"),
    [
        ("nvidia/cuda_runtime/lib", "nvidia/cuda_cupti/lib", None),
        ("cuda/lib64", "cuda/extras/CUPTI/lib64", None),
        ("cuda/targets/x86_64-linux/lib", "cuda/extras/CUPTI/lib64", None),
        ("elsewhere", "home/extras/CUPTI/lib64", "CUDA_HOME"),
        ("elsewhere", "home/lib", "CONDA_PREFIX"),
        ("elsewhere", "prefix/lib/python3.12/site-packages/nvidia/cuda_cupti/lib", None),
        ("elsewhere", "prefix/lib64/python3.12/site-packages/nvidia/cuda_cupti/lib", None),
        ("elsewhere", "prefix/nvidia/cuda_cupti/lib", None),
        ("elsewhere", "home/lib/python3.12/site-packages/nvidia/cuda_cupti/lib", "PATH"),
    ],
)
def test_cupti_is_found_by_the_runtime_a_named_toolkit_or_the_recorder(tmp_path, runtime, place, variable):
    """The test uses version 12, which the machine's own toolkit cannot supply."""
    for folder in (runtime, place, "prefix/lib", "home/bin"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    for name in ("libcudart.so.12", "libcuda.so.1", "libsimdevice.so"):
        shutil.copy(SIMULATOR / name, tmp_path / runtime)
    shutil.copy(SIMULATOR / "libcupti.so.13", tmp_path / place / "libcupti.so.12")
    recorder = shutil.copy(PRELOADED["LD_PRELOAD"], tmp_path / "prefix/lib")
    env = dict.fromkeys(["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"], "/none")
    env |= {variable: str(tmp_path / ("home/bin" if variable == "PATH" else "home"))} if variable else {}
    env |= {"LD_LIBRARY_PATH": str(tmp_path / runtime), "LD_PRELOAD": recorder}
    assert run(tmp_path, PROGRAMS / "workloads-12", "launches", env=env).stderr == ""
    assert report(tmp_path / "run.kspan")["run"][0]["device_timing"] == "cupti"


def test_nvidias_nccl_reports_bytes_and_peer_through_nvtx_without_a_wrapper(tmp_path):
    run(tmp_path, sys.executable, "-c", NCCL_CALLS, from_toolkit("libnccl.so.2"), env=PRELOADED)
    kept = [(name, size_bytes, peer) for name, size_bytes, *_, peer in collectives(*files(tmp_path))]
    assert kept == [("ncclAllReduce", 4000, -1), ("ncclSend", 20, 3), ("ncclBroadcast", 80, 2)]
    assert report(tmp_path / "run.kspan")["ranges"] == []


@pytest.mark.parametrize(
    ("library", "header", "pattern"),
    [
        ("RUNTIME", "driver_types.h", r"cudaError(?!ApiFailureBase)\w+"),
        ("DRIVER", "cuda.h", r"CUDA_ERROR_\w+"),
        ("NCCL", "nccl.h", r"nccl(?:\w+Error|Invalid\w+)"),
    ],
)
def test_the_names_of_errors_agree_with_the_headers(library, header, pattern):
    """Another release of a header may have a few errors more or fewer."""
    listed = (ROOT / "analyzer/model/call_errors.def").read_text()
    ours = {name: number for number, name in re.findall(rf"CALL_ERROR\({library}, (\d+), (\w+)\)", listed)}
    theirs = dict(re.findall(rf"\b({pattern})\s*=\s*(\d+)", from_toolkit(header).read_text()))
    shared = ours.keys() & theirs.keys()
    assert len(shared) >= 0.9 * len(theirs) > 0
    assert {name: ours[name] for name in shared} == {name: theirs[name] for name in shared}

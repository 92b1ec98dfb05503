"""Tests NVIDIA's real libcudart, whose calls all fail without a driver, and the recorder's footprint."""

import re
import subprocess
from collections import Counter

import pytest
from harness import HAS_GPU, report, row
from native.running import run
from recorder.recording import PRELOADED, SUBJECTS, calls_and_results, files

INSUFFICIENT_DRIVER, NEEDS_NEWER_DRIVER = 35, 36

needs_no_driver = pytest.mark.skipif(HAS_GPU, reason="this machine has a GPU")
needs_cuda_12 = pytest.mark.skipif(
    not (SUBJECTS / "every_call-12").exists(), reason="run scripts/setup --test"
)


@needs_no_driver
@pytest.mark.parametrize("major", [pytest.param(12, marks=needs_cuda_12), 13, "newest"])
def test_every_call_is_recorded_with_its_error_and_one_message_says_why_times_are_missing(tmp_path, major):
    program = SUBJECTS / f"every_call-{major}"
    alone = run(tmp_path, program)
    recorded = run(tmp_path, program, env=PRELOADED)
    assert recorded.stdout == alone.stdout
    assert re.fullmatch(
        r"kernspan: Device times are missing, because no CUDA driver is loaded\..*\n", recorded.stderr
    )

    made = [line.split() for line in alone.stdout.splitlines()]
    expected = Counter((re.sub(r"^__|(_v2)?(_pt[sd][sz])?$", "", name), int(result)) for name, result in made)
    assert len(made) > 100
    assert expected["cudaMalloc", INSUFFICIENT_DRIVER] == 1
    assert calls_and_results(*files(tmp_path)) == expected
    assert row(report(tmp_path / "run.kspan")["api"], name="cudaMemcpyAsync")["errors"] == 2


@needs_no_driver
@needs_cuda_12
def test_two_runtimes_in_one_process_each_get_their_own_calls(tmp_path):
    command = [SUBJECTS / "host", "keep", SUBJECTS / "cuda-12.so", "keep", SUBJECTS / "first.so"]
    # Only runtime 13 is the simulated one, so only its calls succeed.
    (tmp_path / "libraries").mkdir()
    for name in ("libcudart.so.13", "libcuda.so.1", "libsimdevice.so"):
        (tmp_path / "libraries" / name).symlink_to(SUBJECTS.parent / "simulator" / name)
    done = run(tmp_path, *command, env=PRELOADED | {"LD_LIBRARY_PATH": str(tmp_path / "libraries")})
    assert done.stdout.split() == ["0", str(2 * NEEDS_NEWER_DRIVER), "0"]
    assert calls_and_results(*files(tmp_path)) == {
        (name, result): 1 for name in ("cudaMalloc", "cudaFree") for result in (0, NEEDS_NEWER_DRIVER)
    }


def test_a_program_without_cuda_sees_no_cuda_symbol_and_gets_a_message_but_no_file(tmp_path):
    done = run(tmp_path, SUBJECTS / "host", env=PRELOADED)
    assert done.stdout == "0\n"
    assert done.stderr.startswith("kernspan: nothing was recorded")
    assert list(tmp_path.iterdir()) == []


def test_the_recorder_links_only_the_c_library_and_exports_no_internal_symbol():
    library = PRELOADED["LD_PRELOAD"]
    needed = re.findall(r"NEEDED.*\[(.*)\]", subprocess.check_output(["readelf", "-d", library], text=True))
    assert all(re.match(r"libc\.|libdl\.|libpthread\.|ld-linux", name) for name in needed)
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--extern-only", library], text=True)
    of_libc = "f?exec|_[eE]xit|quick_exit|u?sleep|(clock_)?nanosleep|dlclose|pipe2|__asan_default_options"
    intended = f"(__)?cu|nccl|MPI_|libcu|InitializeInjection|kernspan_|_ZN3c10|{of_libc}"
    assert [line for line in symbols.splitlines() if not re.match(intended, line.split()[-1])] == []

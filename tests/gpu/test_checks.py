"""Tests the logic of gpu-check itself, on the simulated device."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from gpu import archive, check_recording, main
from gpu.assertions import assert_equals_cupti_log
from gpu.machine import Machine
from gpu.processes import TimedOut, execute, read
from harness import HAS_GPU, ROOT

# The default time limits assume a machine with a GPU. These tests must pass however busy this machine is.
LONG_LIMIT = "--minutes", "60"
SOME_CHECKS = "shared_runtime", "raw_logs_of_cupti", "times", "kill", "light"


def listed_folders():
    section = (ROOT / "docs/testing.md").read_text().split("### On a machine that cannot build")[1]
    return re.findall(r"^\| `(build/\S+)` \|", section.split("\n## ")[0], re.MULTILINE)


def start_checks(folder, *arguments, root=ROOT):
    caches = {"KERNSPAN_CACHE": "adapter", "TORCHINDUCTOR_CACHE_DIR": "inductor"}
    variables = {name: str(ROOT / "build/cache" / cache) for name, cache in caches.items()}
    return subprocess.Popen(
        [root / "tests/gpu/check", "-o", folder, *arguments],
        env=variables | os.environ | {"PYTHON": sys.executable},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def only_archive(folder):
    (path,) = folder.iterdir()
    assert path.stat().st_size < 16_000_000
    return zipfile.ZipFile(path)


@pytest.mark.one_in(2)
@pytest.mark.parametrize("names", [SOME_CHECKS, ()], ids=["some", "all"])
def test_the_checks_pass_from_a_copy_that_holds_only_the_listed_files(tmp_path, names):
    copy = tmp_path / "copy"
    for folder in ("scripts", "tests", *listed_folders()):
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True)
    assert sum(path.lstat().st_size for path in (copy / "build").rglob("*")) < 30_000_000
    process = start_checks(tmp_path / "out", "--simulated", *LONG_LIMIT, *names, root=copy)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert "says nothing about a GPU" in output
    verdicts = dict(reversed(line.split()[:2]) for line in output.splitlines())
    assert list(verdicts)[:3] == ["machine", "shared_runtime", "raw_logs_of_cupti"]
    skipped = {name for name, verdict in verdicts.items() if verdict == "skipped"}
    assert skipped <= {"cublas", "cupy", "jax", "nccl"}

    kept = only_archive(tmp_path / "out")
    assert "timed a trial run" in kept.read("doctor.txt").decode()
    assert kept.read("summary.txt").decode() in output
    for part in ("stdout.txt", "run.kspan/", "-cupti/log/", "-double/log/"):
        assert any(part in name for name in kept.namelist() if name.startswith("raw_logs_of_cupti/")), part


def test_an_interrupted_run_leaves_its_archive(tmp_path):
    process = start_checks(tmp_path, "--simulated", *LONG_LIMIT)
    while "shared_runtime" not in (line := process.stdout.readline()):
        assert line
    process.send_signal(signal.SIGTERM)
    assert "Interrupted" in process.communicate()[0]
    assert process.returncode == 1
    assert "shared_runtime" in only_archive(tmp_path).read("summary.txt").decode()


@pytest.mark.skipif(HAS_GPU, reason="this machine has a GPU")
def test_without_a_gpu_the_checks_fail_and_keep_the_output_of_doctor(tmp_path):
    process = start_checks(tmp_path, *LONG_LIMIT)
    assert "nothing was checked" in process.communicate()[0]
    assert process.returncode == 2
    assert "driver" in only_archive(tmp_path).read("doctor.txt").decode()


def test_a_hang_is_killed_with_its_workers_and_leaves_its_output(tmp_path):
    with pytest.raises(TimedOut):
        execute(tmp_path, ["sh", "-c", "trap '' ABRT; setsid sleep 600 & echo $!; wait"], os.environ, 2)
    worker = int((tmp_path / "stdout.txt").read_text())
    assert f"/proc/{worker}/task/{worker} sleep" in (tmp_path / "threads.txt").read_text()
    assert ") S " not in read(Path(f"/proc/{worker}/stat"))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path, simulated=True, timeout_factor=10)


def test_a_hang_fails_its_check_and_a_later_group_still_has_its_time(machine):
    def sleep(seconds):
        return lambda machine: machine.execute(machine.new_folder("sleep"), ["sleep", seconds]).stdout

    machine.begin("hang", time.monotonic() + 3)
    assert main.attempt(sleep(600), machine)[0] == "FAILED"
    assert main.attempt(sleep(0), machine)[0] == "UNDONE"
    machine.begin("later", time.monotonic() + 600)
    assert main.attempt(sleep(0), machine)[0] == "ok"


def test_a_full_archive_keeps_outputs_and_failures_and_lists_the_rest(tmp_path):
    noise = random.Random(1).randbytes
    files = {
        "passed/1/trace": noise(300_000),
        "failed/1/trace": noise(400_000),
        "passed/1/stderr.txt": b"a" * 10**7,
    }
    for name, data in files.items():
        (tmp_path / "evidence" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "evidence" / name).write_bytes(data)
    archive.write(tmp_path / "evidence", tmp_path / "all.zip", ["failed"], max_bytes=500_000)
    assert (tmp_path / "all.zip").stat().st_size < 500_000
    kept = zipfile.ZipFile(tmp_path / "all.zip")
    assert kept.namelist() == ["passed/1/stderr.txt", "failed/1/trace", "left-out.txt"]
    assert kept.read("left-out.txt") == b"passed/1/trace (300000 bytes)\n"


def test_a_lost_kernel_fails_both_counts(machine):
    with pytest.raises(AssertionError, match="dropped_events"):
        check_recording.assert_counts(machine, "workloads", "threads", quirks="dropped")
    log = machine.log_cupti("workloads", "threads", on_the_double=True)
    assert_equals_cupti_log(machine.report(machine.run("workloads", "threads")), log)
    with pytest.raises(AssertionError, match="kernels, copies"):
        assert_equals_cupti_log(machine.report(machine.run("workloads", "threads", quirks="dropped")), log)


def test_a_graphs_memsets_may_run_as_kernels_but_must_all_be_there(machine):
    tables, log = machine.report(machine.run("workloads", "graphs")), machine.predict("workloads", "graphs")

    def converted(calls):
        return tables | {
            "transfers": [],
            "kernels": [*tables["kernels"], {"name": "memset32", "calls": calls}],
        }

    check_recording.assert_same_work(converted(5), log)
    with pytest.raises(AssertionError, match="memset32"):
        check_recording.assert_same_work(converted(4), log)

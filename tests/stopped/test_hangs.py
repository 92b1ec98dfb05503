"""Real jobs that hang: PyTorch with Gloo, and NCCL on the simulated device."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, kernspan, report, row, rows
from marked_lines import marked_line
from pytorch.running import run_python
from simulated.device import clean_environment, prepare
from simulated.marks import needs_nccl

PROGRAMS = Path(__file__).with_name("programs")
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=4"]


def run_gloo(folder, *arguments, status=1):
    variables = {"TORCH_FR_BUFFER_SIZE": 100, "GLOO_SOCKET_IFNAME": "lo"}
    return run_python(
        folder, PROGRAMS / "gloo_job.py", *arguments, launcher=TORCHRUN, status=status, **variables
    )


def culprits(tables):
    return {each["rank"]: each["cause"] for each in tables["hangs"]}


@pytest.mark.parametrize(
    ("arguments", "wanted", "mark"),
    [
        (["stall"], {3: "never_entered"}, "stalls"),
        (["stall", "2"], {3: "never_entered"}, "torch.ones"),
        (["operation"], {2: "mismatch", 3: "mismatch"}, "wrong operation"),
        (["order"], {3: "deadlock"}, "too early"),
    ],
    ids=["killed", "timed-out", "mismatch", "deadlock"],
)
@pytest.mark.one_in(4)
def test_the_trace_and_the_dumps_of_a_gloo_job_name_the_same_culprit(tmp_path, arguments, wanted, mark):
    """Of two ranks that disagree, either may be at fault. One that exits is last seen in an operator."""
    run = run_gloo(tmp_path, *arguments)
    traced, dumped = report(run.trace), report(tmp_path / "dumps")
    assert culprits(traced) == culprits(dumped) == wanted
    assert traced["findings"][0]["kind"] == dumped["findings"][0]["kind"] == "hang"
    assert row(traced["hangs"], rank=3)["source"] == marked_line(PROGRAMS / "gloo_job.py", mark)
    kernspan("summarize", run.trace, "-o", tmp_path / "run.summary")
    assert report(tmp_path / "run.summary", views="hangs")["hangs"] == traced["hangs"]


@pytest.mark.parametrize(
    ("fault", "words", "mark"),
    [
        ("raise", "Rank 3 died of ValueError at", "raises"),
        ("return", "It then finished normally.", "torch.ones"),
        ("late-ctrl-c", "when it was interrupted", "interrupted"),
    ],
)
@pytest.mark.one_in(3)
def test_a_rank_that_has_left_is_named_with_the_way_that_it_ended(tmp_path, fault, words, mark):
    tables = report(run_gloo(tmp_path, fault, "5").trace)
    assert culprits(tables) == {3: "never_entered"}
    assert words in tables["findings"][0]["evidence"]
    assert tables["findings"][0]["source"] == marked_line(PROGRAMS / "gloo_job.py", mark)


def test_a_rank_that_is_interrupted_while_it_works_is_no_hang(tmp_path):
    tables = report(run_gloo(tmp_path, "ctrl-c", "5").trace)
    assert tables["hangs"] == rows(tables["findings"], kind="hang") == []


def test_a_healthy_gloo_job_has_no_hang(tmp_path):
    run = run_gloo(tmp_path, "none", status=0)
    for path in run.trace, tmp_path / "dumps":
        tables = report(path)
        assert len(tables["run"]) >= 4
        assert tables["hangs"] == rows(tables["findings"], kind="hang") == []


def run_nccl(folder, mode, *options):
    """Kills the job three seconds after its ranks have begun the step that goes wrong."""
    run, command = prepare(folder, BUILD / "tests/stopped/hangs", mode, options=options, devices=4)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=clean_environment(), start_new_session=True, **pipes) as job:
        try:
            assert [job.stdout.readline() for _ in range(4)] == [b"ready\n"] * 4
            time.sleep(3)
        finally:
            os.killpg(job.pid, signal.SIGKILL)
        job.communicate()
    return report(run.trace)


@needs_nccl
@pytest.mark.parametrize("options", [[], ["--hang-after", "1s"]], ids=["default", "flushed"])
def test_a_rank_that_stalls_is_found_through_two_communicators(tmp_path, options):
    tables = run_nccl(tmp_path, "stall", *options)
    assert (culprits(tables), tables["hangs"][0]["waiting_ranks"]) == ({2: "never_entered"}, 3)
    assert "hangs.cu:" in tables["findings"][0]["source"]


@needs_nccl
def test_a_kernel_that_never_ends_is_told_from_a_rank_that_stalls(tmp_path):
    tables = run_nccl(tmp_path, "kernel", "--hang-after", "1s")
    assert culprits(tables) == {2: "stuck"}
    assert "never finished" in tables["findings"][0]["evidence"]


@needs_nccl
def test_without_the_gpus_progress_no_rank_is_blamed(tmp_path):
    tables = run_nccl(tmp_path, "kernel")
    assert (culprits(tables), tables["findings"][0]["kind"]) == ({}, "hang")
    assert "--hang-after" in tables["findings"][0]["advice"]


@needs_nccl
def test_a_healthy_job_that_is_killed_has_no_hang(tmp_path):
    tables = run_nccl(tmp_path, "none", "--hang-after", "1s")
    assert len(tables["run"]) >= 4
    assert tables["hangs"] == rows(tables["findings"], kind="hang") == []

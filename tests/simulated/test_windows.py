"""Tests recording windows in a long-running program, and reports on a program that is still running."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
from harness import health, kernspan, report, row
from simulated.device import clean_environment, duration_ns, prepare, simulate
from simulated.expected import assert_work_equals


class Server:
    """Drives `workloads serve`. A request is a number of kernels and the microseconds of each."""

    def __init__(self, run, process):
        self.run, self.process = run, process
        assert process.stdout.readline() == "ready\n"

    def send(self, count, microseconds):
        self.process.stdin.write(f"{count} {microseconds}\n")
        self.process.stdin.flush()

    def request(self, count, microseconds):
        self.send(count, microseconds)
        assert self.process.stdout.readline() == "done\n"

    def end(self):
        self.process.stdin.close()
        assert self.process.wait(timeout=120) == 0

    def kernels_of(self, *microseconds):
        return [kernel for kernel in self.run.log.of("kernel") if duration_ns(kernel) // 1000 in microseconds]


@contextmanager
def serving(folder, *options, program="workloads"):
    run, command = prepare(folder, program, "serve", options=options)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=clean_environment(), start_new_session=True, **pipes) as process:
        try:
            yield Server(run, process)
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("program", ["workloads", "workloads-static"])
def test_start_and_stop_record_just_what_lies_between(tmp_path, program):
    with serving(tmp_path, "--paused", program=program) as server:
        for closed_us, open_us in [(10, 20), (30, 40)]:
            server.request(3, closed_us)
            kernspan("start", server.run.trace)
            server.request(5, open_us)
            kernspan("stop", server.run.trace)
        server.request(3, 50)
        while_running = report(server.run.trace)
        server.end()
    for tables in (while_running, report(server.run.trace)):
        assert health(tables) == {}
        assert_work_equals(tables, server.kernels_of(20, 40))
        assert "several windows" in tables["notes"][0]["note"]


@pytest.mark.parametrize("program", ["workloads", "workloads-static"])
def test_the_program_can_open_and_close_the_window(tmp_path, program):
    run = simulate(tmp_path, program, "window", options=["--paused"])
    tables = report(run.trace)
    assert (health(tables), tables["notes"]) == ({}, [])
    assert_work_equals(tables, run.log.of("kernel", name="_Z5scaleILi3EEvPf"))


def test_a_window_of_steps_keeps_their_work_whenever_it_ran(tmp_path):
    run = simulate(tmp_path, "workloads", "steps", 6, options=["--steps", "2:3"])
    tables = report(run.trace)
    assert health(tables) == {}
    assert [step["step"] for step in tables["steps"]] == [2, 3]
    assert_work_equals(tables, run.log.work[3 * 2 : 3 * 4])


def test_delay_and_duration_record_one_interval_from_the_middle(tmp_path):
    with serving(tmp_path, "--delay", "1500ms", "--duration", "1s") as server:
        # Each request has a different duration, so the minimum and maximum show which were recorded.
        began, microseconds = time.monotonic(), 0
        while time.monotonic() < began + 4:
            microseconds += 1
            server.request(1, microseconds)
            time.sleep(0.02)
        server.end()
    tables = report(server.run.trace)
    first_us, last_us = (tables["kernels"][0][column] // 1000 for column in ("min_ns", "max_ns"))
    kept = server.kernels_of(*range(first_us, last_us + 1))
    assert last_us < microseconds
    assert kept[-1]["start_ns"] - kept[0]["start_ns"] < 2e9
    assert_work_equals(tables, kept)


def test_a_flight_recorder_keeps_the_newest_events_within_its_size(tmp_path):
    with serving(tmp_path, "--keep-last", "2M", "--raw", "--stacks", "off") as server:
        server.request(40000, 1)
        server.request(500, 2)
        server.end()
    assert sum(path.stat().st_size for path in server.run.trace.iterdir()) <= 2 << 20
    spin = row(report(server.run.trace)["kernels"], name="spin")
    assert 500 < spin["calls"] < 40500
    assert spin["total_ns"] == (spin["calls"] - 500) * 1000 + 500 * 2000


def test_a_report_on_a_running_program_shows_the_call_that_it_waits_in(tmp_path):
    with serving(tmp_path) as server:
        server.request(4, 100)
        server.send(1, 600_000_000)
        deadline = time.monotonic() + 60
        while True:
            tables = report(server.run.trace)
            if "cudaDeviceSynchronize" in str(tables["threads"]) or time.monotonic() > deadline:
                break
            time.sleep(0.1)
    (waiting,) = tables["threads"]
    assert "cudaDeviceSynchronize" in waiting.values()
    assert row(tables["api"], name="cudaLaunchKernel")["calls"] == 5


def test_a_kill_keeps_the_work_that_finished_well_before_it(tmp_path):
    run = simulate(tmp_path, "workloads", "killed", status=-signal.SIGKILL)
    tables = report(run.trace)
    assert health(tables) == {"truncated_files": 1}
    assert_work_equals(tables, run.log.work)

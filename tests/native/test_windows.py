"""Tests recording windows: the intervals that `record`, `start` and `stop` open and close."""

import os
import signal
import time

from harness import KERNSPAN, health, kernspan, report
from native.running import SUBJECT, ask, background, range_names, record


def test_start_and_stop_reach_every_process_and_leave_a_complete_trace(tmp_path):
    trace = tmp_path / "run.kspan"
    pipeline = f"{SUBJECT} serve | {SUBJECT} serve"
    with background(tmp_path, KERNSPAN, "record", "--paused", "sh", "-c", pipeline) as server:
        ask(server, "before")
        kernspan("start", trace)
        ask(server, "inside")
        assert [r["status"] for r in report(trace)["run"]] == ["running"] * 2
        assert "stopped recording 2 processes" in kernspan("stop", trace).stderr
        ask(server, "between")
        tables = report(trace)
        assert [(r["name"], r["calls"]) for r in tables["ranges"]] == [("inside", 2)]
        assert health(tables) == {}
        kernspan("start", trace)
        ask(server, "again")
        server.communicate()
    assert range_names(trace) == ["again", "inside"]
    assert "has ended" in kernspan("start", trace, status=2).stderr


def test_a_request_waits_for_a_process_that_has_recorded_nothing_yet(tmp_path):
    script = f"echo started; exec {SUBJECT} serve"
    with background(tmp_path, KERNSPAN, "record", "--paused", "sh", "-c", script) as server:
        server.stdout.readline()
        kernspan("start", tmp_path / "run.kspan")
        ask(server, "first")
        server.communicate()
    assert range_names(tmp_path / "run.kspan") == ["first"]


def test_stop_names_a_process_that_does_not_answer(tmp_path):
    with background(tmp_path, KERNSPAN, "record", SUBJECT, "serve") as server:
        ask(server, "work")
        pid = report(tmp_path / "run.kspan", "--by", "thread")["ranges"][0]["thread"]
        os.kill(pid, signal.SIGSTOP)
        while any(
            "(stopped)" not in task.read_text()
            for task in tmp_path.joinpath(f"/proc/{pid}/task").glob("*/status")
        ):
            time.sleep(0.01)
        message = kernspan("stop", "--timeout", "100ms", tmp_path / "run.kspan", status=2).stderr
        assert f"process {pid} has not answered" in message


def test_start_refuses_a_path_that_is_not_a_running_trace(tmp_path):
    (tmp_path / "file").write_text("text")
    assert "No such file" in kernspan("start", tmp_path / "absent", status=2).stderr
    assert "nothing is being recorded" in kernspan("start", tmp_path, status=2).stderr
    assert os.listdir(tmp_path) == ["file"]


def test_the_steps_option_records_only_those_steps(tmp_path):
    record(tmp_path, "--steps", "3:5", SUBJECT, "steps=10")
    tables = report(tmp_path / "run.kspan")
    assert [r["step"] for r in tables["steps"]] == [3, 4, 5]
    assert health(tables) == {}


def test_a_delay_keeps_the_window_closed(tmp_path):
    assert "nothing was recorded" in record(tmp_path, "--delay", "1h", SUBJECT, "work").stderr


def test_a_duration_closes_the_window_and_the_program_continues(tmp_path):
    trace = tmp_path / "run.kspan"
    with background(tmp_path, KERNSPAN, "record", "--duration", "100ms", SUBJECT, "serve") as server:
        ask(server, "early")
        deadline = time.monotonic() + 60
        while health(report(trace)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        ask(server, "late")
        server.communicate()
    assert "late" not in range_names(trace)


def test_the_flight_recorder_keeps_the_latest_events_within_its_size_limit(tmp_path):
    record(tmp_path, "--keep-last", "1M", "--raw", SUBJECT, "first", "many=200000", "last")
    (path,) = (tmp_path / "run.kspan").iterdir()
    assert path.stat().st_size <= 1 << 20
    tables = report(path)
    calls = {r["name"]: r["calls"] for r in tables["ranges"]}
    assert calls.keys() == {"many", "last"}
    assert calls["many"] > (1 << 19) // 32
    assert health(tables) == {}
    kernspan("pack", path)
    assert report(path) == tables

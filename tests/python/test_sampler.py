"""The sampler, on real interpreters of each version."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import KERNSPAN, kernspan, report, row, rows
from marked_lines import marked_line
from native.running import background, environment, record, run
from python.versions import each_version, python_of

SUBJECT = Path(__file__).with_name("subject.py")
SECOND_NS = 10**9


def line(mark):
    return marked_line(SUBJECT, mark)


def scope_source(folder):
    kernspan("export", folder / "run.kspan", "--to", "sqlite", "-o", folder / "run.sqlite")
    query = "SELECT source FROM host_events JOIN details ON details.id = detail_id WHERE name = 'subject'"
    return [source for (source,) in sqlite3.connect(folder / "run.sqlite").execute(query)]


@each_version
def test_each_thread_has_its_line_and_its_state(tmp_path, version):
    record(tmp_path, "--", python_of(version), SUBJECT, "states")
    tables = report(tmp_path / "run.kspan")
    assert tables["notes"] == tables["threads"] == []
    sleeps = row(tables["lines"], source=line("sleeps"), function="sleep_für")
    assert sleeps["sleeping_ns"] > 0.5 * SECOND_NS > 5 * sleeps["running_ns"]
    joins = row(tables["lines"], source=line("joins"), function="states")
    assert joins["call"] in ("Thread.join", "threading.join")
    # Of the two threads that spin, only one can have the GIL at a time.
    spins = [each for each in tables["lines"] if each["function"] == "spin"]
    assert max(spins, key=lambda each: each["running_ns"])["source"] == line("spins")
    total = {state: sum(each[f"{state}_ns"] for each in spins) for state in ("cpu", "gil_wait", "sleeping")}
    assert total["gil_wait"] > 0.2 * total["cpu"] > total["sleeping"]
    assert scope_source(tmp_path) == [line("scope")]


@each_version
def test_generators_keep_their_callers(tmp_path, version):
    record(tmp_path, "--", python_of(version), SUBJECT, "generators")
    kernspan(
        "export", tmp_path / "run.kspan", "--to", "folded", "--weight", "host", "-o", tmp_path / "stacks"
    )
    stacks = [each.rpartition(" ") for each in (tmp_path / "stacks").read_text().splitlines()]
    assert {stack.split(" (")[0] for stack, _, _ in stacks if "subject.py" in stack or "json" in stack} == {
        "<module>"
    }
    caller = f"generators ({Path(line('generates')).name});"
    assert sum(int(time_ns) for stack, _, time_ns in stacks if caller in stack) > 0.5 * SECOND_NS


def wait_for_stacks(trace):
    """Returns the rows of `threads` once both threads are seen in their locks."""
    wanted = {line("main hangs"), line("other hangs")}
    for _ in range(100):
        threads = report(trace, views="threads")["threads"]
        if {each["source"] for each in threads if each["state"] == "sleeping"} == wanted and len(
            threads
        ) == 2:
            return threads
        time.sleep(0.1)
    raise AssertionError(threads)


@each_version
def test_a_hung_program_shows_each_threads_stack_before_and_after_a_kill(tmp_path, version):
    with background(tmp_path, KERNSPAN, "record", "--", python_of(version), SUBJECT, "hang") as program:
        assert program.stdout.readline() == "hanging\n"
        before = wait_for_stacks(tmp_path / "run.kspan")
        os.killpg(program.pid, signal.SIGKILL)
    after = report(tmp_path / "run.kspan")["threads"]
    assert sorted(each["stack"] for each in after) == sorted(each["stack"] for each in before)
    main, other = (row(after, source=line(mark)) for mark in ("main hangs", "other hangs"))
    assert main["stack"].startswith(f"hang ({Path(line('main hangs')).name}) < <module> (subject.py:")
    assert main["call"] == "subject"
    assert other["call"].endswith("other")
    assert "run (threading.py:" in other["stack"]
    assert "hang (subject.py:" in kernspan("report", tmp_path / "run.kspan").stdout


@each_version
@pytest.mark.parametrize(("mode", "status"), [("threads", 3), ("forks", -signal.SIGTERM), ("tasks", 1)])
def test_the_program_does_the_same_as_without_the_recorder(tmp_path, version, mode, status):
    command = python_of(version), SUBJECT, mode
    bare = run(tmp_path, *command, status=status)
    recorded = subprocess.run(
        [KERNSPAN, "record", "--", *command],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (recorded.returncode, recorded.stdout) == (bare.returncode, bare.stdout)
    # From 3.12 on, Python warns of a fork in a process with any other thread, and the recorder has its own.
    errors = re.sub(r".*is multi-threaded, use of fork.*\n.*\n", "", recorded.stderr)
    own_errors = [each for each in errors.splitlines() if not each.startswith("kernspan: ")]
    assert own_errors == bare.stderr.splitlines()
    assert rows(report(tmp_path / "run.kspan")["lines"], function="digest")


def test_an_interpreter_that_cannot_be_read_is_named_once(tmp_path):
    done = subprocess.run(
        [KERNSPAN, "record", "--", python_of("3.14t"), SUBJECT, "forks"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.split() == [str(number) for number in range(20)]
    tables = report(tmp_path / "run.kspan")
    (note,) = [each["note"] for each in tables["notes"] if "Python" in each["note"]]
    assert "CPython 3.10 to 3.14 with the GIL, and this is another build of 3.14" in note
    assert (tables["lines"], row(tables["ranges"], name="child")["calls"]) == ([], 20)


def test_where_sampling_is_forbidden_events_still_have_their_lines(tmp_path):
    record(
        tmp_path,
        "--",
        sys.executable,
        SUBJECT.with_name("forbid_peeking.py"),
        sys.executable,
        SUBJECT,
        "states",
    )
    tables = report(tmp_path / "run.kspan")
    (note,) = tables["notes"]
    assert "not sampled, because process_vm_readv failed: Operation not permitted" in note["note"]
    assert not rows(tables["lines"], source=line("spins"))
    assert scope_source(tmp_path) == [line("scope")]


@pytest.mark.parametrize("options", [["--light"], ["--stacks", "off"]], ids=["light", "stacks-off"])
def test_sampling_can_be_turned_off(tmp_path, options):
    record(tmp_path, *options, "--", sys.executable, SUBJECT, "generators")
    tables = report(tmp_path / "run.kspan")
    assert tables["lines"] == tables["notes"] == []
    assert row(tables["ranges"], name="subject")["calls"] == 1

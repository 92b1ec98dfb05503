"""Runs a command with a time limit, and saves its output."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

GRACE_S = 2


class TimedOut(Exception):
    """A command was killed at its limit."""


def read(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def with_descendants(pid):
    """Returns `pid` and all its descendants.

    A launcher may start its workers in new sessions, so a signal to the process group would miss them.
    """
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        if fields := read(path).rpartition(")")[2].split():
            parents[int(path.parent.name)] = int(fields[1])
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in parents.items() if its_parent == parent]
    return found


def describe_threads(pids):
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").glob("*")]
    return "".join(
        f"{task} {read(task / 'comm').strip()} waits in {read(task / 'wchan')}\n{read(task / 'stack')}"
        for task in tasks
    )


def stop(process, folder):
    """Kills the process tree. SIGABRT comes first, because Python then prints each thread's stack."""
    pids = with_descendants(process.pid)
    (folder / "threads.txt").write_text(describe_threads(pids))
    for number in (signal.SIGABRT, signal.SIGKILL):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        # A process that is stuck in the driver outlives even SIGKILL.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_S)
        time.sleep(0.1)


def execute(folder, command, environment, limit_s):
    """Returns the exit status, stdout and stderr. They are also saved in `folder`, with the command."""
    folder.mkdir(parents=True, exist_ok=True)
    command = [str(word) for word in command]
    (folder / "command.txt").write_text(shlex.join(command) + "\n")
    started = time.monotonic()
    # Use files instead of pipes, which a leftover process would hold open.
    with open(folder / "stdout.txt", "w") as stdout, open(folder / "stderr.txt", "w") as stderr:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={name: str(value) for name, value in environment.items()} | {"PYTHONFAULTHANDLER": "1"},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        status = process.wait(limit_s)
    except subprocess.TimeoutExpired:
        raise TimedOut(f"killed after {limit_s:.0f} s: {shlex.join(command)}") from None
    finally:
        if process.returncode is None:
            stop(process, folder)
        with open(folder / "command.txt", "a") as notes:
            notes.write(f"status {process.returncode} after {time.monotonic() - started:.1f} s\n")
    return status, read(folder / "stdout.txt"), read(folder / "stderr.txt")

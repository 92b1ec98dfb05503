"""Records the modes of tests/programs/long_jobs.cu, and reads the layout of their files."""

import contextlib
import os
import struct
import time

from harness import KERNSPAN, report
from native.running import SIMULATE, background, run
from simulated.device import PROGRAMS

JOBS = PROGRAMS / "long_jobs"
GIB, MIB = 1 << 30, 1 << 20


def command(mode, steps, *options, program=JOBS):
    return SIMULATE, KERNSPAN, "record", *options, "--", program, mode, steps


def record_job(folder, mode, steps, *options, **how):
    """Returns the trace, and what `record` printed."""
    folder.mkdir(exist_ok=True)
    return folder / "run.kspan", run(folder, *command(mode, steps, *options), **how).stderr


@contextlib.contextmanager
def running_job(folder, mode, *options, env=None):
    """The job runs until its standard input is closed."""
    with background(folder, *command(mode, 0, *options), env=env) as job:
        wait_for(lambda: list(folder.glob("run.kspan/*.kspan")))
        yield job


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def only_file(trace):
    (path,) = trace.glob("*.kspan")
    return path


def packed_version(path):
    """Returns None for a file that is not packed."""
    with path.open("rb") as file:
        magic, version = struct.unpack("<8sI", file.read(12))
    return version if magic == b"KSPNPACK" else None


def released_bytes(path):
    """How much the process has written in all, in chunks that it has filled."""
    with path.open("rb") as file:
        return struct.unpack_from("<Q", file.read(512), 200 + (32 if packed_version(path) else 0))[0]


def in_stretches(events):
    """The environment in which any trace is cut into stretches of this many events."""
    return os.environ | {"KERNSPAN_STRETCH_EVENTS": str(events)}


def step_numbers(trace, *options, rank=0):
    return [step["step"] for step in report(trace, *options, views="steps")["steps"] if step["rank"] == rank]


def finding_shares(path, env=None):
    return {entry["kind"]: entry["share"] for entry in report(path, views="findings", env=env)["findings"]}

"""The machine under check: a GPU, or the simulated device standing in for one."""

import ctypes
import json
import subprocess
from itertools import count

from simulated.device import KERNSPAN, simulate


class Skipped(Exception):
    """The check cannot run on this machine, for the reason given."""


def count_gpus():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    gpus = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(gpus)) else gpus.value


class Machine:
    def __init__(self, folder, simulated):
        self.simulated = simulated
        self.gpus = 2 if simulated else count_gpus()
        self.folders = (folder / str(number) for number in count())

    def run(self, program, *arguments, **how):
        """Runs a program of build/tests/programs, or one given by its whole path, under the recorder."""
        return simulate(next(self.folders), program, *arguments, simulated=self.simulated, devices=2, **how)

    def predict(self, program, *arguments, **how):
        """The log of the same program on the simulated device, with no recorder: what a report must count."""
        return simulate(next(self.folders), program, *arguments, how="bare", devices=2, **how).log

    @property
    def plain_binary(self):
        """What `nvcc workloads.cu` makes. Its static runtime needs a real driver."""
        return "workloads-static" if self.simulated else "workloads-plain"

    def needs_real_gpu(self, what):
        if self.simulated:
            raise Skipped(f"{what} needs a real driver")


def report(run):
    command = [KERNSPAN, "report", run.trace, "--format", "json", "--view", "all"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)["tables"]


def named(table, name):
    found = [row for row in table if row["name"] == name]
    assert len(found) == 1, f"no one row for {name} among {[row['name'] for row in table]}"
    return found[0]


def assert_close(what, reported_ns, measured_ns, launches):
    """CUDA events wander by some tens of microseconds."""
    allowed_ns = 0.02 * measured_ns + 40000 * launches
    assert reported_ns is not None, f"{what} has no time"
    assert abs(reported_ns - measured_ns) <= allowed_ns, (
        f"{what}: {reported_ns} ns in the report, {measured_ns} by events"
    )
    return f"{reported_ns / measured_ns:.4f} of what events measure"

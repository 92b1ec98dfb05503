"""The machine that the checks run on: a GPU, or the simulated device in its place."""

import importlib.util
import json
import os
import re
import sys
import time
from itertools import count
from pathlib import Path

from gpu.installed import locate_libraries
from gpu.processes import execute
from pytorch.running import PROGRAMS as PYTHON_PROGRAMS
from simulated.device import KERNSPAN, PROGRAMS, ROOT, SIMULATE, Run, clean_environment, prepare

CUPTI_LOG = ROOT / "build/tests/gpu/libcupti_log.so"
# The time limits for one run, in seconds. Python's leaves time to compile the adapter or a model.
NATIVE_S, PYTHON_S = 20, 100
COUNT_GPUS = """
import ctypes
driver, gpus = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
print(0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(gpus)) else gpus.value)
"""


class Skipped(Exception):
    """The check cannot run on this machine, for the reason given."""


class OutOfTime(Exception):
    """This group of checks has used its share of the time."""


class Machine:
    """Each run of a check has a folder of its own under `evidence`. Caches go to `scratch`."""

    def __init__(self, folder, simulated, timeout_factor=1):
        self.simulated, self.timeout_factor = simulated, timeout_factor
        self.evidence, self.scratch = folder / "evidence", folder / "scratch"
        self.evidence.mkdir()
        self.gpus, self.cupti = 2 if simulated else 0, ""
        self.device = [SIMULATE, "SIM_DEVICES=2"] if simulated else []
        # As if this Python's environment were activated. The recorder gets no other help to find CUPTI.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        self.environment = clean_environment() | {"PATH": path}
        self.begin("machine", time.monotonic() + 3 * NATIVE_S * timeout_factor)

    def begin(self, check, deadline):
        self.check, self.deadline, self.numbers = check, deadline, count(1)

    def new_folder(self, *words):
        name = "-".join([str(next(self.numbers)), *(Path(str(word)).stem for word in words)])
        return self.evidence / self.check / re.sub(r"[^\w.]+", "-", name)

    def execute(self, folder, command, limit_s=NATIVE_S, status=0, **variables):
        """Runs a command and checks its exit status. `status=None` accepts any."""
        left_s = self.deadline - time.monotonic()
        if left_s < 1:
            raise OutOfTime
        limit_s = min(limit_s * self.timeout_factor, left_s)
        ended, stdout, stderr = execute(folder, command, self.environment | variables, limit_s)
        assert status in (None, ended), f"status {ended} in {folder.name}: {stderr[-1500:]}"
        return Run(folder, stdout, stderr)

    def examine(self):
        """Counts the GPUs, and saves the output of `doctor` and nvidia-smi."""
        self.execute(self.new_folder("system"), ["sh", "-c", "uname -srm; nvidia-smi"], status=None)
        if not self.simulated:
            counted = self.execute(self.new_folder("gpus"), [sys.executable, "-c", COUNT_GPUS], status=None)
            self.gpus = int(counted.stdout or 0)
        output = self.execute(
            self.new_folder("doctor"), [*self.device, KERNSPAN, "doctor"], status=None
        ).stdout
        (self.evidence / "doctor.txt").write_text(output)
        self.cupti = next(iter(re.findall(r"/\S*libcupti\.so\S*", output)), "")

    def libraries_of(self, program):
        if not (PROGRAMS / program).exists():
            raise Skipped(f"{program} was not built")
        if self.simulated:
            return {}
        folders, missing = locate_libraries(PROGRAMS / program)
        if missing:
            raise Skipped(f"{program} needs {' and '.join(missing)}; set CUDA_HOME or PYTHON")
        return {"LD_LIBRARY_PATH": ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))}

    def cupti_log_variables(self, folder):
        """Returns the variables that make cupti_log.c write to the folder that `Run.log` reads."""
        (folder / "log").mkdir(parents=True, exist_ok=True)
        return {
            "CUDA_INJECTION64_PATH": CUPTI_LOG,
            "CUPTI_LOG_FOLDER": folder / "log",
            "CUPTI_LOG_LIBRARY": self.cupti,
        }

    def run(self, program, *arguments, status=0, **how):
        """Runs a program of build/tests/programs, under the recorder unless `how="bare"`."""
        variables = self.libraries_of(program)
        folder = self.new_folder(program, *arguments[:1], *how.get("options", ()), how.get("how", "record"))
        _, command = prepare(folder, program, *arguments, simulated=self.simulated, devices=2, log="", **how)
        return self.execute(folder, command, status=status, **variables)

    def predict(self, program, *arguments):
        """Returns the expected counts: the simulated device's log of the program, without the recorder."""
        folder = self.new_folder(program, *arguments[:1], "predicted")
        _, command = prepare(folder, program, *arguments, how="bare", devices=2)
        return self.execute(folder, command).log

    def log_cupti(self, program, *arguments, on_the_double=False):
        """Returns CUPTI's raw log of a program that runs without the recorder."""
        libraries = {} if on_the_double else self.libraries_of(program)
        folder = self.new_folder(program, *arguments, "double" if on_the_double else "cupti")
        variables = libraries | self.cupti_log_variables(folder)
        if on_the_double:
            variables["CUPTI_LOG_LIBRARY"] = "libcupti.so.13"
        device = [SIMULATE, "SIM_DEVICES=2"] if on_the_double else self.device
        return self.execute(folder, [*device, PROGRAMS / program, *arguments], **variables).log

    def python(self, program, *arguments, how="record", options=(), **variables):
        """Runs a program of tests/pytorch/programs, or one at a path. `how` is record, bare or cupti."""
        folder = self.new_folder(program, *arguments[:1], *options, how)
        recorder = [KERNSPAN, "record", "-o", Run(folder).trace, *options, "--"] if how == "record" else []
        variables |= self.cupti_log_variables(folder) if how == "cupti" else {}
        for name in ("KERNSPAN_CACHE", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR"):
            variables[name] = os.environ.get(name, self.scratch / name.lower())
        # A read-only environment may have no cached bytecode, which makes imports many times slower.
        variables["PYTHONPYCACHEPREFIX"] = os.environ.get("PYTHONPYCACHEPREFIX", self.scratch / "bytecode")
        variables["PYTHONDONTWRITEBYTECODE"] = ""
        command = [*self.device, *recorder, sys.executable, PYTHON_PROGRAMS / program, *arguments]
        return self.execute(folder, command, PYTHON_S, OMP_NUM_THREADS=1, **variables)

    def report(self, run):
        command = [KERNSPAN, "report", run.trace, "--format", "json", "--view", "all"]
        return json.loads(self.execute(run.folder / "report", command).stdout)["tables"]

    @property
    def plain_binary(self):
        """The program that plain `nvcc workloads.cu` builds. Its static runtime needs a real driver."""
        return "workloads-static" if self.simulated else "workloads-plain"

    def needs_real_gpu(self, what):
        if self.simulated:
            raise Skipped(f"{what} needs a real driver")


def needs_packages(*names):
    for name in names:
        if not importlib.util.find_spec(name):
            raise Skipped(f"{sys.executable} has no {name}; set PYTHON to another interpreter")

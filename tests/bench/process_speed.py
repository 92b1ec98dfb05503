"""usage: process_speed.py BUILD

Runs a script that starts 200 short CUDA programs on the simulated device, with and without `record`. The CPU
time is that of all processes, and includes the packing. The least of several runs counts.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from import_speed import show

PROCESSES = 200


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    build = Path(sys.argv[1])
    simulate = Path(__file__).resolve().parents[2] / "scripts/simulate"
    script = (
        "sh",
        "-c",
        f'for _ in $(seq {PROCESSES}); do "$0" launches; done',
        build / "tests/programs/workloads",
    )
    bare, recorded = [], []
    for _ in range(5):
        with tempfile.TemporaryDirectory(dir=build) as folder:
            record = build / "bin/kernspan", "record", "--quiet", "-o", folder, "--"
            bare.append(cpu_seconds([simulate, *script]))
            recorded.append(cpu_seconds([simulate, *record, *script]))
    print(
        f"{PROCESSES} short processes: {min(bare):.2f} s of CPU time, and {min(recorded):.2f} s under record"
    )
    show("CPU time / that without record", min(recorded) / min(bare), 3)


if __name__ == "__main__":
    main()

"""usage: plugin_speed.py BUILD

Times the loading of a plug-in with 5,000 kernels under RTLD_LOCAL, as Python loads an extension, with and
without the recorder, in alternation. Registering kernels needs no driver, so this uses NVIDIA's own runtime.
"""

import subprocess
import sys
from pathlib import Path
from statistics import median

from import_speed import show

ROUNDS = 21
LOAD = """
import ctypes, sys, time
start = time.perf_counter()
ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL)
print(time.perf_counter() - start)
"""


def seconds(*command):
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def main():
    build = Path(sys.argv[1]).resolve()
    (build / "bench").mkdir(exist_ok=True)
    load = sys.executable, "-c", LOAD, build / "tests/bench/libplugin.so"
    record = build / "bin/kernspan", "record", "--force", "-o", build / "bench/plugin.kspan", "--"
    rounds = [(seconds(*load), seconds(*record, *load)) for _ in range(ROUNDS)]
    bare_ms, recorded_ms = (1000 * median(times) for times in zip(*rounds, strict=True))
    print(f"Loading a plug-in with 5,000 kernels: {bare_ms:.1f} ms bare, {recorded_ms:.1f} ms recorded")
    show("recorded / bare", median(recorded / bare for bare, recorded in rounds), 2)


if __name__ == "__main__":
    main()

"""usage: loop_speed.py BUILD

Times the search for the main loop, against the rest of the default report and for a growing trace.
"""

import subprocess
import sys
from pathlib import Path

from import_speed import show
from native_speed import MILLION, fastest, generated


def search(build, shape, events):
    trace = generated(build, shape, events, packed=True)
    seconds, steps = subprocess.check_output([build / "tests/bench/loop_time", trace]).split()
    whole, _ = fastest([build / "bin/kernspan", "report", trace], 5)
    print(f"{shape}, {events:,} events: {int(steps):,} steps in {float(seconds) * 1000:.1f} ms")
    show("time / the rest of the report's", float(seconds) / (whole - float(seconds)), 0.2)
    return float(seconds)


def main():
    build = Path(sys.argv[1])
    for shape in ("loop", "short-loop", "no-loop"):
        small, large = (search(build, shape, events) for events in (MILLION, 10 * MILLION))
        show("time of 10 million events / 1", large / small, 12)


if __name__ == "__main__":
    main()

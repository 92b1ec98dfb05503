"""usage: pytorch_speed.py BUILD PYTHON

Times a loop of small operators alone, under the recorder and under torch.profiler, both with shapes and memory
on. The three take turns; of each, the run with the fastest median step counts.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from import_speed import show

LOOP = Path(__file__).with_name("pytorch_loop.py")
ROUNDS = 5


def run(*command):
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode:
        sys.exit(ended.stderr)
    return ended.stdout


def main():
    build, python = map(Path, sys.argv[1:])
    if not python.exists():
        print(f"bench-pytorch: skipped, since {python} is absent; run scripts/setup --test")
        return
    os.environ.update(OMP_NUM_THREADS="1", KERNSPAN_CACHE=str(build / "cache/adapter"))
    kernspan, trace = build / "bin/kernspan", build / "bench/pytorch.kspan"
    trace.parent.mkdir(exist_ok=True)
    record = kernspan, "record", "--force", "-o", trace
    commands = {
        "bare": (python, LOOP, "bare", "100"),
        "record --light": (*record, "--light", "--", python, LOOP, "bare", "100"),
        "record": (*record, "--", python, LOOP, "bare", "100"),
        "torch.profiler": (python, LOOP, "profiler", "100"),
    }
    print("PyTorch on the CPU, 20 x (Linear, LayerNorm, ReLU) with Adam:")
    rounds = [[json.loads(run(*command))["step_s"] for command in commands.values()] for _ in range(ROUNDS)]
    steps = dict(zip(commands, map(min, zip(*rounds, strict=True)), strict=True))
    for name, seconds in steps.items():
        print(f"  {name:<20}{seconds * 1000:9.2f} ms a step{seconds / steps['bare']:7.2f} of bare")
    added = (steps["record"] - steps["bare"]) / (steps["torch.profiler"] - steps["bare"])
    show("added time, to torch.profiler's", added, 0.5)

    peer = json.loads(run(*commands["torch.profiler"], "--table"))
    peer_s = peer["done_s"] - peer["ended_s"]
    ours = json.loads(run(*commands["record"]))
    recorded_s = time.monotonic()
    run(kernspan, "report", trace)
    ours_s = time.monotonic() - ours["ended_s"]
    print(f"  from the last step to a table: {ours_s:.2f} s, and {peer_s:.1f} s with torch.profiler")
    print(f"  of ours, {recorded_s - ours['ended_s']:.2f} s are Python's exit and packing")
    show("that time, to torch.profiler's", ours_s / peer_s, 1 / 50)


if __name__ == "__main__":
    main()

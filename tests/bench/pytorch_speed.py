"""usage: pytorch_speed.py BUILD PYTHON

Times a loop of small operators without a profiler, under the recorder and under torch.profiler, both with
shapes and memory. The variants run in rotation, and each ratio is the median of the ratios of the rounds.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from import_speed import show

LOOP = Path(__file__).with_name("pytorch_loop.py")
ROUNDS = 9


def run(*command):
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode:
        sys.exit(ended.stderr)
    return ended.stdout


def seconds_after_steps(loop, *then):
    ended_s = json.loads(run(*loop))["ended_s"]
    for command in then:
        run(*command)
    return time.monotonic() - ended_s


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
    for index, name in enumerate(commands):
        step_ms = 1000 * median(steps[index] for steps in rounds)
        print(f"  {name:<20}{step_ms:9.2f} ms a step{median(s[index] / s[0] for s in rounds):7.2f} of bare")
    added = median((ours - bare) / (peer - bare) for bare, _, ours, peer in rounds)
    show("added time / torch.profiler's", added, 0.5)

    peer = json.loads(run(*commands["torch.profiler"], "--table"))
    peer_s = peer["done_s"] - peer["ended_s"]
    exit_s = median(seconds_after_steps(commands["bare"]) for _ in range(3))
    ours_s = median(seconds_after_steps(commands["record"], (kernspan, "report", trace)) for _ in range(3))
    print(f"  from the last step to a table: {ours_s:.2f} s, and {peer_s:.1f} s with torch.profiler")
    show("that time / torch.profiler's", ours_s / peer_s, 1 / 50)
    print(f"  ours includes Python's exit, which takes the bare run {exit_s:.2f} s; the peer's does not")
    show("without that exit", (ours_s - exit_s) / peer_s, 1 / 50)


if __name__ == "__main__":
    main()

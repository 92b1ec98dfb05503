"""Measures the gate's error rates, and its time on twenty summaries of 5,000 kernels against gzip -1."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timeline import Timeline

KERNELS, STEPS, RUNS, REPEATS, TRIALS = 5000, 20, 10, 9, 1000
CASES = [(40, 10, 0.02), (5000, 10, 0.02), (40, 1, 0.02), (40, 3, 0.02), (40, 5, 0.02), (40, 10, 0.1)]


def error_rates(build):
    print(
        f"gate, {TRIALS} trials: kernels, runs a side, noise, unchanged that fail, 10% slower that are named"
    )
    for kernels, runs, noise in CASES:
        for kind in ("shared", "separate"):
            command = [build / "tests/gate/error_rates", *map(str, (TRIALS, kernels, runs, noise, kind))]
            alarms, caught = map(int, subprocess.check_output(command).split())
            print(
                f"  {kernels:5} {runs:3} {noise:4.0%} {kind:9} {alarms / TRIALS:6.1%} {caught / TRIALS:7.1%}"
            )


def write_summary(kernspan, path, seed):
    noise = random.Random(seed)
    trace = Timeline()
    for step in range(STEPS):
        start = 1000 + step * KERNELS * 300
        trace.step(step, start, start + KERNELS * 300)
        for kernel in range(KERNELS):
            at = start + kernel * 300
            name = f"void at::native::vectorized_elementwise_kernel<4, Functor{kernel}<float>>(int, float*)"
            trace.kernel(name, at + 1, at + 5, round(at + 5 + noise.gauss(200, 10), 3), grid=[64, 1, 1])
    subprocess.run([kernspan, "summarize", trace.write(path.with_name("trace.json")), "-o", path], check=True)
    return path


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def speed(build, folder):
    kernspan = build / "bin/kernspan"
    files = [write_summary(kernspan, folder / f"{run}.summary", run) for run in range(2 * RUNS)]
    gate = [kernspan, "gate", "--baseline", *files[:RUNS], "--candidate", *files[RUNS:]]
    pairs = [(seconds(gate), seconds(["gzip", "-1", "--stdout", *files])) for _ in range(REPEATS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"gate over {len(files)} summaries of {KERNELS} kernels, {files[0].stat().st_size / 1e6:.1f} MB each:"
    )
    print(
        f"  {ours * 1e3:.0f} ms, gzip -1 {theirs * 1e3:.0f} ms, ratio {ours / theirs:.2f} (goal: at most 1)"
    )


with tempfile.TemporaryDirectory() as scratch:
    speed(Path(sys.argv[1]), Path(scratch))
error_rates(Path(sys.argv[1]))

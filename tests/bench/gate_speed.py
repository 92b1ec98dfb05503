"""Measures the gate's error rates, and its time on twenty summaries of 5,000 kernels against gzip -1."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timeline import Timeline

KERNELS, STEPS, RUNS, REPEATS = 5000, 20, 10, 9
# Trials, kernels, runs, noise, what gets slower, and by what factor. tests/gate/error_rates.c explains them.
CASES = [
    (5000, 300, "stored:5", 0.2, "step", 2),
    (5000, 300, "paired:5", 0.2, "step", 2),
    (1000, 300, "adding:50", 0.2, "step", 2),
    (1000, 300, "adding:50", 0.1, "step", 1.1),
    (1000, 300, "adding:50", 0.02, "step", 1.1),
    (1000, 300, "stored:10", 0.1, "step", 1.1),
    (5000, 300, "stored:3", 0.2, "step", 2),
    (2000, 5000, "stored:10", 0.02, "kernel", 1.1),
    (2000, 5000, "paired:10", 0.02, "kernel", 1.1),
    (1000, 5000, "adding:50", 0.02, "kernel", 1.1),
    (5000, 40, "stored:5", 0.02, "kernel", 1.1),
    (5000, 40, "stored:1", 0.02, "step", 1.1),
]


def rates_of(build, case, kind):
    trials, kernels, runs, noise, slower, factor = case
    command = [
        build / "tests/gate/error_rates",
        *map(str, (trials, kernels, runs, noise, kind, slower, factor)),
    ]
    alarms, caught, unchanged_runs, slower_runs, detectable = map(
        float, subprocess.check_output(command).split()
    )
    return (
        f"{trials:6} {kernels:7} {runs:10} {noise:5.0%} {kind:9} {slower:6} x{factor:<4}"
        f" {alarms / trials:6.1%} {caught / trials:7.1%} {unchanged_runs:7.1f} {slower_runs:6.1f}"
        f" {detectable:10.1%}"
    )


def error_rates(build):
    print("The gate's error rates. The mean runs a side are of an unchanged candidate, and of a slower one.")
    print("trials kernels runs       noise           slower       alarms  caught      mean runs detectable")
    jobs = [
        (case, kind)
        for case in CASES
        for kind in ("shared", "separate", "drift")
        if kind != "drift" or (case[4] == "step" and not case[2].startswith("stored"))
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for line in pool.map(lambda job: rates_of(build, *job), jobs):
            print(line, flush=True)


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

"""usage: xplane_speed.py BUILD

Times the default report of two large xplane.pb files against jax.profiler.ProfileData.from_file(). JAX records one
of them on the CPU. The other describes a training loop on a GPU, and is written by tests/xspace.py.

kernspan's time is that of the whole process. JAX's is that of the one call, which only parses the file: Python's
start and JAX's import are not counted. The two run in rotation, and the median of each is printed.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import jax
import xspace
from import_speed import run_once, show

ROUNDS = 7


def loss(layers, values):
    for weights in layers:
        values = jax.numpy.tanh(values @ weights)
    return (values**2).sum()


@jax.jit
def update(layers, inputs):
    return jax.tree.map(lambda weights, slope: weights - 0.1 * slope, layers, jax.grad(loss)(layers, inputs))


def record_on_cpu(path):
    inputs = jax.numpy.ones((8, 8))
    layers = update([inputs] * 12, inputs)
    with tempfile.TemporaryDirectory(dir=path.parent) as logs:
        with jax.profiler.trace(logs):
            for number in range(5000):
                with jax.profiler.StepTraceAnnotation("train", step_num=number):
                    layers = jax.block_until_ready(update(layers, inputs))
        shutil.move(next(Path(logs).rglob("*.xplane.pb")), path)


def describe_gpu(path):
    part = path.with_name(".part")
    part.write_bytes(xspace.Writer().space(xspace.gpu_planes(steps=40_000)))
    part.rename(path)


def time_jax(path):
    start = time.perf_counter()
    profile = jax.profiler.ProfileData.from_file(str(path))
    seconds = time.perf_counter() - start
    del profile
    return seconds


def compare(build, path):
    command = [build / "bin/kernspan", "report", path]
    rounds = [(run_once(command)[0], time_jax(path)) for _ in range(1 + ROUNDS)][1:]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB")
    print(f"  {'report':<20}{ours * 1000:9.1f} ms\n  {'ProfileData':<20}{theirs * 1000:9.1f} ms")
    show("time / ProfileData's", ours / theirs, 0.5)


def main():
    build = Path(sys.argv[1])
    folder = build / "bench/xplane"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in (("cpu.xplane.pb", record_on_cpu), ("gpu.xplane.pb", describe_gpu)):
        if not (folder / name).exists():
            make(folder / name)
        compare(build, folder / name)


if __name__ == "__main__":
    main()

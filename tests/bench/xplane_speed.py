"""usage: xplane_speed.py BUILD

Times kernspan against jax.profiler.ProfileData on two large xplane.pb files. JAX records one of them on the
CPU. The other describes a loop on a GPU, and tests/xspace.py writes it. There are two comparisons:

- kernspan's reader alone, against ProfileData.from_file(), which only parses the file;
- the default report, against the least that gives a table in JAX: parsing, and adding up each name's time.

kernspan's times are those of whole processes. JAX's leave out Python's start and JAX's import. All run in
rotation, and the median of each is printed. The report of the JSON that JAX writes beside its file is
compared with simdjson, which only parses it.
"""

import gzip
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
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
        text = gzip.decompress(next(Path(logs).rglob("*.trace.json.gz")).read_bytes())
        path.with_name("cpu.trace.json").write_bytes(text)
        shutil.move(next(Path(logs).rglob("*.xplane.pb")), path)


def describe_gpu(path):
    """Only every hundredth step keeps its range, so that a step has 400 kernels."""
    planes = xspace.gpu_planes(steps=40_000, first_step=0)
    [host] = planes[1].lines.values()
    host[:] = [event for event in host if event.stats.get("step_num", 0) % 100 == 0]
    for event in host:
        event.duration_ns += 99 * xspace.STEP_NS * ("step_num" in event.stats)
    part = path.with_name(".part")
    part.write_bytes(xspace.Writer().space(planes))
    part.rename(path)


def time_jax(path):
    """Return the seconds until the file is parsed, and until its events are added up too."""
    start = time.perf_counter()
    profile = jax.profiler.ProfileData.from_file(str(path))
    parsed = time.perf_counter()
    totals = defaultdict(float)
    for plane in profile.planes:
        for line in plane.lines:
            for event in line.events:
                totals[event.name] += event.duration_ns
    return parsed - start, time.perf_counter() - start


def median_times(time_all, *names):
    """Print and return the median of each time. The first round only warms the caches."""
    rounds = [time_all() for _ in range(1 + ROUNDS)][1:]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, seconds in zip(names, medians, strict=True):
        print(f"  {name:<20}{seconds * 1000:9.1f} ms")
    return medians


def compare(build, path):
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB")
    commands = [[build / "tests/bench/xplane_read", path], [build / "bin/kernspan", "report", path]]
    reader, report, parsing, adding = median_times(
        lambda: [*(run_once(command)[0] for command in commands), *time_jax(path)],
        *("reader", "report", "JAX, parsing", "JAX, with totals"),
    )
    show("reader / JAX's parsing", reader / parsing, 0.5)
    show("report / JAX's parsing and totals", report / adding, 0.5)
    print("  report / JAX's parsing".ljust(38) + f"{report / parsing:7.3f}")


def compare_json(build, path):
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB")
    commands = [[build / "bin/kernspan", "report", path], [build / "tests/bench/import_simdjson", path]]
    ours, simdjson = median_times(
        lambda: [run_once(command)[0] for command in commands], "report", "simdjson"
    )
    show("time / simdjson's", ours / simdjson, 0.5)


def main():
    build = Path(sys.argv[1])
    folder = build / "bench/xplane"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in (("cpu.xplane.pb", record_on_cpu), ("gpu.xplane.pb", describe_gpu)):
        if not (folder / name).exists():
            make(folder / name)
        compare(build, folder / name)
    compare_json(build, folder / "cpu.trace.json")


if __name__ == "__main__":
    main()

"""usage: rocm_speed.py BUILD

Times the default report of a generated training run, as rocprofv3's JSON and as its database. ROCm 7 writes
the arguments of each call, and ROCm 6 does not, so the same events take less JSON there. The method is that
of import_speed.py.
"""

import json
import multiprocessing
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import rocm_runs
from import_speed import measure, show

STEPS, KERNELS_IN_A_STEP, SYMBOLS = 200, 1000, 5000
SUFFIX = "_run000000000064"

# The rows and columns that the importer reads of the three large tables.
QUERIES = [
    f"SELECT id, category_id, stack_id FROM rocpd_event{SUFFIX}",
    f"SELECT start, end, pid, event_id, tid, name_id FROM rocpd_region{SUFFIX}",
    "SELECT start, end, pid, event_id, agent_id, queue_id, stream_id, kernel_id, group_segment_size, "
    "workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z "
    f"FROM rocpd_kernel_dispatch{SUFFIX}",
]
CALLS_OF_A_LAUNCH = [
    "hipGetDevice",
    "__hipPushCallConfiguration",
    "__hipPopCallConfiguration",
    "hipLaunchKernel",
]


def training_run(has_streams: bool) -> rocm_runs.Process:
    chance = random.Random(1)
    stems = [f"vectorized_elementwise_kernel_{number:04}_{'x' * 120}" for number in range(SYMBOLS)]
    process = rocm_runs.Process(
        has_streams=has_streams, symbols=[(f"_Z{len(stem)}{stem}v.kd", stem) for stem in stems]
    )
    kernels = [(chance.randrange(1, 200), 256 << chance.randrange(16)) for _ in range(KERNELS_IN_A_STEP)]
    host = device = 0
    for step in range(STEPS):
        begin = host
        for kernel, items in kernels:
            for name in CALLS_OF_A_LAUNCH:
                launch = process.call(name, host, host := host + chance.randrange(200, 3000))
                host += chance.randrange(50, 500)
            start = max(device + 1500, host + 5000)
            process.kernel(
                launch, start, device := start + chance.randrange(2000, 20000), kernel, items=(items, 1, 1)
            )
        process.call("hipDeviceSynchronize", host, host := device + 5000)
        process.range(f"step {step}", begin, host)
    return process


def write_value(output: TextIO, value: Any) -> None:
    """Write JSON without holding it in memory."""
    if isinstance(value, dict):
        for position, (key, member) in enumerate(value.items()):
            output.write(f'{"," if position else "{"}"{key}":')
            write_value(output, member)
        output.write("}")
    elif isinstance(value, Iterator):
        output.write("[")
        output.writelines(
            "," * (i > 0) + json.dumps(item, separators=(",", ":")) for i, item in enumerate(value)
        )
        output.write("]")
    else:
        output.write(json.dumps(value, separators=(",", ":")))


def write_file(path: Path) -> None:
    process, part = training_run(has_streams=path.name.startswith("rocm7")), path.with_name(".part")
    part.unlink(missing_ok=True)
    if path.suffix == ".db":
        rocm_runs.write_database(part, process, guid="run")
    else:
        with part.open("w") as output:
            output.write('{"rocprofiler-sdk-tool":[')
            write_value(output, rocm_runs.process_object(process))
            output.write("]}")
    part.rename(path)


def make(path: Path) -> Path:
    """A child's peak memory starts at that of this process, so another process holds the run."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        writer = multiprocessing.Process(target=write_file, args=(path,))
        writer.start()
        writer.join()
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB, on {len(os.sched_getaffinity(0))} cores")
    return path


def main() -> None:
    build = Path(sys.argv[1])
    report, floor, folder = (
        [build / "bin/kernspan", "report"],
        build / "tests/bench/rocm_floor",
        build / "bench/rocm",
    )
    for name in "rocm6_results.json", "rocm7_results.json":
        text = make(folder / name)
        ours, simdjson = measure({"report": [*report, text], "simdjson": [floor, text]}, rounds=5).values()
        show("time / simdjson's", ours[0] / simdjson[0], 0.5)
        show("peak memory / file size", ours[1] / text.stat().st_size, 0.5)
    path = make(folder / "rocm7_results.db")
    commands = {"report": [*report, path], "SQLite": [floor, path, *QUERIES], "simdjson": [floor, text]}
    ours, sqlite, simdjson = measure(commands, rounds=5).values()
    # Joining the rows and making the report may take as long again as SQLite takes to read them.
    show("time / SQLite's on the same rows", ours[0] / sqlite[0], 2)
    show("time / simdjson's on the run's JSON", ours[0] / simdjson[0], 0.5)


if __name__ == "__main__":
    main()

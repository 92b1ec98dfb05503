"""usage: launch.py BUILD [PART...]

Measures what the recorder adds to a launch, compared with the floor wrapper and uftrace. Each figure is the
minimum of several runs. The variants run in rotation, so that a slow period of the machine affects them
equally. The runs write to TMPDIR.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BUILD = Path(sys.argv[1]).resolve()
BENCH = BUILD / "tests/bench"
LAUNCHES = 1_000_000
ROUNDS = 15

EMPTY = {"LD_LIBRARY_PATH": str(BENCH / "empty")}
SIMULATED = {"LD_LIBRARY_PATH": str(BUILD / "tests/simulator"), "SIM_KERNELS": "=1ns"}
FLOOR = {"LD_PRELOAD": str(BENCH / "libfloor.so")}
RECORDER = {"LD_PRELOAD": str(BUILD / "lib/libkernspan.so"), "KERNSPAN_STACKS": "off", "KERNSPAN_QUIET": "1"}
UNTIMED = RECORDER | {"KERNSPAN_DEVICE_TIMING": "none"}


class Run(NamedTuple):
    wall_ns: float
    cpu_ns: float
    resident_kib: float
    launches: float


def launch(env, *arguments, program="launch", under=(), after=lambda folder: None):
    with tempfile.TemporaryDirectory() as folder:
        command = [*under, BENCH / program, *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, env=os.environ | env, stdout=subprocess.PIPE, check=True)
        after(Path(folder))
    return Run(*map(float, done.stdout.split()))


def least(measure, **runs):
    rounds = [{name: getattr(run(), measure) for name, run in runs.items()} for _ in range(ROUNDS)]
    return {name: min(each[name] for each in rounds) for name in runs}


def show(what, value, target, met):
    print(f"  {what:<62}{value:>9.2f}   {target:<14}{'met' if met else 'MISSED'}", flush=True)


def at_most(what, value, limit):
    show(what, value, f"at most {limit}", value <= limit)


def path():
    uftrace = ["uftrace", "record", "--force", "--no-event", "--filter", "cudaLaunchKernel"]
    runs = {
        "bare": lambda: launch(EMPTY, LAUNCHES // 2, 1),
        "floor": lambda: launch(EMPTY | FLOOR, LAUNCHES // 2, 1),
        "ours": lambda: launch(EMPTY | UNTIMED, LAUNCHES // 2, 1),
        "floor_2": lambda: launch(EMPTY | FLOOR, LAUNCHES // 2, 2),
        "ours_2": lambda: launch(EMPTY | UNTIMED, LAUNCHES // 2, 2),
    }
    if shutil.which("uftrace"):
        runs["uftrace"] = lambda: launch(EMPTY, LAUNCHES // 2, 1, under=uftrace)
    ns = least("wall_ns", **runs)
    added = {name: ns[name] - ns["bare"] for name in ("ours", "floor", "uftrace") if name in ns}
    print(
        "Added to a launch, with stacks and device timing off: "
        + ", ".join(f"{name} {value:.0f} ns" for name, value in added.items())
    )
    at_most("ours / floor wrapper", added["ours"] / added["floor"], 1.5)
    if "uftrace" in added:
        at_most("ours / uftrace record", added["ours"] / added["uftrace"], 1)
    else:
        print("  uftrace is not installed")
    ours, floor = ns["ours"] / ns["ours_2"], ns["floor"] / ns["floor_2"]
    what = f"gain from a second thread: ours ({ours:.2f}) / floor's ({floor:.2f})"
    show(what, ours / floor, "at least 0.9", ours / floor >= 0.9)


def default():
    """What `record` does with no options. CUPTI's own cost is that of a client that discards everything."""
    idle_client = {"CUDA_INJECTION64_PATH": str(BENCH / "libfloor_cupti.so")}
    with_stacks = {"KERNSPAN_STACKS": "auto"}
    count = LAUNCHES // 5
    ns = least(
        "cpu_ns",
        bare=lambda: launch(EMPTY, LAUNCHES, 1, 8),
        floor=lambda: launch(EMPTY | FLOOR, LAUNCHES, 1, 8),
        untimed=lambda: launch(EMPTY | UNTIMED | with_stacks, LAUNCHES, 1, 8),
        cupti=lambda: launch(SIMULATED | idle_client, count, 1, 8),
        ours=lambda: launch(SIMULATED | RECORDER | with_stacks, count, 1, 8),
    )
    floor, untimed, ours = ns["floor"] - ns["bare"], ns["untimed"] - ns["bare"], ns["ours"] - ns["cupti"]
    print(f"The default mode, with a stack of 8 frames: {ours:.0f} ns of CPU time, floor {floor:.0f} ns")
    at_most("ours / floor wrapper", ours / floor, 5)
    at_most(f"the same without device times ({untimed:.0f} ns)", untimed / floor, 5)


def cupti():
    idle_client = {"CUDA_INJECTION64_PATH": str(BENCH / "libfloor_cupti.so")}
    ns = least(
        "cpu_ns",
        bare=lambda: launch(EMPTY, LAUNCHES, 1),
        floor=lambda: launch(EMPTY | FLOOR, LAUNCHES, 1),
        cupti=lambda: launch(SIMULATED | idle_client, LAUNCHES // 5, 1),
        ours=lambda: launch(SIMULATED | RECORDER, LAUNCHES // 5, 1),
    )
    ours, floor = ns["ours"] - ns["cupti"], ns["floor"] - ns["bare"]
    print(f"CPU time with CUPTI on the simulated device: ours {ours:.0f} ns, floor {floor:.0f} ns")
    at_most("our own work / floor wrapper", ours / floor, 3)


def graph():
    """A replay has one call and many kernels, so nearly all of the work is that of CUPTI's records."""
    idle_client = {"CUDA_INJECTION64_PATH": str(BENCH / "libfloor_cupti.so")}
    light = RECORDER | {"KERNSPAN_LIGHT": "1", "KERNSPAN_STACKS": "auto"}
    replays = 1000

    def check_trace(folder):
        command = [BUILD / "bin/kernspan", "report", "run.kspan", "--view", "kernels", "--format", "json"]
        tables = json.loads(subprocess.check_output(command, cwd=folder))["tables"]
        recorded.append(sum(row["calls"] for row in tables["kernels"]))

    recorded = []
    run = launch(SIMULATED | light, replays, program="launch_graph", after=check_trace)
    assert recorded == [run.launches], f"{recorded} of {run.launches} kernels are in the trace"
    ns = least(
        "cpu_ns",
        bare=lambda: launch(EMPTY, LAUNCHES, 1),
        floor=lambda: launch(EMPTY | FLOOR, LAUNCHES, 1),
        cupti=lambda: launch(SIMULATED | idle_client, replays, program="launch_graph"),
        ours=lambda: launch(SIMULATED | light, replays, program="launch_graph"),
    )
    ours, floor = ns["ours"] - ns["cupti"], ns["floor"] - ns["bare"]
    print(f"A kernel of a replayed graph, with --light: {ours:.0f} ns of CPU time, floor {floor:.0f} ns")
    at_most("our own work / floor wrapper", ours / floor, 1)


def stacks():
    count = LAUNCHES // 5
    ns = least(
        "wall_ns",
        bare=lambda: launch(EMPTY, count, 1, 30),
        unwind=lambda: launch(EMPTY, count, 1, 30, "unwind"),
        off=lambda: launch(EMPTY | UNTIMED, count, 1, 30),
        on=lambda: launch(EMPTY | UNTIMED | {"KERNSPAN_STACKS": "on"}, count, 1, 30),
    )
    ours, bare = ns["on"] - ns["off"], ns["unwind"] - ns["bare"]
    print(f"A stack of 30 frames: ours {ours:.0f} ns, unw_backtrace {bare:.0f} ns")
    at_most("ours / unw_backtrace", ours / bare, 1.3)


def size():
    sizes = []

    def weigh_and_pack(folder):
        for command in (["true"], [BUILD / "bin/kernspan", "pack", "run.kspan"]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            sizes.append(sum(file.stat().st_size for file in (folder / "run.kspan").iterdir()))

    noisy = {"SIM_KERNELS": "=2us", "SIM_NOISE": "0.2", "KERNSPAN_STACKS": "auto"}
    run = launch(SIMULATED | RECORDER | noisy, LAUNCHES, 1, after=weigh_and_pack)
    print("Bytes for a launch with its kernel, whose times vary by a fifth")
    at_most("raw", sizes[0] / run.launches, 128)
    at_most("packed", sizes[1] / run.launches, 24)


def memory():
    has_space = shutil.disk_usage(tempfile.gettempdir()).free > 12 << 30
    env = SIMULATED | RECORDER | ({} if has_space else {"KERNSPAN_KEEP_LAST": "256M"})
    short, long = (launch(env, count, 1).resident_kib * 1024 / 1e6 for count in (LAUNCHES, 50 * LAUNCHES))
    how = "" if has_space else ", with --keep-last because the disk is small"
    print(
        f"Peak resident memory with CUPTI{how}: {short:.1f} MB for 1 million launches, {long:.1f} MB for 50"
    )
    at_most("growth, MB", long - short, 32)


PARTS = {part.__name__: part for part in (default, path, cupti, graph, stacks, size, memory)}
for name in sys.argv[2:] or PARTS:
    PARTS[name]()

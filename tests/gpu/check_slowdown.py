"""Measures the overhead of recording. These checks fail only if a run fails or a launch is lost."""

import shutil
from statistics import median

from gpu.assertions import named
from gpu.machine import needs_packages
from pytorch.running import printed
from simulated.device import ROOT

WAYS = {
    "bare": {"how": "bare"},
    "recording": {},
    "--light": {"options": ["--light"]},
    "--paused": {"options": ["--paused"]},
}


def ratios(times):
    return ", ".join(f"{way} {time / times['bare']:.2f}x" for way, time in times.items() if way != "bare")


def measure(machine, mode, ways):
    """Runs the variants in rotation. Their traces are large and similar, so only a wrong one is kept."""
    kernels = 2000 if machine.simulated else 100000
    times_ns = {way: [] for way in ways}
    for turn in range(3):
        for way, how in ways.items():
            run = machine.run("workloads", mode, kernels, **how)
            times_ns[way].append(int(run.stdout))
            if turn == 0 and way not in ("bare", "--paused"):
                assert named(machine.report(run)["kernels"], "nothing()")["calls"] == kernels + 1, way
            shutil.rmtree(run.trace, ignore_errors=True)
    medians = {way: median(times) for way, times in times_ns.items()}
    return f"bare {medians['bare'] / kernels / 1000:.2f} us a kernel; {ratios(medians)}"


def check_slowdown_of_launches(machine):
    events = {"options": ["--light", "--device-timing", "events"]}
    return measure(machine, "launch-bound", WAYS | {"events": events})


def check_slowdown_of_graph_replays(machine):
    return measure(machine, "replay-bound", WAYS)


def check_slowdown_of_pytorch(machine):
    needs_packages("torch")
    program = ROOT / "tests/bench/transformer.py"
    runs = {way: machine.python(program, "bare", 30, "graph", **how) for way, how in WAYS.items()}
    runs["torch.profiler"] = machine.python(program, "profiler", 30, "graph", how="bare")
    remarks = []
    for what, key in ("a step", "step_s"), ("a replay", "replay_s"):
        times = {way: printed(run)[0][key] for way, run in runs.items()}
        remarks.append(f"bare {1000 * times['bare']:.2f} ms {what}; {ratios(times)}")
    return ". ".join(remarks)

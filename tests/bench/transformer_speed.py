"""usage: transformer_speed.py BUILD PYTHON

Measures the CPU time that recording adds to a transformer's step on the simulated device, compared with
torch.profiler.

A machine's speed drifts by more than these differences. So the six processes of a round stay alive and take
turns on one core, a few steps at a time. Each ratio is the median of the ratios of the rounds.
"""

import os
import random
import signal
import subprocess
import sys
from pathlib import Path
from statistics import median

from import_speed import show

HERE = Path(__file__).resolve().parent
ROUNDS, TURNS, STEPS_PER_TURN = 5, 100, 5
# The sampler looks more often during the first second of steps.
WARM_UP_TURNS = 20


def take_turn(process):
    """Runs one turn. A process is stopped between turns, so that its timers do not disturb the others."""
    os.killpg(process.pid, signal.SIGCONT)
    print(file=process.stdin, flush=True)
    cpu_s = float(process.stdout.readline() or sys.exit(f"{process.args} failed"))
    os.killpg(process.pid, signal.SIGSTOP)
    return cpu_s


def take_turns(processes):
    """The order varies, because a process finds the caches warmer after one that is like it."""
    return {name: take_turn(processes[name]) for name in random.sample(list(processes), len(processes))}


def measure_round(commands):
    """Returns each command's CPU seconds per step, summed over its threads."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    processes = {
        name: subprocess.Popen(each, start_new_session=True, **pipes) for name, each in commands.items()
    }
    try:
        for _ in range(WARM_UP_TURNS):
            first_s = take_turns(processes)
        for _ in range(TURNS):
            last_s = take_turns(processes)
    finally:
        for process in processes.values():
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()  # The program has let go of its trace once its output is closed.
    return {name: (last_s[name] - first_s[name]) / (TURNS * STEPS_PER_TURN) for name in commands}


def main():
    build, python = map(Path, sys.argv[1:])
    if not python.exists():
        print(f"bench-pytorch-cuda: skipped, since {python} is absent; run scripts/setup --test")
        return
    os.environ.update(OMP_NUM_THREADS="1", KERNSPAN_CACHE=str(build / "cache/adapter"))
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    (build / "bench").mkdir(exist_ok=True)

    def command(mode, *recorder):
        simulate = HERE.parents[1] / "scripts/simulate"
        return simulate, *recorder, python, HERE / "transformer.py", mode, str(STEPS_PER_TURN), "turns"

    def record(trace, *options):
        return build / "bin/kernspan", "record", "--force", "-o", build / "bench" / trace, *options, "--"

    commands = {
        "bare": command("bare"),
        "record --light": command("bare", *record("transformer-light.kspan", "--light")),
        "record": command("bare", *record("transformer.kspan")),
        "record --stacks off": command("bare", *record("transformer-off.kspan", "--stacks", "off")),
        "torch.profiler": command("profiler"),
        "with shapes, memory": command("profiler-with-shapes"),
    }
    print("PyTorch on the simulated device, a transformer of 6 layers with AdamW, in CPU time:")
    rounds = [measure_round(commands) for _ in range(ROUNDS)]
    for name in commands:
        step_ms = 1000 * median(times[name] for times in rounds)
        print(
            f"  {name:<20}{step_ms:9.2f} ms a step{median(t[name] / t['bare'] for t in rounds):7.2f} of bare"
        )
    for what, ours, peer, limit in (
        ("record / profiler with shapes", "record", "with shapes, memory", 0.35),
        ("--light / torch.profiler", "record --light", "torch.profiler", 0.15),
    ):
        added = sorted((times[ours] - times["bare"]) / (times[peer] - times["bare"]) for times in rounds)
        show(what, median(added), limit)
        print(f"    the rounds gave {added[0]:.3f} to {added[-1]:.3f}")
    added = sorted(times["record"] / times["record --stacks off"] - 1 for times in rounds)
    show("added by samples and lines", median(added), 0.02)
    print(f"    the rounds gave {added[0]:.3f} to {added[-1]:.3f}")


if __name__ == "__main__":
    main()

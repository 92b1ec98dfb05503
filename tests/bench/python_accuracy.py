"""usage: python_accuracy.py BUILD PYTHON

Compares each function's share of a Trainer's run with the share that py-spy gives it in the same run. Then it
compares the saving of each planted fault's finding with what the fix saves in a second recording.
"""

import json
import os
import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import median

from import_speed import show
from pytorch_speed import run

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS))

from pytorch.host_faults import FAULTS, HABITS, kind_on  # noqa: E402

BUILD, PYTHON = map(Path, sys.argv[1:])
KERNSPAN, TRACE = BUILD / "bin/kernspan", BUILD / "bench/python.kspan"
RECORD = KERNSPAN, "record", "--force", "-o", TRACE, "--"
ROUNDS = 3


def shares_by_function(folded):
    """Returns each function's share of the training loop, with its callees. py-spy omits the classes."""
    times = Counter()
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        frames = re.findall(r"([^.; ]+) \((?:[^();]*/)?([^/();]+\.py):\d+\)", stack)
        if ("_inner_training_loop", "trainer.py") in frames:
            times.update(dict.fromkeys(frames, int(weight)))
    return {frame: time / times["_inner_training_loop", "trainer.py"] for frame, time in times.items()}


def compare_with_py_spy():
    stacks = BUILD / "bench/py-spy.folded"
    spy = PYTHON.with_name("py-spy"), "record", "--idle", "--format", "raw", "-o", stacks, "--"
    run(*RECORD, *spy, PYTHON, TESTS / "bench/trainer.py")
    theirs = shares_by_function(stacks.read_text())
    ours = shares_by_function(run(KERNSPAN, "export", TRACE, "--to", "folded", "--weight", "host", "-o", "-"))
    # A flame graph of kernspan's has neither the libraries' wrappers nor its own.
    wrapper = re.compile(r"wrapper|wrapped.*|inner|decorate_.*|.*_call_impl|_fn|__enter__|__exit__")
    shim = {path.name for path in (TESTS.parent / "preload/python/kernspan").glob("_*.py")} - {"__init__.py"}
    frames = [each for each in theirs | ours if not wrapper.fullmatch(each[0]) and each[1] not in shim]
    points = {each: 100 * abs(ours.get(each, 0) - theirs.get(each, 0)) for each in frames}
    print(f"Shares of {len(frames)} functions in a Trainer's run, by kernspan and by py-spy:")
    for each in sorted(frames, key=points.get, reverse=True)[:3]:
        print(f"  {'{} ({})'.format(*each):<50}{ours.get(each, 0):7.1%}{theirs.get(each, 0):7.1%}")
    show("largest difference, in points", max(points.values()), 5)


def record(program, device, mode):
    """Returns the time of all steps but the first, and the findings."""
    run(*[TESTS.parent / "scripts/simulate"] * (device == "cuda"), *RECORD, PYTHON, program, device, mode)
    tables = json.loads(run(KERNSPAN, "report", TRACE, "--format", "json", "--view", "steps,findings"))[
        "tables"
    ]
    return sum(step["wall_ns"] for step in tables["steps"][1:]), len(tables["steps"]), tables["findings"]


@cache
def fixed_ns(program, device, mode):
    return median(record(program, device, mode)[0] for _ in range(ROUNDS))


def saving_ratio(program, device, mode, fault):
    """A saving covers the first step too, unless the fault is in particular steps."""
    time_ns, steps, findings = record(program, device, mode)
    if not findings or findings[0]["kind"] != kind_on(device, fault):
        return 0
    in_every_step = fault.kind not in ("outlier_step", "compilation", "garbage_collection")
    saved_ns = (time_ns - fixed_ns(program, device, fault.fixed)) * (
        steps / (steps - 1) if in_every_step else 1
    )
    return findings[0]["saving_ns"] / saved_ns


def compare_with_fixes():
    print("The first finding's saving / what the fix saves, on the CPU and on the simulated device:")
    ratios = []
    habits = TESTS.parents[1] / "shared/programs/habits.py"
    for program, faults in (TESTS / "pytorch/programs/host_faults.py", FAULTS), (habits, HABITS):
        for mode, fault in faults.items() if program.exists() else ():
            ratios += [saving_ratio(program, device, mode, fault) for device in ("cpu", "cuda")]
            print(f"  {mode:<12}{fault.kind:<24}{ratios[-2]:7.2f}{ratios[-1]:7.2f}", flush=True)
    show("largest error", max(abs(ratio - 1) for ratio in ratios), 0.2)


def main():
    if not PYTHON.exists():
        print(f"bench-python: skipped, since {PYTHON} is absent; run scripts/setup --test")
        return
    os.environ.update(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1", KERNSPAN_CACHE=str(BUILD / "cache/adapter"))
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(BUILD.absolute() / "cache/inductor")
    # A compilation that is found in these caches takes too little time to measure its fix.
    os.environ.update(TORCHINDUCTOR_FX_GRAPH_CACHE="0", TORCHINDUCTOR_AUTOGRAD_CACHE="0")
    TRACE.parent.mkdir(exist_ok=True)
    compare_with_py_spy()
    compare_with_fixes()


if __name__ == "__main__":
    main()

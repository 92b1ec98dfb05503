"""Real JAX records a training loop on the CPU, and its own reader says what the file holds."""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from importlib.util import find_spec

import pytest
from harness import kernspan, report, row

pytestmark = pytest.mark.skipif(not find_spec("jax"), reason="JAX is not installed")

# It prints [line, name, start, duration, stats] for each event, as jax.profiler.ProfileData reads them.
PROGRAM = """
import glob, json, sys
import jax, jax.numpy as jnp

def loss(weights, inputs):
    return (jnp.tanh(inputs @ weights) ** 2).sum()

@jax.jit
def update(weights, inputs):
    return weights - 0.1 * jax.grad(loss)(weights, inputs)

def main():
    weights = inputs = jnp.ones((256, 256))
    update(weights, inputs).block_until_ready()
    with jax.profiler.trace(sys.argv[1], create_perfetto_trace=True):
        for number in range(5, 9):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                with jax.profiler.TraceAnnotation("größe \\\\ 2", batch=number):
                    weights = update(weights, inputs)
                weights.block_until_ready()

main()
[path] = glob.glob(sys.argv[1] + "/plugins/profile/*/*.xplane.pb")
profile = jax.profiler.ProfileData.from_file(path)
lines = [line for plane in profile.planes for line in plane.lines]
print(json.dumps([[index, event.name, round(event.start_ns), round(event.duration_ns), dict(event.stats)]
                  for index, line in enumerate(lines) for event in line.events]))
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Return the folder that JAX wrote to, its xplane.pb, and the events by JAX's own account."""
    folder = tmp_path_factory.mktemp("jax")
    (folder / "train.py").write_text(PROGRAM)
    # With only the CPU as a platform, JAX does not ask a cloud's metadata server for TPUs.
    variables = os.environ | {"JAX_PLATFORMS": "cpu", "TPU_SKIP_MDS_QUERY": "1"}
    command = [sys.executable, folder / "train.py", folder / "logs"]
    run = subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True, timeout=300)
    [path] = folder.glob("logs/plugins/profile/*/*.xplane.pb")
    return folder / "logs", path, json.loads(run.stdout)


def by_thread(events):
    """Turn (thread, name, start, duration) into a sorted list for each thread. Times count from 0."""
    origin, threads = min(event[2] for event in events), defaultdict(list)
    for thread, name, start, duration in events:
        threads[thread].append((start - origin, duration, name))
    return sorted(map(sorted, threads.values()))


def test_the_same_events_as_jax_reads(recorded, tmp_path):
    _, path, events = recorded
    kernspan("export", path, "--to", "chrome", "-o", tmp_path / "export.json")
    exported = json.loads((tmp_path / "export.json").read_text())["traceEvents"]
    ours = [
        (e["tid"], e["name"], round(e["ts"] * 1000), round(e["dur"] * 1000))
        for e in exported
        if e["ph"] == "X"
    ]
    theirs = [
        (line, f"{name} {stats['step_num']}" if "step_num" in stats else name, start, duration)
        for line, name, start, duration, stats in events
    ]
    assert len(by_thread(theirs)) > 1
    assert by_thread(ours) == by_thread(theirs)


def test_steps_operators_and_ranges(recorded):
    _, path, events = recorded
    tables = report(path)
    steps = [(int(stats["step_num"]), duration) for *_, duration, stats in events if "step_num" in stats]
    assert [number for number, _ in steps] == [5, 6, 7, 8]
    assert [(step["step"], step["cpu_ns"]) for step in tables["steps"]] == steps

    operators = Counter(stats["hlo_op"] for *_, stats in events if "hlo_op" in stats)
    assert operators
    assert {entry["name"]: entry["calls"] for entry in tables["operators"]} == operators
    for entry in tables["operators"]:
        assert entry["cpu_ns"] == sum(duration for _, name, _, duration, _ in events if name == entry["name"])

    assert row(tables["ranges"], name="PjitFunction(update)")
    assert row(tables["ranges"], name="größe \\ 2")["calls"] == 4


def test_a_healthy_run_has_no_warning(recorded):
    assert report(recorded[1])["health"] == []


@pytest.mark.parametrize("pattern", ["*.trace.json.gz", "perfetto_trace.json.gz"])
def test_the_json_gives_the_same_tables(recorded, pattern):
    _, path, _ = recorded
    [other] = path.parent.glob(pattern)
    expected, found = report(path), report(other)
    expected["run"][0]["framework"] = None  # The JSON does not have JAX's version.
    assert found == expected


def test_a_folder_with_every_form_counts_once(recorded):
    folder, path, _ = recorded
    assert report(folder) == report(path)

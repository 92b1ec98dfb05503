"""Replays real PyTorch traces as CUDA calls under the recorder, and expects the original's device work.

Both the script and the expected values come from Python's own JSON parser.
"""

import gzip
import json
from decimal import Decimal

import pytest
from harness import SHARED, health, needs_shared, report
from simulated.device import simulate
from simulated.expected import assert_work_equals, grouped

TRACES = SHARED / "traces/pytorch"
NOT_FROM_NVIDIA = {"cpu-only.json.gz", "rocm-mi250.json.gz"}
CATEGORIES = {
    "kernel": "kernel",
    "gpu_memcpy": "copy",
    "memcpy": "copy",
    "gpu_memset": "memset",
    "memset": "memset",
}
COPY_KINDS = {"HtoH": ("h2h", 0), "HtoD": ("h2d", 1), "DtoH": ("d2h", 2), "DtoD": ("d2d", 3)}


def read(path):
    """Returns the device events in order of start, and the name of each call by correlation id."""
    with gzip.open(path, "rt") as file:
        events = [
            event for event in json.load(file, parse_float=Decimal)["traceEvents"] if event.get("ph") == "X"
        ]
    work, calls = [], {}
    for event in events:
        category = event.get("cat", "").lower()
        if category in CATEGORIES:
            work.append(event | {"cat": CATEGORIES[category]})
        elif category in ("cuda_runtime", "cuda_driver", "runtime"):
            calls[event["args"].get("correlation")] = event["name"]
    return sorted(work, key=lambda event: event["ts"]), calls


def translate(event, call, stream):
    """Returns one line of the script, and the entry that it should produce in the device's log."""
    arguments, length_ns = event["args"], round(event["dur"] * 1000)
    entry = {"event": "transfer", "start_ns": 0, "end_ns": length_ns, "bytes": arguments.get("bytes")}
    if event["cat"] == "kernel":
        shape = [*arguments["grid"], *arguments["block"], arguments.get("shared memory", 0)]
        api = "d" if call.startswith("cuLaunch") else "k"
        line = f"{api} {stream} {length_ns} {' '.join(map(str, shape))} {event['name']}"
        return line, entry | {"event": "kernel", "name": event["name"]}
    if event["cat"] == "memset":
        return f"m {stream} {length_ns} {arguments['bytes']}", entry | {"name": "memset"}
    direction, kind = COPY_KINDS[event["name"].split()[1]]
    return f"c {stream} {length_ns} {arguments['bytes']} {kind}", entry | {"name": direction}


def script_of(work, calls):
    streams = {number: index for index, number in enumerate({event["args"]["stream"] for event in work})}
    lines, entries = [], []
    for correlation, events in grouped(work, lambda event: event["args"].get("correlation")).items():
        call, stream = calls.get(correlation, ""), streams[events[0]["args"]["stream"]]
        own_lines, own_entries = zip(*(translate(event, call, stream) for event in events), strict=True)
        lines += [f"[ {stream}", *own_lines, f"] {stream}"] if "GraphLaunch" in call else own_lines
        entries += own_entries
    return "\n".join(lines) + "\n", entries


@needs_shared
@pytest.mark.parametrize(
    "name",
    sorted(
        str(path.relative_to(TRACES))
        for path in TRACES.rglob("*.json.gz")
        if path.name not in NOT_FROM_NVIDIA
    )
    or ["none"],
)
def test_a_replay_gives_the_originals_names_counts_durations_and_bytes(tmp_path, name):
    script, original = script_of(*read(TRACES / name))
    assert original
    run = simulate(tmp_path, "replay", stdin=script, options=["--stacks", "off"], log="")
    tables = report(run.trace, views="health,kernels,transfers")
    assert health(tables) == {}
    assert_work_equals(tables, original)

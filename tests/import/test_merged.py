"""Tests that the ranks of a file that was merged from several traces give the tables of those traces."""

import json
import random

import pytest
from harness import kernspan, report, row, rows
from timeline import US, Timeline

VIEWS = "steps,operators,kernels,transfers,api,memory,idle,health"
RANKS = 3


def rank_events(rank, device, delay):
    """Every rank runs one program, so all have the same correlation ids. Its kernels last 20 + rank."""
    timeline = Timeline()
    for step in range(3):
        start = 1000 * step + delay
        timeline.step(step, start, start + 900)
        timeline.operator(f"op{rank}", start + 10, start + 30, **{"Input Dims": [[rank, 2]]})
        timeline.kernel(
            "gemm", start + 12, start + 15, start + 35 + rank, device=device, grid=[rank + 1, 1, 1]
        )
        timeline.memory(start + 20, 4096 + step, 100 + rank, (100 + rank) * (step + 1), 1000)
        timeline.call("cudaGraphLaunch", start + 100, start + 110)
        for node in range(2):
            timeline.device(
                "kernel", "node", start + 115 + 50 * node, start + 140 + 50 * node + rank, device=device
            )
        timeline.call("cudaStreamSynchronize", start + 120, start + 200)
        timeline.device("cuda_sync", "Stream Sync", start + 121, start + 199, device=device)
        timeline.call("cudaMemcpyAsync", start + 300, start + 305)
        timeline.device("gpu_memcpy", "Memcpy HtoD", start + 310, start + 320, device=device, bytes=rank + 1)
    return timeline.events


def on_device(event):
    return "stream" in event["args"]


def by_time(events):
    return sorted(events, key=lambda event: event["ts"])


ORDERS = {
    "one after another": list,
    "reversed": lambda events: events[::-1],
    "by time": by_time,
    "devices last": lambda events: sorted(events, key=on_device),
    "shuffled": lambda events: random.Random(1).sample(events, len(events)),
}

# For each way to merge: the device that a rank uses, and the new pid of an event.
MERGES = {
    "own devices": (lambda rank: rank, lambda rank, event: event["pid"] + (0 if on_device(event) else rank)),
    "devices in reverse": (
        lambda rank: 2 - rank,
        lambda rank, event: event["pid"] + (0 if on_device(event) else rank),
    ),
    "one shared device": (lambda rank: 0, lambda rank, event: 0 if on_device(event) else 100 + rank),
    "renumbered": (lambda rank: 0, lambda rank, event: 1000 * rank + event["pid"]),
    "one pid for a rank": (lambda rank: 0, lambda rank, event: rank),
    "labelled": (lambda rank: 0, lambda rank, event: f"[TP{rank:02}] {event['pid']}"),
}


def write(path, events, **header):
    path.write_text(json.dumps({"traceEvents": events} | header))
    return path


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("merge", MERGES)
def test_a_merged_file_gives_the_tables_of_its_parts(tmp_path, merge, order):
    device_of, pid_of = MERGES[merge]
    parts = [rank_events(rank, device_of(rank), delay=(7, 0, 18)[rank]) for rank in range(RANKS)]
    files = [write(tmp_path / f"{rank}.json", events) for rank, events in enumerate(parts)]
    events = [event | {"pid": pid_of(rank, event)} for rank, part in enumerate(parts) for event in part]
    merged = write(tmp_path / "merged.json", ORDERS[order](events), distributedInfo={"rank": 0})
    tables = report(merged, "--by", "rank", views=VIEWS)
    assert {entry["rank"]: entry["total_ns"] for entry in rows(tables["kernels"], name="gemm")} == {
        rank: 3 * (20 + rank) * US for rank in range(RANKS)
    }
    assert tables == report(*files, "--by", "rank", views=VIEWS)


def with_pids(rank, host, device):
    return [event | {"pid": device if on_device(event) else host} for event in rank_events(rank, rank, 0)]


def named(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}


def ranks_of_operators(path):
    return {
        entry["name"]: entry["rank"] for entry in report(path, "--by", "rank", views="operators")["operators"]
    }


@pytest.mark.parametrize(
    ("names", "ranks"),
    [
        (["rank 5", "[rank2] python"], [5, 2]),
        (["sglang::scheduler_TP1", "sglang::scheduler_TP0"], [1, 0]),
        (["[TP00-PP01]", "[TP00-PP00]"], [1, 0]),
        (["local rank 1", "local rank 0"], [0, 1]),
        (["rank 3", "rank 3"], [0, 1]),
    ],
)
def test_a_name_states_the_rank(tmp_path, names, ranks):
    events = with_pids(0, 100, 0) + with_pids(1, 200, 1) + [named(100, names[0]), named(200, names[1])]
    assert ranks_of_operators(write(tmp_path / "merged.json", events)) == {"op0": ranks[0], "op1": ranks[1]}


def test_a_name_gives_the_rank_of_a_single_process_unless_the_header_does(tmp_path):
    events = [*with_pids(0, 100, 0), named(100, "rank 6")]
    assert ranks_of_operators(write(tmp_path / "a.json", events)) == {"op0": 6}
    assert ranks_of_operators(write(tmp_path / "b.json", events, distributedInfo={"rank": 2})) == {"op0": 2}


def worker(pid, name):
    timeline = Timeline()
    timeline.operator(name, 50, 80)
    timeline.call("cudaHostAlloc", 55, 60)
    return [event | {"pid": pid} for event in timeline.events]


def test_workers_and_pseudo_processes_are_not_ranks(tmp_path):
    profiler = {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "ts": 0, "dur": 9}
    first = [*worker(101, "load0"), *with_pids(0, 100, 0), profiler]
    assert ranks_of_operators(write(tmp_path / "one.json", first)) == {"op0": 0, "load0": 0}
    merged = write(tmp_path / "two.json", by_time(first + with_pids(1, 200, 1) + worker(201, "load1")))
    assert ranks_of_operators(merged) == {"op0": 0, "load0": 0, "op1": 1, "load1": 1}


def test_ranks_without_a_device_are_told_by_their_steps(tmp_path):
    events = with_pids(0, 100, 0) + with_pids(1, 200, 1)
    events = [event for event in events if event.get("cat") in ("cpu_op", "user_annotation")]
    assert ranks_of_operators(write(tmp_path / "merged.json", events)) == {"op0": 0, "op1": 1}


def test_labelled_ranks_need_no_host_events(tmp_path):
    events = with_pids(0, 100, "[TP00] 0") + with_pids(1, 200, "[TP01] 1")
    path = write(tmp_path / "merged.json", [event for event in events if event.get("cat") == "kernel"])
    kernels = report(path, "--by", "rank", views="kernels")["kernels"]
    assert row(kernels, name="gemm", rank=1)["total_ns"] == 3 * 21 * US


def test_a_guess_by_time_is_admitted_and_survives_an_export(tmp_path):
    parts = [rank_events(rank, 0, delay=rank) for rank in range(2)]
    events = [
        event | {"pid": 0 if on_device(event) else 100 + rank} for rank in range(2) for event in parts[rank]
    ]
    sure, guessed = write(tmp_path / "a.json", events), write(tmp_path / "b.json", by_time(events))
    assert "only the times say" not in json.dumps(report(sure)["notes"])
    assert "only the times say" in json.dumps(report(guessed)["notes"])
    kernspan("export", guessed, "--to", "chrome", "-o", tmp_path / "export.json")
    assert report(tmp_path / "export.json") == report(guessed)


def test_sglangs_merged_file_is_not_added_to_its_parts(tmp_path):
    parts = [with_pids(rank, 100 + rank, rank) for rank in range(2)]
    merged = write(tmp_path / "merged-17.5.trace.json", parts[0] + parts[1])
    alone = report(tmp_path, views="kernels")
    for rank, events in enumerate(parts):
        write(tmp_path / f"17.5-TP-{rank}.trace.json", events)
    assert report(tmp_path, views="kernels") == alone == report(merged, views="kernels")
    assert row(alone["kernels"], name="gemm")["calls"] == 6


def cycle_events(rank, cycle):
    """A cycle lasts 3 ms and starts every 100 ms. Its span begins well before its first event."""
    offset = 100_000 * cycle
    span = {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "dur": 3500}
    events = [span | {"ts": offset + rank}]
    for event in with_pids(rank, 100 + rank, rank):
        name, args = event["name"], event["args"]
        if name.startswith("ProfilerStep#"):
            name = f"ProfilerStep#{10 * cycle + int(name.split('#')[1])}"
        if "correlation" in args:
            args = args | {"correlation": args["correlation"] + 100 * cycle}
        events.append(event | {"ts": event["ts"] + offset + 400 + 7 * rank, "name": name, "args": args})
    return events


@pytest.mark.parametrize("order", ["one after another", "shuffled"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_the_time_between_merged_cycles_is_a_pause(tmp_path, ranks, order):
    parts = {(rank, cycle): cycle_events(rank, cycle) for rank in range(ranks) for cycle in range(3)}
    (tmp_path / "log").mkdir()
    for (rank, cycle), events in parts.items():
        write(tmp_path / "log" / f"w{rank}.{cycle}.pt.trace.json", events, distributedInfo={"rank": rank})
    events = ORDERS[order]([event for part in parts.values() for event in part])
    merged = write(tmp_path / "merged.json", events, baseTimeNanoseconds=10**15)
    tables = report(merged, views="run,steps,utilization,idle")
    assert [entry["span_ns"] for entry in tables["run"]] == [3 * 2900 * US] * ranks
    assert max(entry["wall_ns"] for entry in tables["steps"]) == 1000 * US
    assert tables == report(tmp_path / "log", views="run,steps,utilization,idle")

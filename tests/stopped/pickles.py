"""Writes memory snapshots and Flight Recorder dumps in PyTorch's form, for cases that are hard to provoke.

`python3 tests/stopped/pickles.py FOLDER` writes the seeds of the fuzzer.
"""

import pickle
import sys
from pathlib import Path

MIB = 1 << 20
BASE = 0x7F00_0000_0000
FORWARD = {"filename": "/lib/site-packages/torch/nn/modules/module.py", "line": 1750, "name": "_call_impl"}


def at(line, *inner):
    """Returns a stack, with the innermost frame first."""
    return [*inner, {"filename": "/home/me/train.py", "line": line, "name": "main"}]


def write(path, data, protocol=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(data, protocol))
    return path


class Snapshot:
    """Offsets and sizes are in MiB."""

    def __init__(self):
        self.history, self.segments, self.alive = [], {}, {}

    def add(self, action, offset, size, frames, **more):
        entry = {"action": action, "addr": BASE + offset * MIB, "size": size * MIB, "stream": 0}
        self.history.append(entry | {"time_us": 10**15 + 10 * len(self.history), "frames": frames, **more})

    def segment(self, offset, size):
        self.segments[offset] = size
        self.add("segment_alloc", offset, size, at(1))

    def allocate(self, offset, size, frames):
        self.alive[offset] = size, frames
        self.add("alloc", offset, size, frames)

    def free(self, offset):
        for action in "free_requested", "free_completed":
            self.add(action, offset, *self.alive[offset])
        del self.alive[offset]

    def fail(self, size, free, frames):
        self.add("oom", 0, size, frames, device_free=free * MIB)
        del self.history[-1]["addr"]

    def blocks(self, start, end):
        while start < end:
            following = min(offset for offset in [*self.alive, end] if offset >= start)
            size, frames = self.alive.get(start, (following - start, []))
            state = "active_allocated" if start in self.alive else "inactive"
            yield {"address": BASE + start * MIB, "size": size * MIB, "state": state, "frames": frames}
            start += size

    def data(self):
        segments = [
            {"device": 0, "address": BASE + offset * MIB, "total_size": size * MIB, "allocated_size": 0}
            | {"blocks": list(self.blocks(offset, offset + size))}
            for offset, size in self.segments.items()
        ]
        return {"segments": segments, "device_traces": [self.history]}


def fragmented():
    """Four segments of 200 MiB each keep 20 MiB, and 400 MiB are asked for."""
    snapshot = Snapshot()
    for offset in range(0, 800, 200):
        snapshot.segment(offset, 200)
        snapshot.allocate(offset, 20, at(10))
        snapshot.allocate(offset + 20, 180, at(11, FORWARD))
    for offset in range(20, 800, 200):
        snapshot.free(offset)
    snapshot.fail(400, free=200, frames=at(20))
    return snapshot


class Job:
    """`groups` maps each description to a list of ranks."""

    def __init__(self, **groups):
        self.groups = groups
        self.entries = {rank: [] for ranks in groups.values() for rank in ranks}

    def call(self, ranks, group, operation="all_reduce", state="scheduled", size=8, line=30):
        name = str(list(self.groups).index(group))
        is_message = operation.startswith(("send", "recv"))
        for rank in ranks:
            earlier = [each for each in self.entries[rank] if each["process_group"][0] == name]
            self.entries[rank].append(
                {"pg_id": int(name), "process_group": (name, group), "profiling_name": f"nccl:{operation}"}
                | {"collective_seq_id": sum(not each["is_p2p"] for each in earlier) + (not is_message)}
                | {"is_p2p": is_message, "state": state, "retired": state == "completed", "frames": at(line)}
                | {f"{side}_sizes": [[size]] for side in ("input", "output")}
                | {f"{side}_dtypes": ["Float"] for side in ("input", "output")}
            )

    def finish_a_step(self):
        for group, ranks in self.groups.items():
            self.call(ranks, group, state="completed", line=20)
        return self

    def dump(self, rank):
        config = {
            str(number): {"name": str(number), "desc": group, "ranks": str(ranks)}
            for number, (group, ranks) in enumerate(self.groups.items())
            if rank in ranks
        }
        return {"version": "2.10", "pg_config": config, "pg_status": {}, "entries": self.entries[rank]}

    def write(self, folder, without=()):
        for rank in self.entries.keys() - set(without):
            write(folder / f"nccl_trace_rank_{rank}", self.dump(rank), protocol=2)
        return folder


def write_seeds(folder):
    snapshot = fragmented()
    optimizer = {"filename": "/lib/site-packages/torch/optim/adam.py", "line": 200, "name": "step"}
    native = {"filename": "??", "line": 0, "name": "at::_ops::mul_Tensor::call(at::Tensor const&)"}
    for step in range(4):
        snapshot.allocate(20 + 2 * step, 1, at(12, native, FORWARD))
        snapshot.allocate(21 + 2 * step, 1, at(13, optimizer))
        snapshot.free(21 + 2 * step)
    snapshot.add("segment_map", 900, 20, [])
    write(folder / "snapshot", snapshot.data())
    write(folder / "segments", fragmented().data()["segments"], protocol=2)
    job = Job(default_pg=[0, 1, 2], pair=[0, 1]).finish_a_step()
    job.call([0], "pair", "send 0->1")
    job.call([0], "default_pg", state="started")
    status = {"last_enqueued_collective": 2, "last_completed_collective": 1}
    write(folder / "dump", job.dump(0) | {"pg_status": {"0": status, "1": status}}, protocol=2)
    shared = [None, True, -1, 1 << 40, 1 << 70, 0.5, b"bytes", (), (1,), (1, 2, 3, 4)]
    write(folder / "values", {"segments": [], "device_traces": [shared, shared, list(shared)]}, protocol=5)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))

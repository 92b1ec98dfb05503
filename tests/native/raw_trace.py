"""Writes raw trace files, so that a test can state every time and id.

It follows docs/trace-format.md, and shares no code with the recorder.
"""

import struct
from pathlib import Path

PAGE = 4096
DEFINITIONS, HOST, DEVICE = 1, 2, 3
RUNNING, EXITED, REPLACED = 0, 1, 2
USED_DEVICE, FORKED, WINDOW_OPEN = 1, 2, 4
CARRIED, CAPTURED, DETACHED, PAGEABLE = 1, 2, 4, 8
GRAPH_LAUNCH, EVENT_RECORD, STREAM_WAIT, EVENT_SYNC, STREAM_SYNC = 38, 39, 40, 41, 42
RANGE, STEP, DATALOADER, FORWARD, BACKWARD, OPERATOR, PYTHON = 0, 1, 2, 3, 4, 6, 11
H2D, D2H = 1, 2
PINNED = 1
SEEN_READY, SEEN_ASLEEP = 1, 2

HEADER = {
    "version": ("I", 1),
    "header_bytes": ("I", PAGE),
    "required_features": ("I", 0),
    "optional_features": ("I", 0),
    "pid": ("i", 100),
    "parent_pid": ("i", 1),
    "rank": ("i", -1),
    "world_size": ("i", -1),
    "run_start_unix_ns": ("Q", 1_700_000_000 * 10**9),
    "start_ns": ("Q", 1),
    "start_unix_ns": ("Q", 1_700_000_000 * 10**9),
    "keep_last_bytes": ("Q", 0),
    "flags": ("I", USED_DEVICE | WINDOW_OPEN),
    "state": ("I", EXITED),
    "exit_status": ("i", 0),
    "timings": ("I", 1),
    "cupti_handovers": ("I", 0),
    "cpu_count": ("I", 8),
    "request_done": ("Q", 0),
    "alive_ns": ("Q", 0),
    "dropped_host": ("Q", 0),
    "dropped_device": ("Q", 0),
    "kept_from_ns": ("Q", 0),
    "window_closed_ns": ("Q", 0),
    "recorded_ns": ("Q", 0),
    "process_cpu_ns": ("Q", 0),
    "system_busy_ticks": ("Q", 0),
    "system_total_ticks": ("Q", 0),
}


def padded(data, unit):
    return data + bytes(-len(data) % unit)


def record(kind, body, flags=0):
    whole = padded(bytes(4) + body, 8)
    return struct.pack("<BBH", kind, flags, len(whole) // 8) + whole[4:]


def text(kind, number, value):
    value = value.encode() if isinstance(value, str) else value
    return record(kind, struct.pack("<II", number, len(value)) + value)


def shape(grid, block, shared=0):
    return struct.pack("<IHHHHHHI", grid, 1, 1, block, 1, 1, 0, shared)


def span(name, start, end, kind=RANGE, flags=0):
    return record(64, struct.pack("<HHQQ", kind, len(name.encode()), start, end) + name.encode(), flags)


def span_stop(number, end):
    return record(65, struct.pack("<IQQ", 0, number, end))


def graph_node(node, original=0, call_start=0):
    return record(66, struct.pack("<IQQQ", 0, node, original, call_start))


def window(is_open, time):
    return record(67, struct.pack("<HHQ", is_open, 1, time))


def caller(call_site):
    return record(88, struct.pack("<I", call_site))


def sample(thread, start, end, call_site, running=0, core_wait=0, gil_wait=0, holds_gil=False, seen=0):
    """The stack is seen at `start`, and stays the same until `end`."""
    times = struct.pack("<QQQ", running, core_wait, gil_wait)
    return record(89, struct.pack("<iQQQIHH", thread, start, end, start, call_site, holds_gil, seen) + times)


def collection(start, end, call_site):
    return record(90, struct.pack("<IQQ", call_site, start, end))


def work(correlation, start, end, stream, device, registers=0):
    return struct.pack("<IQQIHH", correlation, start, end, stream, device, registers)


def transfer(correlation, start, end, size, direction=None, flags=0):
    body = work(correlation, start, end, 7, 0) + struct.pack("<QIiQ", size, direction or 0, -1, 0)
    return record(97 if direction else 98, body, flags)


class RawTrace:
    def __init__(self, **header):
        assert header.keys() <= HEADER.keys()
        self.header = header
        self.names = {}
        self.definitions = []
        self.chunks = []
        self.stacks = 0
        self.call_sites = 0

    def name(self, value):
        if value not in self.names:
            self.names[value] = len(self.names) + 1
            self.definitions.append(text(1, self.names[value], value))
        return self.names[value]

    def binary(self, path, start=0, end=2**40, build_id=b""):
        body = struct.pack("<HHQQQQQ32s", len(build_id), len(path), 0, start, end, 0, 0, build_id)
        self.definitions.append(record(4, body + path.encode()))

    def stack(self, *addresses):
        self.stacks += 1
        self.definitions.append(record(5, struct.pack(f"<I{len(addresses)}Q", self.stacks, *addresses)))
        return self.stacks

    def call_site(self, file, function, line, caller=0):
        self.call_sites += 1
        body = struct.pack("<5I", self.call_sites, caller, self.name(file), self.name(function), line)
        self.definitions.append(record(24, body))
        return self.call_sites

    def call(self, name, start, end, correlation=0, *, result=0, stack=0, flags=0, kind=32, rest=b""):
        body = struct.pack("<HHQQII", self.name(name), result, start, end, correlation, stack)
        return record(kind, body + rest, flags)

    def launch(self, kernel, *call, **more):
        rest = struct.pack("<QI", 1, self.name(kernel)) + shape(4, 128)
        return self.call("cudaLaunchKernel", *call, kind=33, rest=rest, **more)

    def copy(self, size, direction, *call, **more):
        rest = struct.pack("<QQII", 1, size, direction or 0, 0)
        return self.call(
            "cudaMemcpy" if direction else "cudaMemset",
            *call,
            kind=34 if direction else 35,
            rest=rest,
            **more,
        )

    def malloc(self, address, size, *call, device=0, memory=0, **more):
        rest = struct.pack("<QQQiI", 0, address, size, device, memory)
        return self.call("cudaMalloc", *call, kind=36, rest=rest, **more)

    def free(self, address, *call, **more):
        return self.call("cudaFree", *call, kind=37, rest=struct.pack("<QQQiI", 0, address, 0, -1, 0), **more)

    def sync(self, kind, name, *call, handle=0, stream=7, **more):
        return self.call(name, *call, kind=kind, rest=struct.pack("<QQiI", 1, handle, 0, stream), **more)

    def all_reduce(self, size, rank, ranks, *call, **more):
        rest = struct.pack("<QQQiiiI", 1, size, 0xABC, rank, ranks, -1, 0)
        return self.call("ncclAllReduce", *call, kind=44, rest=rest, **more)

    def kernel(self, name, correlation, start, end, *, stream=7, device=0, node=0):
        body = work(correlation, start, end, stream, device, 32) + struct.pack("<I", self.name(name))
        return record(96, body + shape(4, 128) + (struct.pack("<Q", node) if node else b""))

    def host(self, *records, thread=100, sequence=None):
        self.chunks.append((HOST, thread, sequence or len(self.chunks) + 2, records))

    def device(self, *records):
        self.chunks.append((DEVICE, 0, len(self.chunks) + 2, records))

    def write(self, folder):
        fields = [
            struct.pack("<" + code, self.header.get(name, default))
            for name, (code, default) in HEADER.items()
        ]
        parts = [padded(b"KERNSPAN" + b"".join(fields), PAGE)]
        for kind, thread, sequence, records in [(DEFINITIONS, 0, 1, self.definitions), *self.chunks]:
            content = padded(bytes(40) + b"".join(records), PAGE)
            head = struct.pack("<8sIHHQQiI", b"KSPNCHNK", len(content), 40, kind, sequence, 0, thread, 0)
            parts.append(head + content[40:])
        Path(folder).mkdir(parents=True, exist_ok=True)
        path = Path(folder) / f"host-{len(list(Path(folder).iterdir()))}.kspan"
        path.write_bytes(b"".join(parts))
        return path

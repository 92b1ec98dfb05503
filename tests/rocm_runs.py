"""Writes one run in both of rocprofv3's formats, as rocprofiler-sdk lays them out."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

# An operation is known by the position of its kind in this table, and by its own position in that row.
OPERATIONS = {
    "NONE": [],
    "HSA_AMD_EXT_API": ["hsa_amd_memory_async_copy_on_engine", "hsa_amd_signal_create"],
    "HIP_RUNTIME_API_EXT": [
        "hipMalloc",
        "hipFree",
        "hipLaunchKernel",
        "hipMemcpy",
        "hipMemcpyAsync",
        "hipDeviceSynchronize",
        "hipStreamSynchronize",
        "hipEventQuery",
        "hipGetDevice",
        "hipGetLastError",
    ],
    "HIP_COMPILER_API_EXT": [
        "__hipPushCallConfiguration",
        "__hipPopCallConfiguration",
        "__hipRegisterFatBinary",
    ],
    "MARKER_CORE_RANGE_API": ["roctxMarkA", "roctxThreadRangeA", "roctxProcessRangeA"],
    "MARKER_CORE_API": ["roctxRangePushA", "roctxRangeStartA"],
    "MARKER_CONTROL_API": ["roctxProfilerPause", "roctxProfilerResume"],
    "RCCL_API": ["ncclAllReduce", "ncclCommInitRank", "ncclGetUniqueId"],
    "KERNEL_DISPATCH": ["KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_ENQUEUE", "KERNEL_DISPATCH_COMPLETE"],
    "MEMORY_COPY": [
        f"MEMORY_COPY_{ends}"
        for ends in ["NONE", "HOST_TO_HOST", "HOST_TO_DEVICE", "DEVICE_TO_HOST", "DEVICE_TO_DEVICE"]
    ],
    "MEMORY_ALLOCATION": [
        f"MEMORY_ALLOCATION_{name}" for name in ["NONE", "ALLOCATE", "VMEM_ALLOCATE", "FREE"]
    ],
}
CODES = {
    name: (category, kind, operation)
    for kind, (category, names) in enumerate(OPERATIONS.items())
    for operation, name in enumerate(names)
}
LISTS = {"HSA": "hsa_api", "HIP": "hip_api", "MAR": "marker_api", "RCC": "rccl_api"}

# The agents are the nodes of the machine. The first two are CPUs, so GPU 0 is node 2.
CPU, GPU0, GPU1 = 0, 2, 3
HANDLE_OF_NODE_0 = 48100
BOOT_NS = 3_200_098_000_000_000  # The clock counts from the machine's start.

# (symbol, the name that rocprofv3 shows). A kernel's id is its position, counted from 1.
SYMBOLS = [
    ("_Z5scaleIfEvPT_i.kd", "scale"),
    ("__amd_rocclr_fillBufferAligned.kd", "__amd_rocclr_fillBufferAligned"),
    ("_Z21ncclDevKernel_Generic24ncclDevKernelArgsStorage.kd", "ncclDevKernel_Generic"),
]
SCALE, FILL, COLLECTIVE = 1, 2, 3
LAUNCH_ARGUMENTS = [
    ("const void*", "function_address", "0x2019a8"),
    ("rocprofiler_dim3_t", "numBlocks", "{z=1, y=1, x=4096}"),
    ("rocprofiler_dim3_t", "dimBlocks", "{z=1, y=1, x=256}"),
    ("void**", "args", "0x7ffd41c0a2b0"),
    ("unsigned long", "sharedMemBytes", "0"),
    ("ihipStream_t*", "stream", "0x55d0c41a7e30"),
]


@dataclass
class Process:
    pid: int = 100
    environment: dict = field(default_factory=dict)
    symbols: list = field(default_factory=SYMBOLS.copy)
    has_streams: bool = True  # ROCm 6 records neither streams nor the arguments and results of calls.
    traces_kernels: bool = True
    collects_counters: bool = False
    calls: list = field(default_factory=list)
    kernels: list = field(default_factory=list)
    copies: list = field(default_factory=list)
    allocations: list = field(default_factory=list)

    def call(self, name, start, end, message=None, result=0, thread=0):
        """Add a call, and return its correlation id."""
        self.calls.append((name, BOOT_NS + start, BOOT_NS + end, message, result, self.pid + thread))
        return len(self.calls)

    def range(self, message, start, end, name="roctxThreadRangeA"):
        return self.call(name, start, end, message)

    def kernel(self, launch, start, end, kernel=SCALE, agent=GPU0, queue=1, stream=0, items=(1024, 1, 1)):
        self.kernels.append((launch, BOOT_NS + start, BOOT_NS + end, kernel, agent, queue, stream, items))

    def copy(self, launch, start, end, source, target, size, stream=0):
        ends = "_TO_".join("HOST" if agent == CPU else "DEVICE" for agent in (source, target))
        self.copies.append(
            (launch, BOOT_NS + start, BOOT_NS + end, f"MEMORY_COPY_{ends}", source, target, size, stream)
        )

    def allocate(self, time, address, size, agent=GPU0):
        self.allocations.append((BOOT_NS + time, address, size, agent))

    def free(self, time, address):
        self.allocate(time, address, 0, None)


def agent_object(node):
    is_gpu = node >= GPU0
    return {
        "size": 312,
        "id": {"handle": HANDLE_OF_NODE_0 + node},
        "type": 2 if is_gpu else 1,
        "cu_count": 304 if is_gpu else 96,
        "local_mem_size": 0,
        "name": "gfx942" if is_gpu else "AMD EPYC 9654",
        "product_name": "AMD Instinct MI300X" if is_gpu else "AMD EPYC 9654",
        "node_id": node,
        "logical_node_type_id": node % 2,
        "mem_banks": [{"heap_type": 1, "flags": {"HotPluggable": 0}, "size_in_bytes": 192 << 30}],
        "caches": [{"processor_id_low": 0, "size": 32}, {"processor_id_low": 1, "size": 32}],
    }


def handle(node):
    return {"handle": 0 if node is None else HANDLE_OF_NODE_0 + node}


def stream_member(process, stream):
    return {"stream_id": {"handle": stream}} if process.has_streams else {}


def common_members(process, name, correlation, start, end):
    _, kind, operation = CODES[name]
    return {
        "size": 184,
        "kind": kind,
        "operation": operation,
        "thread_id": process.pid,
        "correlation_id": {"internal": correlation, "external": 0},
        "start_timestamp": start,
        "end_timestamp": end,
    }


def arguments_of(name):
    return (
        LAUNCH_ARGUMENTS if name == "hipLaunchKernel" else LAUNCH_ARGUMENTS[-1:] if "Stream" in name else []
    )


def call_records(process, wanted):
    for correlation, (name, start, end, _, result, thread) in enumerate(process.calls, 1):
        if LISTS[CODES[name][0][:3]] == wanted:
            record = common_members(process, name, correlation, start, end) | {"thread_id": thread}
            if wanted == "hip_api" and process.has_streams:
                record["args"] = [
                    {"type": type, "name": key, "value": value} for type, key, value in arguments_of(name)
                ]
                record |= {"retval": {"uint64_t_retval": result}} | stream_member(process, 0)
            yield record


def dispatch_records(process):
    for number, (launch, start, end, kernel, agent, queue, stream, items) in enumerate(process.kernels, 1):
        info = {
            "size": 72,
            "agent_id": handle(agent),
            "queue_id": {"handle": queue},
            "kernel_id": kernel,
            "dispatch_id": number,
            "private_segment_size": 0,
            "group_segment_size": 2048,
            "workgroup_size": {"x": 256, "y": 1, "z": 1},
            "grid_size": dict(zip("xyz", items, strict=True)),
        }
        record = common_members(process, "KERNEL_DISPATCH_COMPLETE", launch, start, end)
        yield record | {"dispatch_info": info} | stream_member(process, stream)


def counter_records(process):
    for record in dispatch_records(process):
        data = {
            key: record[key]
            for key in ("size", "correlation_id", "start_timestamp", "end_timestamp", "dispatch_info")
        }
        values = [{"counter_id": {"handle": 5}, "value": 16384.0}] * 3
        stream = {key: value for key, value in record.items() if key == "stream_id"}
        yield {"thread_id": process.pid, "dispatch_data": data, "records": values} | stream


def copy_records(process):
    for launch, start, end, name, source, target, size, stream in process.copies:
        own = {"dst_agent_id": handle(target), "src_agent_id": handle(source), "bytes": size}
        yield common_members(process, name, launch, start, end) | own | stream_member(process, stream)


def allocation_records(process):
    for time, address, size, agent in process.allocations:
        name = "MEMORY_ALLOCATION_FREE" if agent is None else "MEMORY_ALLOCATION_ALLOCATE"
        own = {"agent_id": handle(agent), "address": f"0x{address:016x}", "allocation_size": size}
        yield common_members(process, name, 0, time, time + 1) | own


def symbol_records(process):
    for kernel, (symbol, shown) in enumerate(process.symbols, 1):
        registers = {"sgpr_count": 16, "arch_vgpr_count": 40, "accum_vgpr_count": 8}
        names = {
            "formatted_kernel_name": shown,
            "demangled_kernel_name": shown,
            "truncated_kernel_name": shown,
        }
        yield (
            {"size": 88, "kernel_id": kernel, "code_object_id": 1, "kernel_name": symbol} | registers | names
        )


def process_object(process):
    """Return a process of the JSON. Its long lists are generators."""
    messages = (
        {"key": key, "value": call[3]} for key, call in enumerate(process.calls, 1) if call[3] is not None
    )
    return {
        "metadata": {
            "node": {"hostname": "node1"},
            "pid": process.pid,
            "command": ["./train", "--steps", "3"],
        },
        "agents": [agent_object(node) for node in range(4)],
        "counters": [],
        "strings": {
            "callback_records": [{"kind": "NONE", "operations": ["not these"]}],
            "buffer_records": [{"kind": kind, "operations": names} for kind, names in OPERATIONS.items()],
            "marker_api": messages,
            "correlation_id": {"external": []},
        },
        "kernel_symbols": symbol_records(process),
        "summary": [],
        "callback_records": {
            "counter_collection": counter_records(process) if process.collects_counters else []
        },
        "buffer_records": {
            "kernel_dispatch": dispatch_records(process) if process.traces_kernels else [],
            **{
                name: call_records(process, name) for name in ("hip_api", "hsa_api", "marker_api", "rccl_api")
            },
            "memory_copy": copy_records(process),
            "memory_allocation": allocation_records(process),
            "scratch_memory": [],
        },
    }


def document(*processes):
    return json.loads(
        json.dumps({"rocprofiler-sdk-tool": list(map(process_object, processes))}, default=list)
    )


def write_json(path, *processes):
    path.write_text(json.dumps(document(*processes), separators=(",", ":")))
    return path


TABLES = {
    "string": "string",
    "info_process": "nid ppid pid command environment extdata",
    "info_thread": "nid pid tid",
    "info_agent": "nid pid type absolute_index type_index name product_name extdata",
    "info_kernel_symbol": "nid pid kernel_name display_name sgpr_count arch_vgpr_count accum_vgpr_count",
    "event": "category_id stack_id parent_stack_id correlation_id call_stack line_info extdata",
    "arg": "event_id position type name value extdata",
    "pmc_event": "event_id pmc_id value",
    "region": "nid pid tid start end name_id event_id extdata",
    "kernel_dispatch": "nid pid tid agent_id kernel_id dispatch_id queue_id stream_id start end "
    "private_segment_size group_segment_size workgroup_size_x workgroup_size_y workgroup_size_z "
    "grid_size_x grid_size_y grid_size_z event_id extdata",
    "memory_copy": "nid pid tid start end name_id dst_agent_id src_agent_id size stream_id event_id extdata",
    "memory_allocate": "nid pid tid agent_id type level start end address size event_id extdata",
}
STRING_IDS = {text: number for number, text in enumerate([*OPERATIONS, *CODES], 1)}


class RunTables:
    """The tables of one run, whose names end in its GUID."""

    def __init__(self, database, guid):
        self.database, self.guid, self.suffix = database, guid, "_" + guid.replace("-", "_")
        for name, columns in TABLES.items():
            listed = ", ".join(f'"{column}"' for column in columns.split())
            database.execute(f"CREATE TABLE {self.table(name)} (id INTEGER PRIMARY KEY, guid TEXT, {listed})")
            database.execute(f"CREATE VIEW IF NOT EXISTS rocpd_{name} AS SELECT * FROM {self.table(name)}")

    def table(self, name):
        return '"' + f"rocpd_{name}{self.suffix}".replace('"', '""') + '"'

    def add(self, name, *cells, id=None):
        query = f"INSERT INTO {self.table(name)} VALUES (?, ?{', ?' * len(cells)})"
        return self.database.execute(query, (id, self.guid, *cells)).lastrowid

    def event(self, category, correlation, message=None):
        data = json.dumps({} if message is None else {"message": message})
        return self.add("event", STRING_IDS[category], correlation, 0, 0, "{}", "{}", data)


def add_descriptions(tables, process):
    where = (7, process.pid)
    for text, number in STRING_IDS.items():
        tables.add("string", text, id=number)
    tables.add(
        "info_process",
        7,
        1,
        process.pid,
        "./train --steps 3",
        json.dumps(process.environment),
        "{}",
        id=process.pid,
    )
    for thread in {call[5] for call in process.calls}:
        tables.add("info_thread", *where, thread, id=thread)
    for node in range(4):
        agent = agent_object(node)
        names = agent["name"], agent["product_name"]
        tables.add(
            "info_agent",
            *where,
            "GPU" if node >= GPU0 else "CPU",
            node,
            node % 2,
            *names,
            json.dumps(agent),
            id=node,
        )
    for symbol, shown in process.symbols:
        tables.add("info_kernel_symbol", *where, symbol, shown, 16, 40, 8)


def add_events(tables, process):
    where = (7, process.pid, process.pid)
    for correlation, (name, start, end, message, _, thread) in enumerate(process.calls, 1):
        event = tables.event(CODES[name][0], correlation, message)
        for position, argument in enumerate(arguments_of(name)):
            tables.add("arg", event, position, *argument, "{}")
        if start != end:
            tables.add("region", 7, process.pid, thread, start, end, STRING_IDS[name], event, "{}")
    for number, (launch, start, end, kernel, agent, queue, stream, items) in enumerate(process.kernels, 1):
        event = tables.event("KERNEL_DISPATCH", launch)
        lane = queue, stream if process.has_streams else 0
        tables.add(
            "kernel_dispatch",
            *where,
            agent,
            kernel,
            number,
            *lane,
            start,
            end,
            0,
            2048,
            256,
            1,
            1,
            *items,
            event,
            "{}",
        )
        if process.collects_counters:
            tables.add("pmc_event", event, 5, 16384.0)
    for launch, start, end, name, source, target, size, stream in process.copies:
        event = tables.event("MEMORY_COPY", launch)
        tables.add(
            "memory_copy", *where, start, end, STRING_IDS[name], target, source, size, stream, event, "{}"
        )
    for time, address, size, agent in process.allocations:
        kind, event = "FREE" if agent is None else "ALLOC", tables.event("MEMORY_ALLOCATION", 0)
        tables.add("memory_allocate", *where, agent, kind, "REAL", time, time + 1, address, size, event, "{}")


def write_database(path, *processes, guid="0000640f-aa3c-7a3c-b1e5-"):
    with closing(sqlite3.connect(path)) as database, database:
        for process in processes:
            tables = RunTables(database, f"{guid}{process.pid:012x}")
            add_descriptions(tables, process)
            add_events(tables, process)
    return path


def training(**options):
    """Two steps. Each copies its input, launches two kernels and a collective, and waits."""
    process = Process(**options)
    process.call("hipMalloc", 10, 900)
    process.allocate(20, 0x7F00, 4096)
    for step, at in enumerate([1000, 101_000]):
        process.range(f"step {step}", at, at + 90_000)
        process.copy(process.call("hipMemcpy", at + 100, at + 9000), at + 2000, at + 8000, CPU, GPU1, 4096)
        process.range("forward", at + 10_000, at + 30_000)
        launch = process.call("hipLaunchKernel", at + 11_000, at + 13_000)
        process.kernel(launch, at + 15_000, at + 35_000, agent=GPU1, items=(1000, 2, 1))
        launch = process.call("hipLaunchKernel", at + 31_000, at + 33_000)
        process.kernel(launch, at + 36_000, at + 41_000, FILL, GPU1)
        process.call("ncclAllReduce", at + 40_000, at + 45_000)
        launch = process.call("hipLaunchKernel", at + 41_000, at + 43_000)
        process.kernel(launch, at + 50_000, at + 80_000, COLLECTIVE, GPU1, queue=2, stream=3)
        process.call("hipDeviceSynchronize", at + 46_000, at + 82_000)
    process.call("roctxMarkA", 195_000, 195_000, "a mark")
    process.free(196_000, 0x7F00)
    return process

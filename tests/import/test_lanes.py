"""Tests that other producers' device work is found in Chrome-format files, and never passes as ranges."""

import json

import pytest
from harness import health, kernspan, report, row, rows
from timeline import US, Timeline


def process(pid, name, what="process_name"):
    return {"ph": "M", "name": what, "pid": pid, "args": {"labels" if "labels" in what else "name": name}}


def thread(pid, tid, name):
    return {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}


def span(pid, tid, name, start, end, category=None, **args):
    event = {"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": start, "dur": end - start, "args": args}
    return event | ({"cat": category} if category else {})


def flow(category, number, source, target, last_phase):
    return [
        {"ph": phase, "cat": category, "id": number, "pid": pid, "tid": tid, "ts": time, "name": "arrow"}
        for phase, (pid, tid, time) in (("s", source), (last_phase, target))
    ]


def read(tmp_path, events, *options):
    path = tmp_path / "trace.json"
    path.write_text(json.dumps({"traceEvents": events}))
    return report(path, *options)


def times(table, column="total_ns", key="name"):
    return {entry[key]: entry[column] / US for entry in table}


def notes(tables):
    return " ".join(entry["note"] for entry in tables["notes"])


def tensorflow(streams=True):
    names = {
        1: "/job:localhost/replica:0/task:0/device:GPU:0 Compute",
        3: "/device:GPU:0/stream:all Compute",
        5: "/device:GPU:0/stream:14 Compute",
        7: "/device:GPU:0/memcpy Compute",
        9: "/job:localhost/replica:0/task:0/device:GPU:1 Compute",
        11: "/device:GPU:1/stream:all Compute",
    }
    events = [process(pid, name) for pid, name in names.items()]
    work = [(1, "MatMul", 100, 104, "a"), (1, "Relu", 105, 107, "b"), (9, "MatMul", 100, 103, "c")]
    work += [(3, "MatMul", 110, 140, "a"), (3, "Relu", 140, 145, "b"), (7, "MEMCPYHtoD", 90, 98, "d")]
    work += [(11, "MatMul", 110, 140, "c")]
    if streams:
        work += [(5, "MatMul", 110, 140, "a"), (5, "Relu", 140, 145, "b"), (5, "MEMCPYHtoD", 90, 98, "d")]
    for pid, name, start, end, node in work:
        events.append(span(pid, 0, name, start, end, "Op") | {"args": {"name": node, "op": name}})
    return events


def rocprof():
    """rocprof 1 quotes its numbers, and cuts "ts" and "dur" to whole microseconds."""

    def record(pid, tid, name, begin, end, **args):
        exact = {"BeginNs": str(begin), "EndNs": str(end)} | args
        coarse = {"ts": str(begin // US), "dur": str(max((end - begin) // US, 1))}
        return span(pid, tid, name, 0, 0, **exact) | coarse

    names = {0: "Markers and Ranges", 2: "CPU HIP API", 1: "COPY", 8: "GPU2", 520: "GPU Barriers2"}
    return [
        {},
        *(process(pid, name) for pid, name in names.items()),
        record(0, 77, "solve", 1_000_000, 1_200_000),
        record(2, 77, "hipMemcpy", 1_010_100, 1_030_000),
        record(2, 77, "hipLaunchKernel", 1_040_200, 1_046_300),
        record(1, 0, "CopyHostToDevice", 1_012_250, 1_020_750, **{"dev-id": "2"}),
        record(8, 0, "_Z5scalePf", 1_050_400, 1_090_650, **{"dev-id": "2"}),
        record(520, 0, "<barrier packet>", 1_091_000, 1_095_000, **{"dev-id": "2"}),
        *flow("DataFlow", 0, (2, 77, 1019), (1, 0, 1012), "t"),
        *flow("DataFlow", 1, (2, 77, 1043), (8, 0, 1050), "t"),
    ]


def ascend(flows=True):
    names = {10: "Python", 20: "CANN", 30: "Ascend Hardware", 40: "HCCL", 50: "Overlap Analysis"}
    events = [process(pid, name) for pid, name in names.items()]
    events += [process(pid, "NPU 3", "process_labels") for pid in (30, 40, 50)]
    events += [thread(30, 2, "Stream 2"), thread(40, 0, "Group 5 Communication"), thread(40, 1, "Plane 0")]
    events += [
        span(10, 10, "aten::mm", 0, 20, "cpu_op"),
        span(10, 10, "Enqueue@aclnnMm", 5, 8, "enqueue", correlation_id=8),
        span(10, 11, "Dequeue@aclnnMm", 10, 40, "dequeue", correlation_id=8),
        span(20, 11, "Node@launch", 30, 35, connection_id=7),
        span(30, 2, "aclnnMm_MatMulV2", 50, 90, connection_id=7, **{"Task Type": "AI_CORE"}),
        span(30, 2, "EVENT_WAIT", 90, 200, **{"Task Type": "EVENT_WAIT"}),
        span(30, 2, "aclrtMemcpyAsync", 200, 204, connection_id=8, **{"Task Type": "MEMCPY_ASYNC"}),
        span(40, 0, "hcom_allReduce__1_0_1", 100, 190),
        span(40, 1, "Notify_Wait", 100, 150),
        span(50, 2, "Computing", 50, 90),
    ]
    return events + (flow("async_npu", 1699529623106750123, (10, 10, 0), (30, 2, 50), "f") if flows else [])


@pytest.mark.parametrize("streams", [True, False])
def test_tensorflow_1_counts_each_kernel_once(tmp_path, streams):
    tables = read(tmp_path, tensorflow(streams))
    assert times(tables["kernels"]) == {"MatMul": 60, "Relu": 5}
    assert times(tables["transfers"], key="direction") == {"h2d": 8}
    assert times(tables["ranges"], "device_ns") == {"MatMul": 60, "Relu": 5}
    assert times(tables["ranges"], "cpu_ns") == {"MatMul": 7, "Relu": 2}
    assert len(tables["run"]) == 1


def test_rocprof_1_has_exact_times_and_links_by_flows(tmp_path):
    tables = read(tmp_path, rocprof(), "--by", "device")
    assert times(rows(tables["kernels"], device=2)) == {"scale(float*)": 40.25}
    assert times(tables["transfers"], key="direction") == {"h2d": 8.5}
    assert times(tables["api"]) == {"hipMemcpy": 19.9, "hipLaunchKernel": 6.1}
    assert times(tables["ranges"], "device_ns") == {"solve": 48.75}
    assert health(tables) == {}


def test_ascend_gives_work_to_the_operator_of_its_flow(tmp_path):
    tables = read(tmp_path, ascend(), "--by", "device")
    assert times(rows(tables["kernels"], device=3)) == {"aclnnMm_MatMulV2": 40, "hcom_allReduce__1_0_1": 90}
    assert row(tables["transfers"])["total_ns"] == 4 * US
    assert times(tables["operators"], "device_ns") == {"aten::mm": 40}
    assert times(tables["ranges"], "device_ns") == {"Enqueue@aclnnMm": 0, "Dequeue@aclnnMm": 0}


def test_ascend_without_flows_links_by_connection_id(tmp_path):
    tables = read(tmp_path, ascend(flows=False))
    assert times(tables["ranges"], "device_ns") == {"Enqueue@aclnnMm": 0, "Dequeue@aclnnMm": 40}


@pytest.mark.parametrize(
    "events", [tensorflow(), rocprof(), ascend()], ids=["tensorflow", "rocprof", "ascend"]
)
def test_the_order_of_the_file_and_an_export_change_no_table(tmp_path, events):
    backwards = read(tmp_path, events[::-1])
    tables = read(tmp_path, events)
    for name in ("kernels", "transfers", "ranges", "operators", "api", "health"):
        assert backwards[name] == tables[name]
    kernspan("export", tmp_path / "trace.json", "--to", "chrome", "-o", tmp_path / "export.json")
    assert report(tmp_path / "export.json") == tables


DEVICE_LANES = [
    ("GPU 1", "stream 7", 1),
    ("gpu:1", None, 1),
    ("NPU1", "Main", 1),
    ("GPU", "Compute", 0),
    ("rank 0: CUDA 1", "queue 3", 1),
    ("python", "CUDA stream 7", 0),
    ("python", "GPU 1 kernels", 1),
    (None, "Stream #7", 0),
    ("NVIDIA A100", "Compute", 0),
    ("Tesla T4 (GPU 2)", "default", 2),
    ("Apple M2 GPU", "Compute", 0),
    ("Intel(R) Data Center GPU Max 1550", "Compute", 0),
    ("Mali-G78", "Compute", 0),
    ("NeuronCore 0", "TensorEngine", 0),
    ("app", "Vulkan GPU queue", 0),
]


@pytest.mark.parametrize(("process_name", "thread_name", "device"), DEVICE_LANES)
def test_a_lane_with_a_device_name_holds_work(tmp_path, process_name, thread_name, device):
    events = [span(5, 1, "solve", 0, 100), span(5, 1, "launchKernel", 1, 2, correlation_id=4)]
    events += [span(9, 7, "gemm", 10, 40, correlation_id=4), span(9, 7, "copy_rows", 40, 45)]
    events += [span(9, 7, "Memcpy DtoH", 50, 60, bytes=512), span(9, 7, "Memset", 60, 61)]
    events += [process(9, process_name)] * bool(process_name) + [thread(9, 7, thread_name)] * bool(
        thread_name
    )
    tables = read(tmp_path, events, "--by", "device")
    assert times(rows(tables["kernels"], device=device)) == {"gemm": 30, "copy_rows": 5}
    assert row(tables["transfers"], direction="d2h")["bytes"] == 512
    assert times(tables["ranges"], "device_ns") == {"solve": 30}
    assert row(tables["api"])["name"] == "launchKernel"


@pytest.mark.parametrize(
    ("process_name", "thread_name", "category"),
    [
        ("GPU Process", "CrGpuMain", "gpu"),
        ("GPU 0 worker", "main", None),
        ("server", "stream 7", None),
        ("python", "GPU-0 prefetch", None),
        ("server", "Device 3 poller", None),
        ("AMD EPYC 7742", "main", None),
        ("nvidia-smi 4100", "main", None),
        ("NVIDIA DALI", "main", None),
        ("COPY", "main", None),
        ("python", "gpu monitor", "kernel_launch"),
    ],
)
def test_a_lane_of_the_host_stays_one(tmp_path, process_name, thread_name, category):
    events = [process(9, process_name), thread(9, 7, thread_name), span(9, 7, "work", 10, 40, category)]
    tables = read(tmp_path, [*events, span(9, 8, "other", 0, 5)])
    assert (times(tables["ranges"], "cpu_ns"), health(tables)) == ({"work": 30, "other": 5}, {})


def test_lanes_and_labels_that_repeat_the_work_are_left_out(tmp_path):
    lanes = {1: "Stream 1", 2: "Layers", 3: "NVTX ranges", 4: "All streams", 5: "Copy engine H2D"}
    events = [process(9, "GPU 0"), *(thread(9, tid, name) for tid, name in lanes.items())]
    events += [span(9, 1, "block", 5, 50), span(9, 1, "gemm", 10, 30), span(9, 1, "relu", 30, 35)]
    events += [span(9, 2, "dense", 10, 35), span(9, 3, "epoch", 100, 200), span(9, 4, "gemm", 10, 30)]
    tables = read(tmp_path, [*events, span(9, 5, "weights", 0, 4)])
    assert times(tables["kernels"]) == {"gemm": 20, "relu": 5}
    assert times(tables["transfers"], key="direction") == {"h2d": 4}
    assert tables["ranges"] == []
    assert "unread_device_events" not in health(tables)


UNREAD = {
    '"gpu"': [{"ph": phase, "cat": "gpu", "name": "gemm", "id": 1, "pid": 0, "ts": 30} for phase in "be"],
    '"npu_task"': [span(0, 7, "gemm", 30, 90, "npu_task")],
    '"engine"': [span(0, 7, "gemm", 30, 90, "engine", device=0, stream=7)],
    '"tiles"': [process(0, "GPU 0", "process_labels"), span(0, 7, "gemm", 30, 90, "tiles")],
    '"CUDA functions"': [span("CUDA functions", 0, "gemm", 30, 90)],
    '"GPU 0, Tensor unit"': [
        *(process(0, "GPU 0"), thread(0, 6, "Stream 6"), thread(0, 7, "Tensor unit")),
        *(span(0, 6, "Memset", 21, 22), span(0, 7, "gemm", 30, 90)),
    ],
}


@pytest.mark.parametrize("place", UNREAD)
def test_work_that_cannot_be_read_is_named_and_makes_device_times_unknown(tmp_path, place):
    tables = read(tmp_path, [span(100, 1, "aten::mm", 0, 20, "cpu_op"), *UNREAD[place]])
    assert health(tables)["unread_device_events"] == 1
    assert place in notes(tables)
    assert (tables["ranges"], row(tables["operators"])["device_ns"]) == ([], None)


def test_a_little_unread_work_leaves_the_other_device_times(tmp_path):
    timeline = Timeline()
    timeline.operator("aten::mm", 0, 20)
    timeline.kernel("gemm", 5, 30, 130)
    timeline.device("new_node", "Conditional", 130, 131)
    tables = read(tmp_path, timeline.events)
    assert health(tables) == {"unread_device_events": 1}
    assert row(tables["operators"])["device_ns"] == 100 * US


@pytest.mark.parametrize(
    ("name", "args", "direction", "pageable"),
    [
        ("Memcpy M2D (MEMORY -> DEVICE)", {}, "h2d", True),
        ("Memcpy D2H (DEVICE -> HOST)", {}, "d2h", False),
        ("Memcpy S2D", {}, "d2d", False),
        ("Memcpy H2M", {}, "h2h", True),
        ("CopyDeviceToHost", {}, "d2h", False),
        ("Memcpy", {"copy kind": "DtoH", "src kind": "device", "dst kind": "pageable"}, "d2h", True),
        ("Memcpy", {"copy kind": "PtoP", "src kind": "device", "dst kind": "device"}, "p2p", False),
        ("Memcpy", {"copy kind": 9, "src kind": "pinned", "dst kind": "pinned"}, "h2h", False),
    ],
)
def test_each_vendor_states_a_direction_in_its_own_way(tmp_path, name, args, direction, pageable):
    timeline = Timeline()
    timeline.call("cudaMemcpyAsync", 0, 5)
    timeline.device("gpu_memcpy", name, 10, 20, **args)
    assert row(read(tmp_path, timeline.events)["transfers"])["direction"] == direction
    exported = kernspan("export", tmp_path / "trace.json", "--to", "chrome", "-o", "-").stdout
    assert ('"pageable":true' in exported) == pageable


@pytest.mark.parametrize("category", ["mtia_runtime", "privateuse1_driver", "gcu_runtime", "some_runtime"])
def test_a_call_of_any_vendor_owns_its_work(tmp_path, category):
    events = [
        span(100, 1, "aten::mm", 0, 20, "cpu_op"),
        span(100, 1, "launch", 5, 6, category, correlation=3),
    ]
    where = {"device": 0, "stream": 1, "correlation": 3}
    events += [span(0, 1, name, 30, 40, "mtia_ccp_events", **where) for name in ("pe_job", "event_wait")]
    events += [
        span(0, 1, "wait", 41, 45, "xpu_sync", **where),
        span(0, 1, "x", 30, 40, "mtia_insight", **where),
    ]
    tables = read(tmp_path, events)
    assert (times(tables["operators"], "device_ns"), times(tables["api"])) == (
        {"aten::mm": 10},
        {"launch": 1},
    )
    assert (tables["ranges"], health(tables)) == ([], {})


def test_a_kernel_that_is_drawn_on_another_lane_keeps_its_stream(tmp_path):
    timeline = Timeline()
    timeline.kernel("gemm", 0, 10, 20, stream=61, original_stream=13)
    assert row(read(tmp_path, timeline.events, "--by", "stream")["kernels"])["stream"] == 13


def test_each_host_in_a_file_of_xla_is_a_rank(tmp_path):
    events = []
    for number, host in enumerate(["a", "b"]):
        cpu, gpu = 1000 * number + 701, 1000 * number + 1
        events += [process(cpu, f"{host} /host:CPU"), process(gpu, f"{host} /device:GPU:0")]
        events += [thread(gpu, 13, "Stream #13(Compute)"), thread(gpu, 99, "XLA Modules")]
        events += [
            span(cpu, 5, "train", 0, 100, step_num="3"),
            span(cpu, 5, "fusion", 5, 9, correlation_id="1"),
        ]
        events += [span(gpu, 13, "fusion", 10, 20 + number, correlation_id="1", hlo_op="dot.1")]
        events += [span(gpu, 99, "jit_train", 10, 30)]
    tables = read(tmp_path, events, "--by", "rank")
    assert times(rows(tables["steps"], step=3), "device_ns", "rank") == {0: 10, 1: 11}
    assert times(rows(tables["operators"], name="dot.1"), "device_ns", "rank") == {0: 10, 1: 11}


def test_flows_link_kernels_that_overlap_and_calls_are_told_by_name(tmp_path):
    """This is the layout of ROCm's rpd. Among its flows are some that are not used."""
    events = [
        process(0, "GPU0"),
        span(50, 50, "solve", 0, 9000),
        span(50, 50, "hipDeviceSynchronize", 8000, 8100),
    ]
    for number in range(50):
        time = 100 * number
        for name, launch, start, end in (
            ("long", time, time + 20, time + 60),
            ("short", time + 5, time + 30, time + 40),
        ):
            events += [span(50, 50, "hipLaunchKernel", launch, launch + 4), span(0, 1, name, start, end)]
            events += flow("api_op", launch, (50, 50, launch + 2), (0, 1, start), "f")
            events += flow("ac2g", launch, (50, 50, 8001), (0, 1, start), "f")
    tables = read(tmp_path, events)
    assert times(tables["kernels"]) == {"long": 2000, "short": 500}
    assert times(tables["api"]) == {"hipLaunchKernel": 400, "hipDeviceSynchronize": 100}
    assert (times(tables["ranges"], "device_ns"), health(tables)) == ({"solve": 2500}, {})


@pytest.mark.parametrize(("delay", "is_noted"), [(5, False), (200, True)])
def test_xla_steps_that_only_queue_work_for_the_cpu_get_a_note(tmp_path, delay, is_noted):
    events = [process(701, "/host:CPU")]
    for number in range(2):
        start = 100 * number
        events.append(span(701, 1, "train", start, start + 90, step_num=str(number)))
        events.append(span(701, 2, "dot.1", start + delay, start + delay + 80, hlo_op="dot.1"))
    assert ("block_until_ready" in notes(read(tmp_path, events))) == is_noted

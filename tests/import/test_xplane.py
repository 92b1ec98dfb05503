"""XLA's xplane.pb, on files that xspace.py writes. test_jax.py has those that JAX writes."""

import gzip
import json

import pytest
import xspace
from harness import health, kernspan, report, row, rows
from xspace import Event, Plane, Writer

US = 1000


@pytest.fixture
def write(tmp_path):
    def write(content, name="node.xplane.pb"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else Writer().space(content))
        return path

    return write


def column(table, name):
    return {entry["name"]: entry[name] for entry in table}


def without_launches():
    planes = xspace.gpu_planes()
    [host] = planes[1].lines.values()
    host[:] = [event for event in host if "correlation_id" not in event.stats and event.name != "dot.1"]
    return planes


def test_only_streams_are_work(write):
    tables = report(write(xspace.gpu_planes()))
    assert column(tables["kernels"], "total_ns") == {
        "void gemm<float>(float*)": 1500 * US,
        "input_reduce_fusion": 600 * US,
        "loop_tanh_fusion": 480 * US,
        "loop_add_fusion": 300 * US,
    }
    assert {(entry["direction"], entry["calls"], entry["bytes"]) for entry in tables["transfers"]} == {
        ("h2d", 3, 3 * 4096),
        ("memset", 3, 3 * 64),
    }
    assert health(tables) == {}
    assert tables["findings"] == []


def test_devices_and_launch_shapes(write):
    path = write(xspace.gpu_planes())
    assert "NVIDIA A100-SXM4-80GB" in kernspan("report", path).stdout
    kernel = rows(exported(path), name="loop_add_fusion")[0]["args"]
    assert (kernel["grid"], kernel["block"]) == ([8, 2, 1], [128, 1, 1])
    assert (kernel["registers per thread"], kernel["shared memory"]) == (32, 1536)


def exported(path):
    kernspan("export", path, "--to", "chrome", "-o", path.with_name("export.json"))
    return [
        event
        for event in json.loads(path.with_name("export.json").read_text())["traceEvents"]
        if "ts" in event
    ]


def test_steps_have_their_numbers_and_their_work(write):
    steps = report(write(xspace.gpu_planes()))["steps"]
    assert [(step["step"], step["cpu_ns"], step["device_ns"]) for step in steps] == [
        (number, 990 * US, 969 * US) for number in (5, 6, 7)
    ]


def test_calls_are_named_for_what_they_do(write):
    assert column(report(write(xspace.gpu_planes()))["api"], "calls") == {
        "KernelLaunch": 6,
        "cuGraphLaunch": 3,
        "MemcpyH2D": 3,
        "Memset": 3,
        "block_until_ready": 3,
    }


@pytest.mark.parametrize("planes", [xspace.gpu_planes(), without_launches()], ids=["launches", "no launches"])
def test_operators_have_the_time_of_their_kernels(write, planes):
    operators = report(write(planes))["operators"]
    expected = {"dot.1": 503, "add.2": 100, "input_reduce_fusion": 200, "loop_tanh_fusion": 160}
    assert column(operators, "calls") == dict.fromkeys(expected, 3)
    for name in ("device_ns", "self_device_ns"):
        assert column(operators, name) == {operator: 3 * us * US for operator, us in expected.items()}


def test_a_range_gets_only_the_work_that_it_is_known_to_launch(write):
    assert column(report(write(xspace.gpu_planes()))["ranges"], "device_ns") == {
        "PjitFunction(update)": 3 * 963 * US
    }
    tables = report(write(without_launches()))
    assert column(tables["ranges"], "device_ns") == {"PjitFunction(update)": 0}
    assert tables["findings"] == []


def test_a_wait_for_an_array_is_not_work_of_the_host(write):
    path = rows(report(write(xspace.gpu_planes()))["critical_path"], step=6)
    assert row(path, name="void gemm<float>(float*)")["path_ns"] == 500 * US


def test_a_wait_for_several_arrays_is_the_longest_gap_in_its_function(write):
    host = [
        Event("$api.py:9 block_until_ready", 0, 95 * US),
        Event("$tree_util.py:3 tree_leaves", 2 * US, 6 * US),
    ]
    device = Plane("/device:GPU:0", {(1, "Stream #1"): [Event("fusion", 0, 90 * US)]})
    tables = report(write([Plane("/host:CPU", {(1, "python"): host}), device]))
    assert column(tables["api"], "total_ns") == {"block_until_ready": 87 * US}


def test_older_versions_wait_for_one_array_in_a_child_function(write):
    host = [
        Event("$api.py:9 block_until_ready", 0, 99 * US),
        Event("$tree_util.py:3 tree_leaves", 2 * US, 6 * US),
        Event("$api.py:12 try_to_block", 10 * US, 85 * US),
        Event("BufferSequencingEvent::ExecuteOrAddToFutureTasks", 11 * US, 4 * US),
        Event("$builtins len", 96 * US, 1 * US),
    ]
    device = Plane("/device:GPU:0", {(1, "Stream #1"): [Event("fusion", 0, 90 * US)]})
    wait = row(report(write([Plane("/host:CPU", {(1, "python"): host}), device]))["api"])
    assert (wait["name"], wait["calls"], wait["total_ns"]) == ("block_until_ready", 1, 80 * US)


def test_the_main_thread_is_blamed_for_the_idle_time_of_its_workers(write):
    tables = report(write(xspace.several_gpus(lines_apart=False)))
    assert {entry["most_blamed"] for entry in rows(tables["idle"], cause="host")} == {"tokenize"}
    assert "tokenize" in row(tables["findings"], kind="host_code")["evidence"]


def test_calls_on_lines_of_their_own_join_their_threads(write):
    apart, together = (report(write(xspace.several_gpus(each)), "--by", "thread") for each in (True, False))
    assert [(entry["thread"], entry["calls"], entry["device_ns"]) for entry in apart["operators"]] == [
        (10 + gpu, 6, 12 * (10 + gpu) * US) for gpu in reversed(range(4))
    ]
    assert apart == together


def test_an_operator_keeps_the_call_whose_kernels_lost_its_name(write):
    planes = xspace.several_gpus(lines_apart=False, gpus=1)
    for kernel in planes[1].lines[1, "Stream #1"][:2]:
        del kernel.stats["hlo_op"]
    operator = row(report(write(planes))["operators"])
    assert (operator["calls"], operator["device_ns"]) == (6, 12 * 10 * US)


def test_calls_that_fit_no_thread_stay_on_their_line(write):
    """The only range around the call is on a thread that does something else meanwhile."""
    link = {"correlation_id": 1}
    host = {
        (1, "python"): [Event("update", 0, 100 * US), Event("$train.py:3 log", 20 * US, US)],
        (2, "Host Threads"): [Event("hipLaunchKernel", 10 * US, 30 * US, link)],
    }
    device = Plane("/device:GPU:0", {(1, "Stream #1"): [Event("kernel", 50 * US, 10 * US, link)]})
    tables = report(write([Plane("/host:CPU", host), device]), "--by", "thread")
    assert row(tables["api"])["thread"] == 2


def test_the_runtimes_ranges_are_not_the_users(write):
    events = [
        Event("backend_compile_and_load", 0, 100),
        Event("algsimp", 10, 10),
        Event("ThunkExecutor::Execute", 100, 10),
        Event("Model::forward_pass", 110, 10),
        Event("PjRtCpuExecutable::Execute", 200, 100),
        Event("dispatch", 210, 10),
        Event("$train.py:3 callback", 230, 30),
        Event("in a callback", 240, 10),
        Event("PJRT_LoadedExecutable_Execute", 300, 10),
    ]
    ranges = report(
        write([Plane("/host:CPU", {(1, "python"): events, (2, "tf_XLAEigen/2"): [Event("CSEPass", 0, 10)]})])
    )["ranges"]
    assert set(column(ranges, "calls")) == {
        "backend_compile_and_load",
        "Model::forward_pass",
        "in a callback",
    }


def test_tensorflow_operators_and_memory(write):
    tables = report(write(xspace.tensorflow_planes()))
    [operator] = tables["operators"]
    assert (operator["name"], operator["calls"], operator["cpu_ns"], operator["device_ns"]) == (
        "MatMul",
        1,
        9000,
        7000,
    )
    assert row(tables["memory_peaks"], place="gpu:0")["peak_allocated_bytes"] == 5120


@pytest.mark.parametrize(
    "writer",
    [
        Writer(backwards=True),
        Writer(unknown_fields=True),
        Writer(references=False),
        Writer(first_id=1 << 50),
        Writer(first_id=-5000),
        Writer(timestamp_ns=2_000_000),
    ],
    ids=repr,
)
def test_every_way_to_write_the_same_data(write, writer):
    planes = xspace.gpu_planes(steps=40)
    assert report(write(writer.space(planes), "unnamed")) == report(write(planes))


def test_compressed_and_piped(write):
    plain = write(xspace.gpu_planes(steps=200))
    packed = write(gzip.compress(plain.read_bytes()), "node.xplane.pb.gz")
    with packed.open("rb") as stream:
        piped = kernspan("report", "-", stdin=stream).stdout
    assert piped == kernspan("report", plain).stdout.partition("\nNext, ")[0]


@pytest.mark.parametrize("planes", [xspace.gpu_planes(), without_launches()], ids=["launches", "no launches"])
def test_json_and_export_give_the_same_tables(write, planes):
    planes[0].stats = {}  # The JSON does not describe devices.
    path = write(planes)
    tables = report(path)
    assert report(write(xspace.as_json(planes).encode(), "node.trace.json")) == tables
    exported(path)
    assert report(path.with_name("export.json")) == tables


def test_each_host_is_a_rank(write):
    joined = Writer().space(xspace.gpu_planes(steps=2), "a") + Writer().space(xspace.gpu_planes(steps=3), "b")
    kernels = report(write(joined), "--by", "rank")["kernels"]
    assert {entry["rank"]: entry["calls"] for entry in rows(kernels, name="loop_add_fusion")} == {0: 2, 1: 3}


def test_a_tpu_is_unread_and_never_a_host(write):
    lines = {
        (1, "XLA Ops"): [Event("fusion", 5, 10), Event("copy", 20, 10)],
        (2, "Steps"): [Event("0", 0, 40)],
    }
    path = write([Plane("/host:CPU", {(1, "python"): [Event("mine", 0, 50)]}), Plane("/device:TPU:0", lines)])
    tables = report(path)
    assert health(tables) == {"unread_device_events": 2}
    assert list(column(tables["ranges"], "calls")) == ["mine"]
    assert "TPU" in kernspan("report", path).stdout


def test_the_profilers_own_warning_of_loss(write):
    warning = (
        "Profiler has collected 9 driver events. 120 events dropped because A; 3 events dropped because B."
    )
    assert health(report(write(Writer().space(xspace.gpu_planes(), warnings=[warning])))) == {
        "dropped_events": 123
    }


def test_bad_names_and_times(write):
    events = [Event(b"a\xff\0b", 0, 10), Event("backwards", 20, -5)]
    tables = report(write([Plane("/host:CPU", {(1, "python"): events})]))
    assert health(tables) == {"repaired_strings": 1, "skipped_events": 1}
    assert list(column(tables["ranges"], "calls")) == ["a\xff\ufffdb"]


def test_a_cut_file_keeps_its_whole_planes(write):
    planes = xspace.gpu_planes()
    first = len(xspace.encode(1, Writer().plane(planes[0])))
    path = write(Writer().space(planes)[: first + 100])
    tables = report(path)
    assert health(tables)["truncated_files"] == 1
    assert row(tables["kernels"], name="loop_add_fusion")["calls"] == 3
    assert f"from byte {first} on" in kernspan("report", path).stdout


def error_of(*arguments):
    return kernspan("report", *arguments, status=2).stderr


def test_a_file_that_is_cut_in_its_first_plane(write):
    path = write(Writer().space(xspace.gpu_planes())[:300])
    assert f"{path}: byte 300: the file is cut short" in error_of(path)


def test_a_folder_does_not_lose_a_cut_rank_in_silence(write, tmp_path):
    write(xspace.gpu_planes(), "a.xplane.pb")
    path = write(Writer().space(xspace.gpu_planes())[:300], "b.xplane.pb")
    assert f"{path}: byte 300: the file is cut short" in error_of(tmp_path)


def test_a_damaged_event_is_found_by_its_byte(write):
    data = bytearray(Writer().space([Plane("/host:CPU", {(1, "python"): [Event("mine", 0, 77)]})]))
    offset = data.index(xspace.encode(3, 77_000))
    data[offset] |= 7
    assert f"byte {offset}: the file is damaged: expected a field of an event" in error_of(write(bytes(data)))


def test_other_protocol_buffers_are_not_traces(write):
    perfetto = xspace.encode(1, xspace.encode(8, 100) + xspace.encode(6, b"clock")) * 20
    assert "not a trace: it seems to be a protocol buffer" in error_of(write(perfetto, "trace.pftrace"))
    assert "not a trace" in error_of(write(perfetto))


@pytest.mark.parametrize("limit", ["events=20", "string-bytes=30", "unpacked-bytes=500"])
def test_limits(write, limit):
    assert f"--limit {limit.partition('=')[0]}=N" in error_of(write(xspace.gpu_planes()), "--limit", limit)


def test_a_file_beyond_the_limit_of_the_format_is_not_read(write):
    path = write(xspace.gpu_planes())
    with path.open("ab") as sparse:
        sparse.truncate(3 << 30)
    assert "larger than 2 GiB" in error_of(path)

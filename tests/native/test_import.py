"""Tests the native importer on files that the tests write record by record. Each is read raw, then packed."""

import fcntl
import gzip
import json
import random
import shutil
import struct

import pytest
from harness import health, kernspan, report, row, rows
from native import raw_trace as raw
from native.raw_trace import RawTrace, span


def read(folder, *traces):
    """Returns the report of these processes, and checks that packing does not change it."""
    for trace in traces:
        trace.write(folder)
    tables = report(folder)
    kernspan("pack", folder)
    assert all(path.read_bytes().startswith(b"KSPNPACK") for path in folder.iterdir())
    assert report(folder) == tables
    return tables


def with_kernel(name="k", **header):
    trace = RawTrace(**header)
    trace.host(trace.launch(name, 10, 20, 1), thread=header.get("pid", 100))
    trace.device(trace.kernel(name, 1, 30, 130))
    return trace


def helper(**header):
    trace = RawTrace(flags=raw.FORKED | raw.WINDOW_OPEN, **header)
    trace.host(span("load", 10, 0), thread=header["pid"])
    return trace


def test_without_device_timing_work_is_counted_but_has_no_time(tmp_path):
    trace = RawTrace(timings=0)
    trace.host(
        span("phase", 5, 200),
        trace.launch("_Z1kv", 10, 20),
        trace.launch("_Z1kv", 30, 40),
        trace.launch("_Z1kv", 50, 60, result=9),
        trace.launch("_Z1kv", 70, 80, flags=raw.CAPTURED),
        trace.copy(1000, raw.H2D, 90, 100),
        trace.copy(0, raw.H2D, 110, 120),
        trace.copy(64, None, 130, 140),
    )
    tables = read(tmp_path, trace)
    assert row(tables["kernels"], name="k()")["calls"] == 2
    assert row(tables["kernels"], name="k()")["total_ns"] is None
    assert {r["direction"]: (r["calls"], r["bytes"]) for r in tables["transfers"]} == {
        "h2d": (1, 1000),
        "memset": (1, 64),
    }
    assert row(tables["api"], name="cudaLaunchKernel")["errors"] == 1
    assert health(tables) == {"untimed_events": 4}


def test_launches_after_cupti_was_handed_over_count_untimed(tmp_path):
    trace = with_kernel(cupti_handovers=1)
    trace.host(trace.launch("k", 200, 210))
    tables = read(tmp_path, trace)
    assert (tables["kernels"][0]["calls"], tables["kernels"][0]["total_ns"]) == (2, 100)
    assert health(tables) == {"untimed_events": 1, "cupti_handovers": 1}


def test_not_ready_is_not_an_error(tmp_path):
    trace = RawTrace()
    trace.host(trace.call("cudaEventQuery", 1, 2, result=600), trace.call("cudaEventQuery", 3, 4, result=400))
    assert read(tmp_path, trace)["api"][0]["errors"] == 1


def test_a_record_carried_over_chunks_is_one_event(tmp_path):
    trace = RawTrace()
    # The file holds them in a different order from that of their sequence numbers.
    trace.host(
        span("outer", 10, 500, flags=raw.CARRIED),
        trace.malloc(0x1000, 256, 20, 90, flags=raw.CARRIED),
        sequence=9,
    )
    trace.host(span("outer", 10, 0), trace.malloc(0, 256, 20, 0), sequence=5)
    trace.host(
        span("outer", 10, 0, flags=raw.CARRIED), trace.malloc(0, 256, 20, 0, flags=raw.CARRIED), sequence=6
    )
    tables = read(tmp_path, trace)
    assert [(r["calls"], r["cpu_ns"]) for r in tables["ranges"]] == [(1, 490)]
    assert [(r["calls"], r["total_ns"]) for r in tables["api"]] == [(1, 70)]
    assert row(tables["memory"], pool="reserved", owner="outer")["allocated_bytes"] == 256
    assert health(tables) == {}


def test_a_range_may_end_on_another_thread(tmp_path):
    trace = RawTrace()
    trace.host(raw.span_stop(77, 300), thread=50)
    trace.host(span("request", 100, 77, flags=raw.DETACHED), thread=60)
    tables = read(tmp_path, trace)
    assert row(tables["ranges"], name="request")["cpu_ns"] == 200
    assert health(tables) == {}


def test_a_free_takes_its_place_and_size_from_its_allocation(tmp_path):
    trace = RawTrace()
    trace.host(trace.free(0x1000, 100, 110), trace.free(0x2000, 120, 130), trace.free(0, 140, 150), thread=1)
    trace.host(
        trace.malloc(0x1000, 300, 10, 20, device=1),
        trace.malloc(0x2000, 50, 30, 40, device=-1, memory=raw.PINNED),
        trace.malloc(0x3000, 999, 50, 60, result=2),
        thread=2,
    )
    tables = read(tmp_path, trace)
    reserved = rows(tables["memory"], pool="reserved")
    assert {r["place"]: (r["allocated_bytes"], r["freed_bytes"]) for r in reserved} == {
        "gpu:1": (300, 300),
        "pinned": (50, 50),
    }


def test_a_killed_process_shows_the_call_it_was_in(tmp_path):
    trace = RawTrace(state=raw.RUNNING, alive_ns=5000)
    trace.host(span("work", 100, 0), trace.call("cudaDeviceSynchronize", 1000, 0))
    tables = read(tmp_path, trace)
    assert row(tables["threads"], call="cudaDeviceSynchronize", within="work")["open_ns"] == 4000
    assert tables["run"][0]["status"] == "cut short"
    assert health(tables) == {"truncated_files": 1, "unfinished_calls": 2}


def test_a_closed_window_is_complete_however_the_process_ends(tmp_path):
    trace = RawTrace(state=raw.RUNNING, flags=raw.USED_DEVICE, alive_ns=9000, window_closed_ns=800)
    trace.host(raw.window(True, 50), raw.window(False, 300), raw.window(True, 600), raw.window(False, 800))
    trace.host(span("first", 100, 0), span("second", 700, 0))
    tables = read(tmp_path, trace)
    assert {r["name"]: r["cpu_ns"] for r in tables["ranges"]} == {"first": 200, "second": 100}
    assert health(tables) == {}


def test_a_file_being_written_is_reported_and_not_packed(tmp_path):
    path = with_kernel(state=raw.RUNNING).write(tmp_path)
    before = path.read_bytes()
    with path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert report(tmp_path)["run"][0]["status"] == "running"
        assert "still writing" in kernspan("pack", tmp_path, status=2).stderr
    assert path.read_bytes() == before


def test_the_flight_recorder_keeps_only_events_that_end_after_its_cutoff(tmp_path):
    trace = RawTrace(keep_last_bytes=1 << 20, kept_from_ns=1000, alive_ns=2_000_001_000)
    trace.host(trace.launch("old", 10, 20, 1), thread=1)
    trace.host(span("all", 5, 2_001_000, flags=raw.CARRIED), trace.launch("new", 2000, 2010, 2), thread=2)
    trace.device(trace.kernel("old", 1, 30, 1000), trace.kernel("new", 2, 2020, 2030))
    tables = read(tmp_path, trace)
    assert [r["name"] for r in tables["kernels"]] == ["new"]
    assert row(tables["ranges"], name="all")["kernel_ns"] == 10
    assert "the last 2.00 ms" in json.dumps(tables["notes"])
    assert row(tables["ranges"], name="all")["cpu_ns"] == tables["run"][0]["span_ns"] == 2_000_000
    assert health(tables) == {}


def test_a_graph_node_is_charged_to_the_operator_open_at_its_capture(tmp_path):
    trace = RawTrace()
    trace.host(
        span("matmul", 10, 50, raw.OPERATOR),
        trace.launch("k", 20, 30, 1, flags=raw.CAPTURED),
        raw.graph_node(11, call_start=20),
        raw.graph_node(21, original=11),
        raw.graph_node(31, original=21),
        span("replay", 100, 200),
        trace.sync(raw.GRAPH_LAUNCH, "cudaGraphLaunch", 110, 120, 2),
        trace.sync(raw.GRAPH_LAUNCH, "cudaGraphLaunch", 130, 140, 3),
    )
    trace.device(trace.kernel("k", 2, 150, 157, node=31), trace.kernel("k", 3, 160, 167, node=31))
    tables = read(tmp_path, trace)
    assert row(tables["operators"], name="matmul")["kernel_ns"] == 14
    assert row(tables["ranges"], name="replay")["kernel_ns"] == 14


def test_ranks_come_from_the_launcher_and_helpers_join_their_parent(tmp_path):
    tables = read(
        tmp_path,
        with_kernel(pid=10, rank=3),
        with_kernel(pid=20, rank=1),
        helper(pid=30, parent_pid=10, rank=3, state=raw.RUNNING),
    )
    assert sorted(r["rank"] for r in tables["run"]) == [1, 3]
    assert [r["rank"] for r in rows(tables["overview"], type="range")] == [3]
    assert health(tables) == {}


def test_without_a_launcher_each_process_that_calls_cuda_is_a_rank(tmp_path):
    launcher = RawTrace(pid=5, flags=raw.WINDOW_OPEN)
    tables = read(
        tmp_path,
        helper(pid=40, parent_pid=30, state=raw.RUNNING),
        helper(pid=30, parent_pid=20, state=raw.RUNNING),
        with_kernel(pid=20, parent_pid=5, exit_status=2),
        with_kernel(pid=10, parent_pid=5, state=raw.REPLACED),
        with_kernel(pid=10, parent_pid=5, exit_status=1),
        launcher,
    )
    assert {r["rank"]: r["status"] for r in tables["run"]} == {0: "exit 1", 1: "exit 2"}
    assert {r["rank"]: r["calls"] for r in rows(tables["overview"], type="kernel")} == {0: 2, 1: 1}
    assert {r["rank"]: r["calls"] for r in rows(tables["overview"], type="range")} == {1: 2}
    assert health(tables) == {}


def with_upload_between_steps(pid, first_id):
    """Steps 0 and 1 are found at 10..100 and 200..300. Between them the host uploads a batch and waits."""
    after_optimizer, found_step = 4, 81
    trace = RawTrace(pid=pid, rank=0)
    trace.host(
        trace.launch("k", 20, 30, first_id),
        raw.record(found_step, struct.pack("<IQQq", after_optimizer, 10, 100, 0)),
        trace.call("cudaMemcpyAsync", 120, 130, first_id + 1),
        trace.call("cudaStreamSynchronize", 140, 150, first_id + 2),
        trace.launch("k", 210, 220, first_id + 3),
        raw.record(found_step, struct.pack("<IQQq", after_optimizer, 200, 300, 1)),
        thread=pid,
    )
    trace.device(raw.transfer(first_id + 1, 131, 145, 64, raw.H2D))
    return trace


def test_an_upload_begins_the_next_step_in_every_process_of_a_rank(tmp_path):
    with_upload_between_steps(10, first_id=1).write(tmp_path)
    with_upload_between_steps(20, first_id=11).write(tmp_path)
    events = json.loads(kernspan("export", tmp_path, "--to", "chrome", "-o", "-").stdout)["traceEvents"]
    assert [event["dur"] for event in events if event["name"] == "step 0"] == [0.110, 0.110]


def test_the_processes_of_a_one_task_job_are_ranks_of_their_own(tmp_path):
    tables = read(tmp_path, *(with_kernel(pid=pid, rank=0, world_size=1) for pid in (10, 20)))
    assert sorted(r["rank"] for r in tables["run"]) == [0, 1]


def test_nccl_gives_the_rank_where_no_launcher_does(tmp_path):
    trace = RawTrace()
    trace.host(
        trace.all_reduce(8, 1, 2, 10, 20), trace.all_reduce(8, 5, 8, 30, 90), trace.launch("k", 40, 50, 1)
    )
    trace.device(trace.kernel("k", 1, 100, 400))
    communication = row(read(tmp_path, trace)["communication"], rank=5)
    assert (communication["host_ns"], communication["device_ns"]) == (70, 300)


def test_records_of_a_later_version_are_skipped(tmp_path):
    trace = RawTrace(optional_features=4)
    trace.host(raw.record(90, bytes(20)), trace.call("cudaFuture", 10, 20, kind=60, rest=bytes(range(16))))
    trace.chunks.append((77, 0, 9, [trace.call("cudaHidden", 1, 2)]))
    tables = read(tmp_path, trace)
    assert [r["name"] for r in tables["api"]] == ["cudaFuture"]
    assert health(tables) == {}


@pytest.mark.parametrize("header", [{"version": 2}, {"required_features": 8}])
def test_a_file_that_needs_a_later_version_is_refused(tmp_path, header):
    path = RawTrace(**header).write(tmp_path)
    message = kernspan("report", tmp_path, status=2).stderr
    assert path.name in message
    assert "newer kernspan" in message


def test_impossible_records_are_counted_and_the_rest_kept(tmp_path):
    trace = with_kernel(dropped_host=2, dropped_device=3)
    trace.host(trace.call("backwards", 50, 40), trace.call("far", 2**63, 2**63 + 1), raw.record(33, bytes(4)))
    trace.device(trace.kernel("k", 1, 0, 0))
    tables = read(tmp_path, trace)
    assert health(tables) == {"dropped_events": 5, "skipped_events": 3, "untimed_events": 1}
    assert tables["kernels"][0]["total_ns"] == 100


def long_run(launches, chunk_launches=1000):
    trace = RawTrace()
    times = random.Random(1)
    now = 0
    for first in range(0, launches, chunk_launches):
        calls, kernels = [], []
        for i in range(first, first + chunk_launches):
            now += times.randrange(8000, 12000)
            calls.append(trace.launch(f"k{i % 50}", now, now + times.randrange(3000, 6000), i + 1))
            kernels.append(trace.kernel(f"k{i % 50}", i + 1, now + 7000, now + times.randrange(7500, 15000)))
        trace.host(*calls, thread=first // chunk_launches % 3)
        trace.device(*kernels)
    return trace


def test_a_launch_with_its_kernel_packs_into_24_bytes(tmp_path):
    tables = read(tmp_path, long_run(20_000))
    assert sum(r["calls"] for r in tables["kernels"]) == 20_000
    assert health(tables) == {}
    assert next(tmp_path.iterdir()).stat().st_size <= 24 * 20_000


def test_a_raw_file_truncated_within_a_record_gives_the_complete_records(tmp_path):
    path = long_run(1000).write(tmp_path)
    path.write_bytes(path.read_bytes()[: 2 * raw.PAGE + 40 + 64 * 10 + 30])
    tables = report(path)
    assert tables["api"][0]["calls"] == 10
    assert health(tables) == {"truncated_files": 1}
    assert "truncated or damaged" in kernspan("pack", path, status=2).stderr
    assert [entry.name for entry in tmp_path.iterdir()] == [path.name]


def test_a_damaged_or_truncated_block_loses_only_its_own_events(tmp_path):
    path = long_run(10_000).write(tmp_path)
    kernspan("pack", path)
    whole = path.read_bytes()
    last = whole.rindex(b"PBLK")
    (lost,) = struct.unpack_from("<I", whole, last + 16)

    path.write_bytes(whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:])
    tables = report(path)
    assert health(tables) == {"skipped_events": lost}
    assert sum(r["calls"] for r in tables["kernels"]) == 10_000 - lost

    path.write_bytes(whole[:last])
    tables = report(path)
    assert health(tables) == {"truncated_files": 1}
    assert sum(r["calls"] for r in tables["kernels"]) == 10_000 - lost


def test_random_damage_never_crashes(tmp_path):
    fixture = (raw.Path(__file__).parent.parent / "fixtures/format-1/raw/host-0.kspan").read_bytes()
    used = [i for i in range(raw.PAGE, len(fixture)) if any(fixture[i - i % 8 : i - i % 8 + 8])]
    generator = random.Random(7)
    for number in range(200):
        damaged = bytearray(fixture)
        struct.pack_into("<i", damaged, 32, number)
        for _ in range(8):
            damaged[generator.choice(used)] = generator.choice([0, 1, 255, generator.randrange(256)])
        (tmp_path / f"{number}.kspan").write_bytes(damaged)
    assert len(report(tmp_path)["run"]) == 200


def test_a_compressed_copy_and_a_pipe_give_the_same_report(tmp_path):
    path = with_kernel().write(tmp_path / "run")
    with path.open("rb") as plain, gzip.open(tmp_path / "copy.gz", "wb") as copy:
        shutil.copyfileobj(plain, copy)
    assert report(tmp_path / "copy.gz") == report(path)
    with path.open("rb") as plain:
        piped = kernspan("report", "-", "--format", "json", "--view", "all", stdin=plain)
    assert json.loads(piped.stdout)["tables"] == report(path)


def test_too_many_events_are_refused_raw_and_packed(tmp_path):
    path = long_run(1000).write(tmp_path)
    for _ in range(2):
        assert "--limit" in kernspan("report", path, "--limit", "events=1999", status=2).stderr
        kernspan("report", path, "--limit", "events=2000")
        kernspan("pack", path)


@pytest.mark.parametrize("by", [[], ["--by", "thread"]])
def test_top_rows_among_many_names_match_the_full_table(tmp_path, by):
    generator = random.Random(1)
    trace = RawTrace()
    for thread in (100, 101):
        calls, kernels = [], []
        for number in range(5000):
            start, correlation = 100 * number + 1, thread * 10_000 + number
            calls += [
                span(f"range {generator.randrange(5000)}", start, start + 90),
                span(f"operator {generator.randrange(5000)}", start + 1, start + 80, raw.OPERATOR),
                trace.launch("k", start + 2, start + generator.randrange(3, 70), correlation),
            ]
            name = f"kernel {generator.randrange(5000)}"
            kernels.append(trace.kernel(name, correlation, start + 5, start + generator.randrange(5, 500)))
        trace.host(*calls, thread=thread)
        trace.device(*kernels)
    trace.write(tmp_path)
    views = "kernels,operators,ranges"
    whole = report(tmp_path, *by, views=views)
    assert report(tmp_path, *by, "--top", "50", views=views) == {name: whole[name][:50] for name in whole}
    assert f"Ranges (4 of {len(whole['ranges']):,};" in kernspan("report", tmp_path, *by).stdout

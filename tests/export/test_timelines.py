"""The Chrome and Perfetto exports, read by kernspan, by HTA and with Perfetto's own protos."""

import gzip
import json
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

import pytest
from harness import ROOT, SHARED, kernspan, needs_shared, real_traces, report, row
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent
from simulated.device import duration_ns, simulate
from timeline import US, Timeline

CASES = [
    path
    for path in sorted((ROOT / "tests/cases").glob("*/*"))
    if path.stem not in ("empty", "not-a-trace", "expected")
]


def assert_reads_back(trace, output):
    kernspan("export", trace, "--to", "chrome", "-o", output)
    assert report(output) == report(trace)


@pytest.mark.parametrize("trace", real_traces())
def test_a_real_trace_reads_back_with_the_same_tables(trace, tmp_path):
    assert_reads_back(trace, tmp_path / "all.json")


def test_each_odd_case_reads_back_with_the_same_tables(tmp_path):
    assert len(CASES) > 20
    for number, case in enumerate(CASES):
        assert_reads_back(case, tmp_path / f"{number}.json.gz")


@pytest.mark.parametrize(
    "program", [("train",), ("workloads", "graphs"), ("workloads", "everything")], ids=str
)
def test_a_recording_reads_back_from_a_folder_with_the_same_tables(program, tmp_path):
    assert_reads_back(simulate(tmp_path, *program).trace, f"{tmp_path}/ranks/")


def breakdown_by_hta(folder):
    from hta.trace_analysis import TraceAnalysis

    analysis = TraceAnalysis(trace_dir=str(folder), include_last_profiler_step=True)
    (only,) = analysis.get_temporal_breakdown(visualize=False).to_dict("records")
    return only


def test_hta_finds_the_devices_own_times_in_a_recording(demo, tmp_path):
    kernspan("export", demo.trace, "--to", "chrome", "-o", f"{tmp_path}/ranks/")
    kernels = demo.log.of("kernel")
    # HTA rounds both ends of each kernel inwards, to whole microseconds.
    lost_us = sum(map(duration_ns, kernels)) / 1000 - breakdown_by_hta(tmp_path / "ranks")["compute_time(us)"]
    assert 0 <= lost_us <= 2 * len(kernels)


@needs_shared
def test_hta_reads_the_export_of_a_real_trace_as_it_reads_the_trace(tmp_path):
    (tmp_path / "original").mkdir()
    trace = shutil.copy(SHARED / "traces/pytorch/ddp-a100.json.gz", tmp_path / "original")
    kernspan("export", trace, "--to", "chrome", "-o", f"{tmp_path}/ranks/")
    original = breakdown_by_hta(tmp_path / "original")
    assert breakdown_by_hta(tmp_path / "ranks") == pytest.approx(original, rel=0.002)


def test_chrome_has_a_flow_to_each_piece_of_work_and_memory_counters(demo, tmp_path):
    kernspan("export", demo.trace, "--to", "chrome", "-o", tmp_path / "demo.json.gz")
    events = json.loads(gzip.decompress((tmp_path / "demo.json.gz").read_bytes()))["traceEvents"]
    kinds = Counter(event["ph"] for event in events)
    assert kinds["s"] == kinds["f"] == len(demo.log.work)
    assert kinds["C"] >= len(demo.log.of("allocate"))


class Decoded:
    """Holds the slices as (category, name, length), both ends of each flow, and each counter's values."""

    def __init__(self, path):
        self.slices, self.starts, self.ends, self.counters = [], [], [], defaultdict(list)
        trace = Trace.FromString(path.read_bytes())
        whole = trace.ByteSize()
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == whole, "it has fields that the protos lack"
        tracks, texts, open_slices = {}, {}, defaultdict(list)
        for packet in trace.packet:
            sequence, event = packet.trusted_packet_sequence_id, packet.track_event
            if packet.HasField("track_descriptor"):
                tracks[packet.track_descriptor.uuid] = packet.track_descriptor.name
            for kind in "event_names", "event_categories":
                texts |= {(sequence, kind, it.iid): it.name for it in getattr(packet.interned_data, kind)}
            self.starts += event.flow_ids
            self.ends += event.terminating_flow_ids
            if event.type == TrackEvent.TYPE_SLICE_BEGIN:
                category = texts[sequence, "event_categories", event.category_iids[0]]
                name = texts[sequence, "event_names", event.name_iid]
                assert event.track_uuid in tracks
                open_slices[event.track_uuid].append((category, name, packet.timestamp))
            elif event.type == TrackEvent.TYPE_SLICE_END:
                category, name, start = open_slices[event.track_uuid].pop()
                self.slices.append((category, name, packet.timestamp - start))
            elif event.type == TrackEvent.TYPE_COUNTER:
                self.counters[tracks[event.track_uuid]].append(event.counter_value)
        assert not any(open_slices.values())

    def kernel_times(self):
        times = Counter()
        for category, name, length in self.slices:
            times[name] += length if category == "kernel" else 0
        return +times


def decoded(trace, folder):
    kernspan("export", trace, "--to", "perfetto", "-o", folder / "run.pftrace")
    return Decoded(folder / "run.pftrace")


def test_perfetto_has_the_devices_work_with_its_flows_and_memory(demo, tmp_path):
    trace = decoded(demo.trace, tmp_path)
    lengths = [length for category, _, length in trace.slices if category in ("kernel", "memcpy", "memset")]
    assert sorted(lengths) == sorted(map(duration_ns, demo.log.work))
    assert sorted(trace.starts) == sorted(trace.ends)
    assert len(set(trace.ends)) == len(demo.log.work)
    peak = row(report(demo.trace)["memory_peaks"], place="gpu:0")["peak_allocated_bytes"]
    assert max(trace.counters["gpu:0 allocated"]) == peak


@needs_shared
@pytest.mark.parametrize("name", ["pytorch/dlrm-8-ranks", "nsys/nvfuser-h200.sqlite"])
def test_perfetto_has_each_kernels_time_of_a_real_trace(name, tmp_path):
    trace = SHARED / "traces" / name
    expected = Counter({kernel["name"]: kernel["total_ns"] for kernel in report(trace)["kernels"]})
    assert decoded(trace, tmp_path).kernel_times() == +expected


def test_a_pause_is_in_every_export(tmp_path):
    """The second cycle starts 4,900 us after the first one ends."""
    (tmp_path / "log").mkdir()
    for cycle in range(2):
        timeline = Timeline(rank=0)
        timeline.step(cycle, 5000 * cycle, 5000 * cycle + 100)
        timeline.kernel("gemm", 5000 * cycle + 10, 5000 * cycle + 20, 5000 * cycle + 50)
        timeline.write(tmp_path / f"log/worker.{1700 + cycle}.pt.trace.json")
    assert_reads_back(tmp_path / "log", tmp_path / "all.json")
    kernspan("export", tmp_path / "all.json", "--to", "perfetto", "-o", tmp_path / "all.pftrace")
    assert ("pauses", "not recorded", 4900 * US) in Decoded(tmp_path / "all.pftrace").slices
    kernspan("export", tmp_path / "all.json", "--to", "sqlite", "-o", tmp_path / "all.sqlite")
    with closing(sqlite3.connect(tmp_path / "all.sqlite")) as database:
        assert database.execute("SELECT * FROM pauses").fetchall() == [(0, 100 * US, 4900 * US)]


@pytest.mark.parametrize(("case", "migrates"), [("crossing-ranges", False), ("managed-memory", True)])
def test_events_that_do_not_nest_keep_their_lengths(tmp_path, case, migrates):
    trace = ROOT / f"tests/cases/field/{case}.sqlite"
    kernspan("export", trace, "--to", "perfetto", "-o", tmp_path / "all.pftrace")
    kernspan("export", trace, "--to", "sqlite", "-o", tmp_path / "all.sqlite")
    events = " UNION ALL ".join(
        f"SELECT type, name, duration_ns FROM {side}_events" for side in ("host", "device")
    )
    with closing(sqlite3.connect(tmp_path / "all.sqlite")) as database:
        assert database.execute("SELECT max(migration) FROM device_events").fetchone() == (migrates,)
        stored = database.execute(events).fetchall()
    drawn = [it for it in Decoded(tmp_path / "all.pftrace").slices if it[0] != "steps"]
    assert sorted(drawn) == sorted(stored)

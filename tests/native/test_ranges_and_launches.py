"""Ranges from nvtxRangeStart() in kernspan's own files, and launches at the edge of a recording window."""

import pytest
from harness import health, report
from native import raw_trace as raw
from native.raw_trace import RawTrace, span


def test_started_ranges_hold_what_was_launched_while_they_were_open(tmp_path):
    trace = RawTrace(timings=1)
    launches = [trace.launch("gemm", 100 * number + 20, 100 * number + 25, number) for number in (1, 2, 3)]
    trace.host(
        span("handed over", 100, 1, flags=raw.DETACHED),
        launches[0],
        span("own", 200, 2, flags=raw.DETACHED),
        launches[1],
        launches[2],
        raw.span_stop(2, 400),
        thread=1,
    )
    trace.host(trace.launch("gemm", 250, 255, 4), raw.span_stop(1, 300), thread=2)
    trace.device(
        *(trace.kernel("gemm", number, 500 * number, 500 * number + 2**number) for number in (1, 2, 3, 4))
    )
    trace.write(tmp_path)
    tables = report(tmp_path)
    held = {entry["name"]: entry["device_ns"] for entry in tables["ranges"]}
    assert held == {"handed over": 2 + 4 + 16, "own": 4 + 8}
    assert health(tables) == {}


@pytest.mark.parametrize(("launch_ms", "count"), [(10, 1), (20, 0), (100, 0), (105, 1)])
def test_a_launch_without_work_is_not_lost_at_the_edge_of_a_window(tmp_path, launch_ms, count):
    trace, ms = RawTrace(), 10**6
    closing, opening = 20 * ms + 100, 100 * ms - 100
    trace.host(raw.window(True, 50), raw.window(False, closing), raw.window(True, opening))
    starts = {1: 5 * ms, 2: launch_ms * ms, 3: 110 * ms}
    trace.host(*(trace.launch("gemm", start, start + 5, number) for number, start in starts.items()))
    trace.device(
        *(trace.kernel("gemm", number, starts[number] + 10, starts[number] + 90) for number in (1, 3))
    )
    trace.write(tmp_path)
    assert health(report(tmp_path)).get("unmatched_launches", 0) == count

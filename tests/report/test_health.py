"""Which launches count as lost, and where a report shows each problem."""

import pytest
from harness import health, kernspan, report
from timeline import Timeline


def lost(tmp_path, timeline):
    return health(report(timeline.write(tmp_path / "trace.json"), views="health")).get(
        "unmatched_launches", 0
    )


def running():
    """Ten kernels of 100 us, one every millisecond from 2 ms on, in a trace of 50 ms."""
    timeline = Timeline()
    timeline.range("run", 0, 50_000)
    for start in range(2000, 12_000, 1000):
        timeline.kernel("gemm", start, start + 10, start + 110)
    return timeline


@pytest.mark.parametrize(
    ("name", "start", "count"),
    [
        ("cudaLaunchKernel", 5500, 1),
        ("cuLaunchKernelEx", 5500, 1),
        ("cudaLaunchKernel", 30_000, 1),
        ("cudaLaunchKernel", 100, 0),
        ("cudaLaunchKernel", 49_900, 0),
        ("cudaLaunchHostFunc", 5500, 0),
        ("cudaMemcpyAsync", 5500, 0),
        ("cudaGraphLaunch", 5500, 0),
    ],
)
def test_a_call_without_work(tmp_path, name, start, count):
    timeline = running()
    timeline.call(name, start, start + 5)
    assert lost(tmp_path, timeline) == count


@pytest.mark.parametrize(("synchronizes", "count"), [(False, 0), (True, 2)])
def test_work_may_be_queued_at_the_end_unless_the_host_waited_for_it(tmp_path, synchronizes, count):
    timeline = running()
    timeline.kernel("slow", 3100, 40_000, 49_000, stream=8)
    timeline.call("cudaLaunchKernel", 3200, 3205)
    timeline.call("cudaLaunchKernel", 20_000, 20_005)
    if synchronizes:
        timeline.call("cudaDeviceSynchronize", 21_000, 49_990)
    assert lost(tmp_path, timeline) == count


@pytest.mark.parametrize("begin_is_recorded", [True, False])
def test_launches_into_a_capture_are_not_lost(tmp_path, begin_is_recorded):
    timeline = running()
    if begin_is_recorded:
        timeline.call("cudaStreamBeginCapture", 20_000, 20_005)
    timeline.call("cudaLaunchKernel", 21_000, 21_005)
    timeline.call("cudaLaunchKernel", 22_000, 22_005, thread=2)
    timeline.call("cudaStreamEndCapture", 23_000, 23_005)
    timeline.call("cudaLaunchKernel", 24_000, 24_005)
    assert lost(tmp_path, timeline) == 1


def test_a_call_has_the_work_of_the_driver_call_inside_it(tmp_path):
    timeline = running()
    timeline.call("cudaLaunchKernel", 20_000, 20_020)
    timeline.call("cuLaunchKernel", 20_005, 20_015)
    timeline.device("kernel", "gemm", 20_030, 20_040)
    assert lost(tmp_path, timeline) == 0


@pytest.mark.parametrize("has_copies", [True, False])
def test_kernels_that_were_not_recorded_are_not_lost(tmp_path, has_copies):
    timeline = Timeline()
    timeline.range("run", 0, 50_000)
    timeline.call("cudaMemcpyAsync", 2000, 2005)
    if has_copies:
        timeline.device("gpu_memcpy", "Memcpy HtoD", 2010, 2020, bytes=8)
    timeline.call("cudaLaunchKernel", 5000, 5005)
    assert lost(tmp_path, timeline) == 0


def test_a_graph_launch_is_lost_only_if_its_step_has_no_work(tmp_path):
    timeline = Timeline()
    for step in range(4):
        start = step * 10_000
        timeline.step(step, start, start + 10_000)
        timeline.call("cudaGraphLaunch", start + 2000, start + 2005)
        if step != 2:
            timeline.device("kernel", "gemm", start + 2010, start + 2100)
    timeline.call("cudaGraphLaunch", 15_000, 15_005)
    assert lost(tmp_path, timeline) == 1


def add_kernel_without_launch(timeline, start):
    timeline.correlation += 1
    timeline.device("kernel", "gemm", start, start + 100)


@pytest.mark.parametrize(("form", "mark"), [("text", ""), ("markdown", "### ")])
def test_a_report_opens_with_lost_work_and_ends_with_minor_problems(tmp_path, form, mark):
    timeline = running()
    add_kernel_without_launch(timeline, 500)
    text = kernspan("report", timeline.write(tmp_path / "minor.json"), "--format", form).stdout
    assert not text.startswith((f"{mark}Health", f"{mark}Notes"))
    assert "unmatched_device_events" in text.partition(f"{mark}Minor problems\n")[2]
    timeline.call("cudaLaunchKernel", 5500, 5505)
    text = kernspan("report", timeline.write(tmp_path / "both.json"), "--format", form).stdout
    opening, _, end = text.partition(f"{mark}Minor problems\n")
    assert opening.startswith(f"{mark}Health\n")
    assert "unmatched_launches" in opening
    assert "unmatched_device_events" not in opening
    assert "unmatched_launches" not in end


def test_a_launch_that_was_lost_during_the_recording_gets_a_note(tmp_path):
    timeline = running()
    add_kernel_without_launch(timeline, 5500)
    text = kernspan("report", timeline.write(tmp_path / "trace.json")).stdout
    assert text.split("\n\n")[2].startswith("Notes\n  The trace lacks the launches")

"""The findings of a long run must not depend on where it is cut, or on which rank loses a little more."""

import os
import random

import pytest
from harness import kernspan, report, row
from long.jobs import finding_shares, in_stretches
from native.raw_trace import DATALOADER, OPERATOR, RANGE, STEP, STREAM_SYNC, RawTrace, span

US = 1000
STEPS, KERNEL_NS = 1200, 10_000 * US


def never(_):
    return 0


def write_run(folder, loading_us=never, checkpoint_us=never, after_step=lambda _: []):
    """Two arguments give that part's time from the step's number. The last gives the ranges, if any, that lie
    between a step's end and the next step, as (name, length, kind)."""
    trace, host, device, now = RawTrace(), [], [], 1000 * US
    for step in range(STEPS):
        launch = now + loading_us(step) * US + US
        done = launch + 10 * US + KERNEL_NS
        end = done + checkpoint_us(step) * US + 2 * US
        host.append(span(f"step {step}", now, end, STEP))
        if loading_us(step):
            host.append(span("next_batch", now, launch - US, DATALOADER))
        host.append(trace.launch("gemm", launch, launch + 5 * US, 2 * step + 1))
        host.append(
            trace.sync(STREAM_SYNC, "cudaStreamSynchronize", launch + 6 * US, done + US, 2 * step + 2)
        )
        if checkpoint_us(step):
            host.append(span("checkpoint", done + US, end - US))
        device.append(trace.kernel("gemm", 2 * step + 1, launch + 10 * US, done))
        now = end
        for name, length_ns, kind in after_step(step):
            host.append(span(name, now + US, now + length_ns, kind))
            now += length_ns + US
            if len(host) >= 100:
                trace.host(*host)
                host = []
        if step % 10 == 9:
            trace.host(*host)
            trace.device(*device)
            host, device = [], []
    return trace.write(folder)


@pytest.mark.parametrize(
    ("loading_us", "checkpoint_us", "expected"),
    [
        (lambda step: 350 if step < 700 else 900, never, {"dataloader"}),
        (lambda step: 250 if step < 700 else 700, never, set()),
        (lambda _: 450, never, set()),
        (never, lambda step: 6000 * (step % 11 == 5), {"outlier_step"}),
        (never, lambda step: 6000 * (step % 13 == 5), set()),
    ],
    ids=["growing", "growing-but-small", "steady-and-small", "recurring", "recurring-but-small"],
)
def test_a_fault_near_the_threshold(tmp_path, loading_us, checkpoint_us, expected):
    path = write_run(tmp_path, loading_us, checkpoint_us)
    whole = finding_shares(path)
    assert whole.keys() == expected
    for size in random.Random(7).sample(range(130, 600), 5):
        assert finding_shares(path, in_stretches(size)) == pytest.approx(whole, rel=0.02), size


@pytest.mark.parametrize(
    ("ranges", "sizes"),
    [
        ([("checkpoint", 10**9, RANGE)], range(130, 600)),
        ([("score", 200 * US, OPERATOR)] * 5000, range(400, 900)),
    ],
    ids=["few-events", "more-events-than-a-stretch"],
)
def test_long_work_between_steps(tmp_path, ranges, sizes):
    path = write_run(tmp_path, after_step=lambda step: ranges if step % 400 == 150 else [])
    kernspan("pack", path, env=os.environ | {"KERNSPAN_PACK_EVERY": "8K"})
    (whole,) = report(path, views="findings")["findings"]
    assert (whole["kind"], whole["share"]) == ("outlier_step", pytest.approx(0.2, rel=0.02))
    for size in [474, 659, *random.Random(8).sample(sizes, 6)]:
        (cut,) = report(path, views="findings", env=in_stretches(size))["findings"]
        assert (cut["kind"], cut["share"]) == (whole["kind"], pytest.approx(whole["share"], rel=0.01)), size
        assert ranges[0][0] in cut["evidence"]
        assert "3 of the 1,200 steps" in cut["evidence"]


def write_rank(folder, rank):
    """Rank 1 saves for a second after step 10. Rank 0 waits a little longer than that, in step 11."""
    trace, now = RawTrace(rank=rank, world_size=2, pid=100 + rank), 1000 * US
    for step in range(20):
        done = now + KERNEL_NS + (rank == 0 and step == 11) * (10**9 + 900 * US)
        end = done + 2 * US + (rank == 1 and step == 10) * 10**9
        kernel = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
        trace.host(
            span(f"step {step}", now, end, STEP),
            trace.launch(kernel, now + US, now + 5 * US, 2 * step + 1),
            trace.sync(STREAM_SYNC, "cudaStreamSynchronize", now + 6 * US, done + US, 2 * step + 2),
            span("save_model", done + US, end),
        )
        trace.device(trace.kernel(kernel, 2 * step + 1, now + 10 * US, done))
        now = end
    return trace.write(folder)


def test_a_slow_step_is_blamed_on_the_rank_that_the_others_wait_for(tmp_path):
    waiting, _ = (write_rank(tmp_path, rank) for rank in (0, 1))
    finding = row(report(tmp_path, views="findings")["findings"], kind="outlier_step")
    assert finding["rank"] == 1
    assert "save_model" in finding["evidence"]
    assert "other ranks" in row(report(waiting, views="findings")["findings"], kind="outlier_step")["advice"]

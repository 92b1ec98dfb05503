"""A fault may be small in some stretches of a long trace and large in others. Its savings add up."""

import random

import pytest
from harness import report
from long.jobs import in_stretches
from native.raw_trace import DATALOADER, STEP, STREAM_SYNC, RawTrace, span

US = 1000
STEPS, KERNEL_NS = 1200, 10_000 * US


def write_run(folder, loading_us, checkpoint_us):
    """Each argument gives that part's time in a step, from the step's number."""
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
        if step % 10 == 9:
            trace.host(*host)
            trace.device(*device)
            host, device = [], []
    return trace.write(folder)


def never(_):
    return 0


def shares(path, env=None):
    return {entry["kind"]: entry["share"] for entry in report(path, views="findings", env=env)["findings"]}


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
    whole = shares(path)
    assert whole.keys() == expected
    for size in random.Random(7).sample(range(130, 600), 5):
        assert shares(path, in_stretches(size)) == pytest.approx(whole, rel=0.02), size

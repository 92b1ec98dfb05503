"""Runs a Triton kernel, which Triton's own launcher passes to the driver."""

import torch
import triton
import triton.language as tl


@triton.jit
def scale(values, block: tl.constexpr):
    places = values + tl.program_id(0) * block + tl.arange(0, block)
    tl.store(places, 2 * tl.load(places))


values = torch.ones(1 << 16, device="cuda")
for _ in range(5):
    scale[(256,)](values, 256)
values.cpu()

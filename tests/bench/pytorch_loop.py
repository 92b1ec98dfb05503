"""usage: pytorch_loop.py bare|profiler STEPS [--table]

Runs small operators in a loop. Prints the median step time, and when the last step and the table were done.
"""

import contextlib
import json
import os
import statistics
import sys
import time

import torch
from torch import nn

layers = [layer for _ in range(20) for layer in (nn.Linear(64, 64), nn.LayerNorm(64), nn.ReLU())]
model, inputs = nn.Sequential(*layers), torch.randn(8, 64)
optimizer = torch.optim.Adam(model.parameters())


def step():
    start = time.perf_counter()
    optimizer.zero_grad()
    model(inputs).sum().backward()
    optimizer.step()
    return time.perf_counter() - start


profiled = sys.argv[1] == "profiler"
profiler = torch.profiler.profile(record_shapes=True, profile_memory=True)
with profiler if profiled else contextlib.nullcontext():
    step_s = statistics.median(step() for _ in range(int(sys.argv[2])))
    ended_s = time.monotonic()
if profiled and "--table" in sys.argv:
    print(profiler.key_averages().table(row_limit=10), file=sys.stderr)
print(json.dumps({"step_s": step_s, "ended_s": ended_s, "done_s": time.monotonic()}), flush=True)
if profiled:
    os._exit(0)  # freeing its events takes long, and is not measured

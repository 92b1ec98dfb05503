"""Profiles a loop with a slow logger under torch.profiler, and writes trace.json."""

import time

import torch

model = torch.nn.Linear(8, 8)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def write_log():
    time.sleep(0.05)


with torch.profiler.profile(with_stack=True) as profiler:
    for _ in range(8):
        model(torch.ones(8)).sum().backward()
        optimizer.step()
        write_log()
profiler.export_chrome_trace("trace.json")

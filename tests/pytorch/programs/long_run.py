"""usage: long_run.py STEPS fixed|changing|graph|pauses|ahead [DEVICE]

Trains for many steps, beside a tensor of 1 GiB if the device is a GPU. It does not import kernspan.
With `pauses`, step 30 collects garbage and step 60 sleeps. With `ahead`, no step waits for the GPU.
"""

import gc
import sys
import time

import torch
from torch import nn

steps, mode, device = int(sys.argv[1]), sys.argv[2], (sys.argv[3:] or ["cuda"])[0]
held = torch.empty(1 << 30 if device == "cuda" else 1, dtype=torch.uint8, device=device)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
graph = torch.cuda.CUDAGraph() if mode == "graph" else None
if graph:
    square = torch.ones(64, 64, device=device)
    torch.mm(square, square)
    with torch.cuda.graph(graph):
        torch.mm(square, square).tanh()

wide = torch.ones(256, 256, device=device) if mode == "ahead" else None
garbage = [[] for _ in range(2_000_000 if mode == "pauses" else 0)]
for step in range(steps):
    optimizer.zero_grad()
    loss = model(torch.ones(1 + step if mode == "changing" else 8, 16, device=device)).square().mean()
    loss.backward()
    if graph:
        graph.replay()
    optimizer.step()
    if mode == "ahead":
        (wide @ wide).sum()
    else:
        loss.item()
    if mode == "pauses" and step == 30:
        gc.collect()
    if mode == "pauses" and step == 60:
        time.sleep(2)

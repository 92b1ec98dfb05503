"""host_faults.py DEVICE FAULT: a small training loop with one fault on the host, or with none.

A comment with the fault's name marks the line that a finding should name. The program prints the mean time
of a step without the first, the last loss, and how often it has compiled.
"""

import copy
import gc
import hashlib
import json
import os
import sys
import tempfile
import threading
import time

import torch
from torch import nn

STEPS, BATCH, WIDTH = 30, 8, 256
device, fault = sys.argv[1:]


def augment():
    time.sleep(0.006)  # worker


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        if fault == "worker":
            augment()
        return torch.ones(WIDTH)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.gain = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH), "low"

    def forward(self, x):
        hidden = self.first(x).relu() * (1 if self.gain == "low" else 2)
        if fault == "loop":
            hidden = torch.stack([cell.tanh() for cell in hidden.flatten()]).view_as(hidden)  # loop
        return self.second(hidden)


def report_metrics(history):
    return json.dumps(history, indent=1)  # json


def upload(_module, _inputs, _output):
    time.sleep(0.02)  # hook


def log_gradient(_gradient):
    time.sleep(0.02)  # gradient


def poll():
    while True:
        sum(number * number for number in range(1_000_000))  # thread


def checksum(block=bytes(1 << 26)):
    while True:
        hashlib.sha256(block)  # crowd


def collect_garbage():
    gc.collect()  # collect


torch.manual_seed(0)
model = net = Net().to(device)
optimizer = torch.optim.SGD(net.parameters(), lr=0.001)
history = [
    {"step": step, "loss": 1 / (step + 1)} for step in range(20_000 if fault in ("json", "copy") else 0)
]
weights = torch.ones(1 << 25 if fault == "checkpoint" else 0)
loader = torch.utils.data.DataLoader(Samples(), BATCH, num_workers=2 if fault.startswith("worker") else 0)
if fault == "hook":
    net.first.register_forward_hook(upload)
elif fault == "gradient":
    net.first.weight.register_hook(log_gradient)
elif fault.startswith("guard"):
    model = torch.compile(net, backend="aot_eager")
elif fault == "thread":
    threading.Thread(target=poll, daemon=True).start()
elif fault == "crowd":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for _ in range(6):
        threading.Thread(target=checksum, daemon=True).start()

ends = []
for number, batch in enumerate(loader):
    optimizer.zero_grad()
    loss = model(batch.to(device)).square().mean()
    loss.backward()
    optimizer.step()
    value = loss.item()
    if fault == "json":
        report_metrics(history)
    elif fault == "guard" and number == STEPS // 2:
        net.gain = "high"
    elif number % 10 == 5:
        if fault == "copy":
            best = copy.deepcopy(history)  # copy
        elif fault == "collect":
            collect_garbage()
        elif fault == "checkpoint":
            with tempfile.TemporaryFile() as file:
                torch.save(weights, file)  # checkpoint
    ends.append(time.perf_counter_ns())
compilations = torch._dynamo.utils.counters["stats"]["unique_graphs"]
step_ns = (ends[-1] - ends[0]) // (STEPS - 1)
print(json.dumps({"step_ns": step_ns, "loss": value, "compilations": compilations}))

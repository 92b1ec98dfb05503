"""usage: memory.py CASE [fixed]

Each case runs out of memory on a GPU of 1 GiB. With `fixed`, it follows the report's advice, and fits.
If SNAPSHOT is set, PyTorch's own snapshot is written to that file, at the failure or else at the end.
"""

import ctypes
import json
import os
import sys

import torch
from torch import nn

MIB = 1 << 20
FIXED = "fixed" in sys.argv
SNAPSHOT = os.environ.get("SNAPSHOT")


class Net(nn.Module):
    def __init__(self, width, depth):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.norm = nn.BatchNorm1d(width)

    def forward(self, values):
        for layer in self.layers:
            values = layer(values).relu()  # layer
        return self.norm(values)


def train(width=1024, depth=4, batch=64, steps=6, make_optimizer=torch.optim.AdamW, each_step=lambda _: None):
    model = Net(width, depth).cuda()  # load
    optimizer = make_optimizer(model.parameters(), lr=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        loss = model(torch.empty(batch, width, device="cuda")).sum()
        loss.backward()
        optimizer.step()  # step
        each_step(model)
    return model, optimizer


def tensor_bytes(tensors):
    return sum(tensor.nbytes for tensor in tensors if tensor.is_cuda)


def healthy():
    model, optimizer = train(width=2048)
    sizes = {
        "parameters": tensor_bytes(model.parameters()),
        "gradients": tensor_bytes(parameter.grad for parameter in model.parameters()),
        "optimizer": tensor_bytes(each for state in optimizer.state.values() for each in state.values()),
        "peak": torch.cuda.max_memory_allocated(),
        "allocated": torch.cuda.memory_allocated(),
        "reserved": torch.cuda.memory_reserved(),
    }
    print(json.dumps(sizes))
    return model, optimizer


def model():
    """With Adam's state, the weights take 1.25 GiB. The first forward pass already fails."""
    train(
        width=2048,
        depth=20,
        batch=8 if FIXED else 8192,
        make_optimizer=torch.optim.SGD if FIXED else torch.optim.AdamW,
    )


def weights():
    net = Net(4096, 20)
    (net.bfloat16() if FIXED else net).cuda()  # move


def peak():
    train(depth=12, batch=4096 if FIXED else 32768)


def optimizer():
    train(
        width=2048,
        depth=13,
        make_optimizer=lambda *given, **more: torch.optim.AdamW(*given, **more, fused=FIXED or None),
    )


def leak(steps=40):
    kept = []

    def validate(net):
        loss = net(torch.empty(2048, 1024, device="cuda")).sum()  # validation loss
        kept.append(loss.item() if FIXED else loss)

    train(steps=steps, each_step=validate)


def slow_leak():
    leak(steps=8)


def fragmentation():
    """The fix is in the environment."""
    large = [torch.empty(200 * MIB, dtype=torch.uint8, device="cuda") for _ in range(4)]
    del large
    pairs = [
        [torch.empty(size * MIB, dtype=torch.uint8, device="cuda") for size in (20, 180)] for _ in range(4)
    ]
    small = [pair[0] for pair in pairs]
    del pairs
    return small, torch.empty(400 * MIB, dtype=torch.uint8, device="cuda")  # too large for any gap


def outside():
    torch.cuda.init()
    torch.empty(1, device="cuda")
    address = ctypes.c_void_p()
    size = ctypes.c_size_t((100 if FIXED else 800) * MIB)
    assert ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(ctypes.byref(address), size) == 0  # another library
    train(batch=8192)


def limit():
    torch.cuda.set_per_process_memory_fraction(1.0 if FIXED else 0.25)
    train(batch=8192)


def caught():
    for batch in (65536, 32768, 1024):
        try:
            train(depth=12, batch=batch)
            return
        except torch.cuda.OutOfMemoryError:
            continue


def caught_then_crashes():
    caught()
    raise ValueError("unrelated")


def profiled():
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        try:
            peak()
        except torch.cuda.OutOfMemoryError:
            print("failed")
    profile.export_chrome_trace("profile.json")


if SNAPSHOT:
    torch.cuda.memory._record_memory_history(stacks=os.environ.get("STACKS", "python"))
try:
    result = globals()[sys.argv[1]]()
finally:
    if SNAPSHOT:
        torch.cuda.memory._dump_snapshot(SNAPSHOT)

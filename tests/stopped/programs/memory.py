"""usage: memory.py CASE [fixed]

Each case runs out of memory on a GPU of 1 GiB. With `fixed`, it follows the report's advice, and fits.
If SNAPSHOT is set, PyTorch's own snapshot is written to that file, at the failure or else at the end.
"""

import contextlib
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
        return self.norm(values)  # output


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


def evaluation():
    net, _ = train()
    net.eval()
    outputs = []
    with torch.no_grad():
        for _ in range(100):
            output = net(torch.empty(4096, 1024, device="cuda"))
            outputs.append(output[:1].cpu() if FIXED else output)


def sweep():
    trials = []
    for _ in range(12):
        trials.append(train(width=2048, depth=2, steps=3))
        if FIXED:
            trials.clear()


def concatenation():
    joined = [torch.empty(0, device="cuda")]

    def collect(_):
        result = torch.empty(4 * MIB, device="cuda")
        joined[0] = result[:1].cpu() if FIXED else torch.cat([joined[0], result])  # join

    train(steps=60, each_step=collect)


def growing_batches():
    """The batches are sorted by length, and nothing leaks."""
    net, updater = train(steps=0)
    for step in range(1, 40):
        batch = torch.empty(step * (256 if FIXED else 1024), 1024, device="cuda")
        output = net(batch)
        output.sum().backward()
        updater.step()
        updater.zero_grad()


def data_set():
    data = torch.empty(860 * MIB, dtype=torch.uint8, device="cpu" if FIXED else "cuda")
    return data, train(batch=8192)


def unwrapped_layers():
    """Each layer's call is an outermost one, and leaves its activations behind, which is no leak."""
    layers = [nn.Linear(1024, 1024).cuda() for _ in range(24)]
    values = torch.empty(1024 if FIXED else 16384, 1024, device="cuda")
    for layer in layers:
        values = layer(values)  # next layer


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
    train()
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        torch.empty(2048 * MIB, dtype=torch.uint8, device="cuda")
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
    torch.cuda.memory._record_memory_history(
        stacks=os.environ.get("STACKS", "python"), max_entries=int(os.environ.get("ENTRIES", "1000000"))
    )
try:
    result = globals()[sys.argv[1]]()
finally:
    if SNAPSHOT:
        torch.cuda.memory._dump_snapshot(SNAPSHOT)

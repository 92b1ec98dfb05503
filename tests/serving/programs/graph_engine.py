"""A small engine that captures a whole graph and a piecewise one for each of two sizes, and replays them."""

import kernspan
import torch

SIZES, WIDTH = [16, 4], 256


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = (
            torch.nn.Linear(WIDTH, 2 * WIDTH, False),
            torch.nn.Linear(2 * WIDTH, WIDTH, False),
        )

    def forward(self, values):
        return self.down(self.up(values).relu())


def capture(part, values):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        part(values)
    return graph


def step(label, graphs):
    with kernspan.scope(f"serving step: {label}"):
        for graph in graphs:
            graph.replay()
    torch.cuda.synchronize()


torch.set_grad_enabled(False)
model = torch.nn.Sequential(Block(), Block()).cuda()
inputs = {size: torch.zeros(size, WIDTH, device="cuda") for size in SIZES}
model(inputs[4])
whole = {size: [capture(model, values)] for size, values in inputs.items()}
pieces = {size: [capture(block, values) for block in model] for size, values in inputs.items()}
step("prefill_requests=3 prefill_tokens=15", pieces[16])
step("prefill_requests=1 prefill_tokens=4", pieces[4])
for size, count in (4, 5), (16, 3):
    for _ in range(count):
        step(f"decode_requests={size}", whole[size])

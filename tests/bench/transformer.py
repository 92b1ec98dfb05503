"""usage: transformer.py bare|profiler|profiler-with-shapes STEPS [--graph]

Trains a small transformer on CUDA. It prints the median step, in wall time and in the CPU time of the whole
process. With --graph it then captures the step, and prints the median replay too.
"""

import contextlib
import json
import os
import sys
import time
from statistics import median

import torch
from torch import nn

WARM_UP_STEPS, LAYERS, WIDTH, WORDS = 5, 6, 256, 1000
mode, steps, with_graph = sys.argv[1], int(sys.argv[2]), "--graph" in sys.argv

layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True)
model = nn.Sequential(
    nn.Embedding(WORDS, WIDTH), nn.TransformerEncoder(layer, LAYERS), nn.Linear(WIDTH, WORDS)
)
optimizer = torch.optim.AdamW(model.cuda().parameters(), capturable=with_graph)
tokens = torch.randint(WORDS, (8, 64)).cuda()


def step():
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
    optimizer.step()


def timed(function):
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    function()
    torch.cuda.synchronize()
    return time.perf_counter() - wall_s, time.process_time() - cpu_s


def capture():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph


def profiler():
    shapes = mode == "profiler-with-shapes"
    if mode == "bare":
        return contextlib.nullcontext()
    return torch.profiler.profile(record_shapes=shapes, profile_memory=shapes)


def main():
    # What is to be captured must warm up on a stream other than the default one.
    with torch.cuda.stream(torch.cuda.Stream() if with_graph else None):
        torch.cuda.synchronize()
        for _ in range(WARM_UP_STEPS):
            timed(step)
    graph = capture() if with_graph else None
    with profiler():
        wall_s, cpu_s = zip(*(timed(step) for _ in range(steps)), strict=True)
        result = {"step_s": median(wall_s), "cpu_s": median(cpu_s), "all_cpu_s": sum(cpu_s)}
        if graph:
            result["replay_s"] = median(timed(graph.replay)[0] for _ in range(steps))
        print(json.dumps(result), flush=True)
        if mode != "bare":
            os._exit(0)  # its stop takes long, and is not measured


if __name__ == "__main__":
    main()

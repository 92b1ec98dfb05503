"""usage: transformer.py bare|profiler|profiler-with-shapes STEPS turns|graph

Trains a small transformer on CUDA.

turns: for each line of input it takes STEPS steps, and prints the CPU time of the whole process so far.
graph: it times STEPS steps and as many replays of a captured step, and prints the median of each.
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
mode, steps, with_graph = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "graph"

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
    start_s = time.perf_counter()
    function()
    torch.cuda.synchronize()
    return time.perf_counter() - start_s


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


def take_turns():
    for _ in sys.stdin:
        for _ in range(steps):
            timed(step)
        print(time.process_time(), flush=True)


def main():
    # Work that will be captured must warm up on a stream other than the default one.
    with torch.cuda.stream(torch.cuda.Stream() if with_graph else None):
        torch.cuda.synchronize()
        for _ in range(WARM_UP_STEPS):
            timed(step)
    graph = capture() if with_graph else None
    with profiler():
        if graph:
            step_s, replay_s = (median(timed(each) for _ in range(steps)) for each in (step, graph.replay))
            print(json.dumps({"step_s": step_s, "replay_s": replay_s}), flush=True)
        else:
            take_turns()
        if mode != "bare":
            os._exit(0)  # stopping the profiler takes long, and is not measured


if __name__ == "__main__":
    main()

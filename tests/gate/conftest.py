import json
import random
from dataclasses import dataclass, field

import pytest
from harness import kernspan
from timeline import Timeline


@dataclass
class Program:
    """Describes a synthetic program. All times are in microseconds.

    Each step lasts 2000 plus `pause`, and the first lasts `warmup` longer. A step launches the `kernels`,
    given as {name: duration}, and then makes the `calls`. `noise` is the relative standard deviation of a
    kernel's duration.
    """

    kernels: dict = field(default_factory=lambda: {"void gemm<float>(int)": 1000, "relu": 300, "tiny": 20})
    calls: tuple = ()
    steps: int = 5
    pause: int = 0
    warmup: int = 500
    grid: int = 8
    peak: int = 1000
    noise: float = 0
    rank: int | None = None

    def timeline(self, seed=0):
        noise = random.Random(seed)
        trace = Timeline(self.rank)
        at = 1000
        for step in range(self.steps):
            length = 2000 + self.pause + (self.warmup if step == 0 else 0)
            trace.step(step, at, at + length)
            trace.memory(at + 1, 4096, 100, self.peak, 4000)
            trace.memory(at + 2, 4096, -100, self.peak - 100, 4000)
            start = at + 50
            for index, (name, time) in enumerate(self.kernels.items()):
                end = round(start + time * noise.gauss(1, self.noise), 3)
                trace.kernel(name, at + 10 + index * 2, start, end, grid=[self.grid, 1, 1], block=[32, 1, 1])
                start = end
            for index, name in enumerate(self.calls):
                trace.call(name, at + self.pause + 100 + index * 2, at + self.pause + 101 + index * 2)
            at += length
        return trace


@pytest.fixture
def runs(tmp_path):
    """runs(count, **changes) writes `count` traces of Program(**changes), and returns their paths."""
    made = []

    def make(count=1, **changes):
        for _ in range(count):
            made.append(Program(**changes).timeline(len(made)).write(tmp_path / f"run{len(made)}.json"))
        return made[-count:]

    return make


@pytest.fixture
def gate():
    """gate(baseline, candidate, *flags, status) returns the table `changes`, or the error for status 2."""

    def run(baseline, candidate, *flags, status):
        sides = [*(["--baseline", *baseline] if baseline else []), "--candidate", *candidate]
        done = kernspan("gate", *sides, "--format", "json", *flags, status=status)
        return done.stderr if status == 2 else json.loads(done.stdout)["tables"]["changes"]

    return run

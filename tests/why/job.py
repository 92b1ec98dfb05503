"""Writes the traces of a data-parallel job in which every time is known. Times are microseconds."""

import random
from dataclasses import dataclass

from timeline import Timeline

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
KERNEL_US, TRANSFER_US, ELEMENTS = 1000, 100, 10**6


@dataclass
class Job:
    """A step runs `kernels` kernels and an all-reduce for each layer, and waits for the device. The late rank
    first loads data for `delay` microseconds. Each rank's clock is off by up to `skew`. If
    `epoch` is given, the step numbers start again from 0 after that many steps."""

    ranks: int
    late: int | None = None
    delay: int = 0
    steps: int = 4
    layers: int = 2
    kernels: int = 4
    skew: int = 5_000_000
    marked: bool = True
    epoch: int | None = None

    def offset(self, rank):
        return random.Random(rank).randint(-self.skew, self.skew)

    def all_reduce(self, trace, launch, start, end):
        sizes = {"In msg nelems": ELEMENTS, "Out msg nelems": ELEMENTS, "dtype": "Float"}
        group = {"Collective name": "allreduce", "Group size": self.ranks, "Process Group Name": "0"}
        trace.kernel(ALL_REDUCE, launch, start, end, **sizes, **group)

    def add_step(self, trace, step, begin):
        """Returns the time at which the step ends."""
        host = begin + 10
        if trace.rank == self.late:
            trace.range(
                "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", host, host + self.delay
            )
            host += self.delay
        device, meeting = host + 10, begin + 20 + self.delay
        for layer in range(self.layers):
            # Steps differ, as real ones do, but in the same way on all ranks.
            length = KERNEL_US + random.Random(f"{step} {layer}").randrange(50)
            for _ in range(self.kernels):
                trace.operator("aten::mm", host, host + 4)
                trace.kernel("gemm", host + 1, device, device + length)
                host, device, meeting = host + 5, device + length, meeting + length
            self.all_reduce(trace, host, device, meeting + TRANSFER_US)
            host, device, meeting = host + 5, meeting + TRANSFER_US, meeting + TRANSFER_US
        trace.call("cudaDeviceSynchronize", host, device + 5)
        if self.marked:
            trace.step(step % self.epoch if self.epoch else step, begin, device + 10)
        return device + 10

    def timeline(self, rank, first_step=0):
        trace, at = Timeline(rank), 10**9 + self.offset(rank)
        for step in range(self.steps):
            at = self.add_step(trace if step >= first_step else Timeline(rank), step, at)
        return trace

    def write(self, folder, ranks=None):
        folder.mkdir(parents=True, exist_ok=True)
        for rank in range(self.ranks) if ranks is None else ranks:
            self.timeline(rank).write(folder / f"worker{rank}.json")
        return folder

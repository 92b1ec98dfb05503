"""Simulates a job with data, tensor and pipeline groups, and writes its traces. Times are microseconds.

Each rank has one stream. Its program is a list of kernels, and a kernel that communicates ends when all of
its ranks have reached it and the data has moved."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from timeline import Timeline

LAYER_US, LOADING_US, ELEMENTS = 1000, 200, 10**6
ALL_REDUCE, SEND_RECV = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(Args)", "ncclDevKernel_SendRecv(Args)"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
BACKWARD = "autograd::engine::evaluate_function: MmBackward0"
SPELLINGS = ["on the kernel", "on the operator", "by sequence number", "one name for each kind of group"]


@dataclass
class Work:
    kind: str  # "forward", "backward", "all_reduce" or "messages"
    length: float = 0
    group: tuple = ()
    messages: list = field(default_factory=list)  # (sender, receiver)
    keys: list = field(default_factory=list)  # the same on all ranks that take part
    start: float = 0
    end: float = 0


@dataclass
class ParallelJob:
    replicas: int
    stages: int
    shards: int
    seed: int = 0
    microbatches: int = 3
    steps: int = 5
    interleaved: bool = False  # one forward, one backward, with batched sends and receives
    spelling: str | None = "on the kernel"  # None states neither groups nor peers
    stage_weights: tuple = ()
    slow: tuple = ()  # these ranks are the stragglers
    slow_factor: float = 1
    slow_loading: int = 0
    late_starter: int | None = None
    transfer: int = 60
    noise: float = 0.01
    clips_gradients: bool = True  # All ranks then meet at the end of each step.
    marked: bool = True

    @property
    def size(self):
        return self.replicas * self.stages * self.shards

    def rank(self, replica, stage, shard):
        return (stage * self.replicas + replica) * self.shards + shard

    def place(self, rank):
        return rank // self.shards % self.replicas, rank // self.shards // self.replicas, rank % self.shards

    def compute(self, rank, kind, rng):
        replica, stage, _ = self.place(rank)
        length = (
            LAYER_US * (2 if kind == "backward" else 1) * (self.stage_weights or [1] * self.stages)[stage]
        )
        length *= (self.slow_factor if rank in self.slow else 1) * rng.uniform(1, 1 + self.noise)
        shards = tuple(self.rank(replica, stage, shard) for shard in range(self.shards))
        return [Work(kind, length)] + [Work("all_reduce", group=("tensor", shards))] * (self.shards > 1)

    def schedule(self, rank):
        """Returns "forward", "backward", and lists of the messages that are sent or received together."""
        replica, stage, shard = self.place(rank)
        before = [self.rank(replica, stage - 1, shard)] * (stage > 0)
        after = [self.rank(replica, stage + 1, shard)] * (stage + 1 < self.stages)
        get_input, put_output = [(peer, rank) for peer in before], [(rank, peer) for peer in after]
        get_gradient, put_gradient = [(peer, rank) for peer in after], [(rank, peer) for peer in before]
        ahead = min(self.stages - stage - 1, self.microbatches) if self.interleaved else self.microbatches
        steady = self.microbatches - ahead
        plan = [get_input, "forward", put_output] * ahead + [get_input] * (steady > 0)
        for left in reversed(range(steady)):
            plan += ["forward", put_output + get_gradient, "backward", put_gradient + get_input * (left > 0)]
        return plan + [get_gradient, "backward", put_gradient] * ahead

    def program(self, rank, rng):
        works = []
        for item in self.schedule(rank):
            if isinstance(item, str):
                works += self.compute(rank, item, rng)
            elif item:
                works.append(Work("messages", messages=item))
        _, stage, shard = self.place(rank)
        replicas = tuple(self.rank(replica, stage, shard) for replica in range(self.replicas))
        groups = [("data", replicas)] + [("world", tuple(range(self.size)))] * self.clips_gradients
        return works + [Work("all_reduce", group=group) for group in groups if len(group[1]) > 1]

    def run_step(self, programs, ready):
        """Gives every kernel its times. `ready` is when each rank's stream can begin."""
        arrivals, next_work = defaultdict(dict), [0] * self.size
        while any(next_work[rank] < len(programs[rank]) for rank in range(self.size)):
            before = (sum(next_work), sum(map(len, arrivals.values())))
            for rank, program in enumerate(programs):
                for work in program[next_work[rank] :]:
                    for key in work.keys:
                        arrivals[key][rank] = ready[rank]
                    if any(len(arrivals[key]) < len(key[1]) for key in work.keys):
                        break
                    met = [max(arrivals[key].values()) + self.transfer for key in work.keys]
                    work.start, work.end = ready[rank], max(met, default=ready[rank] + work.length)
                    ready[rank] = work.end + 1
                    next_work[rank] += 1
            assert before != (sum(next_work), sum(map(len, arrivals.values()))), "the job hangs"

    def facts(self, rank, key):
        kind, members, count = key
        facts = {"In msg nelems": ELEMENTS, "dtype": "Float"}
        if kind == "message":
            sends = members[0] == rank
            facts |= {"Collective name": "send" if sends else "recv", "Process Group Name": "0"}
            return facts | {"Group size": self.size, "Dst Rank" if sends else "Src Rank": members[sends]}
        facts |= {"Collective name": "allreduce", "Group size": len(members)}
        if self.spelling == "by sequence number":
            return facts | {"Seq": count, "Comms Id": random.Random(repr(key)).getrandbits(64)}
        if self.spelling == "one name for each kind of group":
            return facts | {"Process Group Name": kind, "Process Group Ranks": str(list(members))}
        return facts | {"Process Group Name": f"{kind} {members[0]}"}

    def launch(self, trace, work, host, clock):
        """Adds the events of one kernel, whose launch takes less than 3 microseconds of the host."""
        times = (clock(work.start), clock(work.end))
        if not work.keys:
            if work.kind == "backward":
                trace.operator(BACKWARD, host, host + 2.5)
            trace.operator("aten::mm", host + 0.5, host + 2)
            trace.kernel("gemm", host + 0.75, *times)
            return
        facts = [self.facts(trace.rank, key) for key in work.keys] if self.spelling else []
        batched = work.kind == "messages" and (self.interleaved or not facts)
        for index, each in enumerate(facts):
            if batched:
                trace.operator("record_param_comms", host + index / 8, host + (index + 1) / 8, **each)
            elif self.spelling != "on the kernel":
                trace.operator("record_param_comms", host, host + 2.5, **each)
        if batched or work.kind == "all_reduce":
            trace.range("nccl:coalesced" if batched else "nccl:all_reduce", host + 0.5, host + 2)
        on_kernel = facts[0] if self.spelling == "on the kernel" and not batched else {}
        trace.kernel(ALL_REDUCE if work.kind == "all_reduce" else SEND_RECV, host + 0.75, *times, **on_kernel)

    def clock(self, rank):
        """Clocks are seconds apart, and drift by up to 20 parts in a million."""
        rng = random.Random(f"{self.seed} {rank}")
        offset, rate = rng.randint(10**9, 10**9 + 10**7), 1 + rng.uniform(-1e-5, 1e-5)
        return lambda time: round(offset + time * rate, 3)

    def write(self, folder):
        rng, traces = random.Random(self.seed), [Timeline(rank) for rank in range(self.size)]
        begins = [2_000_000 * (rank == self.late_starter) for rank in range(self.size)]
        counts = [Counter() for _ in traces]
        for step in range(self.steps):
            programs = [self.program(rank, rng) for rank in range(self.size)]
            for count, program in zip(counts, programs, strict=True):
                for work in program:
                    series = [work.group] if work.group else [("message", pair) for pair in work.messages]
                    count.update(series)
                    work.keys = [(*each, count[each]) for each in series]
            loaded = [
                begin + LOADING_US + self.slow_loading * (r in self.slow) for r, begin in enumerate(begins)
            ]
            ends = [time + 3 * len(programs[rank]) + 5 for rank, time in enumerate(loaded)]
            self.run_step(programs, ends)
            for rank, trace in enumerate(traces):
                clock = self.clock(rank)
                trace.range(LOADER, clock(begins[rank] + 1), clock(loaded[rank]))
                for index, work in enumerate(programs[rank]):
                    self.launch(trace, work, clock(loaded[rank] + 1 + 3 * index), clock)
                trace.call(
                    "cudaDeviceSynchronize",
                    clock(loaded[rank] + 3 * len(programs[rank]) + 2),
                    clock(ends[rank]),
                )
                if self.marked:
                    trace.step(step, clock(begins[rank]), clock(ends[rank] + 5))
            begins = [end + 6 for end in ends]
        folder.mkdir(parents=True, exist_ok=True)
        for trace in traces:
            trace.write(folder / f"worker{trace.rank}.json")
        return folder

"""usage: gloo_job.py FAULT [TIMEOUT_SECONDS]

Four ranks form two tensor groups, two pipelines and two data groups. In the fourth step, one rank goes wrong.
Each rank then writes its Flight Recorder dump to dumps/, and is killed or times out.
"""

import datetime
import os
import signal
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

FAULT = sys.argv[1]
TIMEOUT = datetime.timedelta(seconds=int(sys.argv[2]) if len(sys.argv) > 2 else 600)


def dump():
    Path(f"dumps/trace_{rank}").write_bytes(torch._C._distributed_c10d._dump_fr_trace())


def dump_and_die():
    time.sleep(3)
    dump()
    while len(list(Path("dumps").iterdir())) < 4:
        time.sleep(0.1)
    time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGKILL)


def step(is_faulty):
    values = torch.ones(8)
    if is_faulty and FAULT == "stall":
        time.sleep(8 if len(sys.argv) > 2 else 600)  # stalls
        dump()
        sys.exit(1)
    if is_faulty and FAULT == "raise":
        raise ValueError("bad sample")  # raises
    if is_faulty and FAULT == "return":
        sys.exit(0)
    if is_faulty and FAULT in ("ctrl-c", "late-ctrl-c"):
        threading.Timer(3 if FAULT == "late-ctrl-c" else 0, os.kill, (os.getpid(), signal.SIGINT)).start()
        time.sleep(600)  # interrupted
    if is_faulty and FAULT == "operation":
        dist.barrier(group=tensor_group)  # wrong operation
    if is_faulty and FAULT == "order":
        dist.barrier()  # too early
    dist.all_reduce(values, group=tensor_group)  # tensor group
    if rank < 2:
        dist.recv(values, rank + 2)
    else:
        dist.send(values, rank - 2)
    dist.all_reduce(values, group=data_group)
    model(values).sum().backward()
    optimizer.step()


dist.init_process_group("gloo")
rank = dist.get_rank()
groups = [dist.new_group(ranks, timeout=TIMEOUT) for ranks in ([0, 1], [2, 3], [0, 2], [1, 3])]
tensor_group, data_group = groups[rank // 2], groups[2 + rank % 2]
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
Path("dumps").mkdir(exist_ok=True)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    for number in range(5):
        if number == 3 and FAULT in ("stall", "operation", "order") and len(sys.argv) == 2:
            threading.Thread(target=dump_and_die).start()
        step(is_faulty=number == 3 and rank == 3)
finally:
    dump()

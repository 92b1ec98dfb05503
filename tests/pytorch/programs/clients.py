"""usage: clients.py MODE [DEVICE]

Common ways to train with PyTorch, on CUDA unless another device is given. None of them imports kernspan. Each
runs STEPS steps, and most use the same small model.
"""

import contextlib
import json
import os
import sys
import time

import torch
from torch import nn

STEPS, BATCH, WIDTH, HIDDEN = 6, 8, 256, 512
mode, device = sys.argv[1], (sys.argv[2:] or ["cuda"])[0]


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, WIDTH)

    def forward(self, values):
        return self.down(self.up(values).relu())


def batches(count=STEPS, **options):
    for batch in torch.utils.data.DataLoader(torch.ones(count * BATCH, WIDTH), BATCH, **options):
        yield batch.to(device, non_blocking=bool(options))


def backpropagate(model, optimizer, batch):
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    return loss


def train(model, data=None, after_step=lambda number: None):
    optimizer = torch.optim.Adam(model.parameters())
    for number, batch in enumerate(data or batches()):
        loss = backpropagate(model, optimizer, batch)
        optimizer.step()
        loss.detach().float().item()
        after_step(number)


def eager():
    train(Block().to(device))


def logging():
    def log(_):
        with torch.profiler.record_function("log"):
            time.sleep(0.02)

    train(Block().to(device), after_step=log)


def without_loader():
    """Each step begins by creating a batch, instead of fetching one."""
    train(Block().to(device), (torch.randn(BATCH, WIDTH, device=device) for _ in range(STEPS)))


def autocast():
    model = Block().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    scaler = torch.amp.GradScaler(device)
    for batch in batches():
        optimizer.zero_grad()
        with torch.autocast(device, torch.float16):
            loss = model(batch).float().square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()


def workers():
    train(Block().to(device), batches(num_workers=2, pin_memory=device == "cuda"))


def spawned_workers():
    train(Block().to(device), batches(num_workers=1, multiprocessing_context="spawn"))


def closure():
    model = Block().to(device)
    optimizer = torch.optim.Adam(model.parameters())
    for batch in batches():
        optimizer.step(lambda batch=batch: backpropagate(model, optimizer, batch)).item()


def lbfgs():
    """Each step calls its closure twice."""
    model = Block().to(device)
    optimizer = torch.optim.LBFGS(
        model.parameters(), max_iter=2, max_eval=3, tolerance_grad=-1, tolerance_change=-1
    )
    for batch in batches():
        optimizer.step(lambda batch=batch: backpropagate(model, optimizer, batch))


def distillation():
    """The teacher is called like a model under evaluation, but inside the step."""
    student, teacher = Block().to(device), Block().to(device).eval()
    optimizer = torch.optim.Adam(student.parameters())
    for batch in batches():
        with torch.no_grad():
            target = teacher(batch)
        (student(batch) - target).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def metric():
    """A module with no parameters follows the optimizer, as those of torchmetrics do."""
    model, error = Block().to(device), nn.L1Loss()
    optimizer = torch.optim.Adam(model.parameters())
    for batch in batches():
        backpropagate(model, optimizer, batch)
        optimizer.step()
        error(batch, batch).item()


def pseudo_labels():
    """The model itself is the teacher."""
    model = Block().to(device)

    def labelled():
        for batch in batches():
            with torch.no_grad():
                model.eval()(batch)
            model.train()
            yield batch

    train(model, labelled())


def two_loaders():
    """The teacher's batch comes from one loader, and the student's from another."""
    teacher = Block().to(device).eval()

    def taught(others):
        for batch in batches():
            with torch.no_grad():
                teacher(batch)
            yield next(others)

    train(Block().to(device), taught(batches()))


def two_stages():
    """Both optimizers exist from the start."""
    models = [Block().to(device) for _ in range(2)]
    for model, optimizer in [(model, torch.optim.Adam(model.parameters())) for model in models]:
        for batch in batches(STEPS // 2):
            backpropagate(model, optimizer, batch)
            optimizer.step()


def overflow():
    """The scaler skips the optimizer in two steps. This needs the CPU, which computes real gradients."""
    model, scaler = Block().to(device), torch.amp.GradScaler(device)
    optimizer = torch.optim.Adam(model.parameters())
    for number, batch in enumerate(batches()):
        optimizer.zero_grad()
        scaler.scale(model(batch).mean() * (float("inf") if number in (0, 3) else 1)).backward()
        scaler.step(optimizer)
        scaler.update()
    assert optimizer.state[model.up.weight]["step"] == STEPS - 2


def evaluation_of_a_copy():
    """A second model is evaluated after step 2, without a loader that would mark the end."""
    average, batch = Block().to(device).eval(), torch.ones(BATCH, WIDTH, device=device)

    def evaluate(number):
        with torch.no_grad():
            for _ in range(10 if number == 2 else 0):
                average(batch).sum().item()

    train(Block().to(device), [batch] * STEPS, evaluate)


def inference():
    model = Block().to(device).eval()
    with torch.inference_mode():
        for batch in batches():
            model(batch).argmax(1).cpu()


def evaluation():
    """Evaluates ten batches after step 2, and two after the last."""
    model = Block().to(device)

    def evaluate(number):
        if number in (2, STEPS - 1):
            with torch.no_grad():
                for batch in batches(10 if number == 2 else 2):
                    model.eval()(batch).sum().item()
                    time.sleep(0.02)
            model.train()

    def loaded(batch):
        torch.ones(1, device=device).item()
        return batch[0]

    # The fetch reads from the device, as the end of a step does.
    loader = torch.utils.data.DataLoader(torch.ones(STEPS, BATCH, WIDTH), collate_fn=loaded)
    train(model, (batch.to(device) for batch in loader), evaluate)


def graph():
    """Runs two warm-up steps, captures one, and replays it for the remaining steps."""
    model = Block().to(device)
    optimizer = torch.optim.Adam(model.parameters(), capturable=True)
    batch, whole_step = torch.ones(BATCH, WIDTH, device=device), torch.cuda.CUDAGraph()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(2):
            backpropagate(model, optimizer, batch)
            optimizer.step()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(whole_step):
        loss = backpropagate(model, optimizer, batch)
        optimizer.step()
    for _ in range(STEPS - 2):
        whole_step.replay()
        loss.item()


def graphed_module():
    """The forward and the backward pass each have a graph. The optimizer runs outside them."""
    train(torch.cuda.make_graphed_callables(Block().to(device), (torch.ones(BATCH, WIDTH, device=device),)))


def graphed_inference():
    model, batch = Block().to(device).eval(), torch.ones(BATCH, WIDTH, device=device)
    forward = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(batch)
        with torch.cuda.graph(forward):
            result = model(batch)
    for _ in range(STEPS - 1):
        forward.replay()
        result.cpu()


def profiler():
    model = Block().to(device)
    with torch.profiler.profile() as profile:
        train(model)
    events = profile.profiler.kineto_results.events()
    # Ranges also appear on the device's timeline, with the same names as on the host.
    on_host = {each.name() for each in events if each.device_type().name == "CPU"}
    work = [each for each in events if each.device_type().name == "CUDA" and each.name() not in on_host]
    print(json.dumps({"kernels": sum(not each.name().startswith(("Memcpy", "Memset")) for each in work)}))


def cuspy():
    """Subscribes to CUPTI through the binding of torch's second profiler, which uses ctypes.

    The rest of that profiler needs a later CUPTI than the simulated one, and NVIDIA's package cupti-python.
    """
    import ctypes
    from unittest.mock import MagicMock

    sys.modules["cupti"] = sys.modules["cupti.cupti"] = MagicMock()
    from torch.profiler._cuspy.cupti_python import _PyLibCupti

    model = Block().to(device)
    binding = object.__new__(_PyLibCupti)
    binding._lib = ctypes.CDLL("libcupti.so.13")
    assert binding.subscribe()
    train(model)


def nvtx():
    model = Block().to(device)
    with torch.autograd.profiler.emit_nvtx(record_shapes=True):
        train(model)


def compiled():
    train(torch.compile(Block().to(device)))


def compiled_graphs():
    train(torch.compile(Block().to(device), mode="reduce-overhead"))


def data_parallel():
    train(nn.DataParallel(Block().to(device)))


def forked():
    if os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    eager()


def convolutions():
    layers = nn.Unflatten(1, (4, 8, 8)), nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
    train(nn.Sequential(*layers).to(device))


def attention():
    layer = nn.TransformerEncoderLayer(64, 2, 128, batch_first=True)
    model = nn.Sequential(nn.Unflatten(1, (4, 64)), layer).to(device, torch.bfloat16)
    train(model, (batch.bfloat16() for batch in batches()))


@contextlib.contextmanager
def process_group():
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    torch.distributed.init_process_group("nccl")
    yield
    torch.cuda.synchronize()
    torch.distributed.destroy_process_group()


def ddp():
    with process_group():
        train(nn.parallel.DistributedDataParallel(Block().to(device)))


def ddp_alone():
    """One rank, which needs no launcher."""
    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    train(nn.parallel.DistributedDataParallel(Block().to(device)))
    torch.distributed.destroy_process_group()


def fsdp():
    from torch.distributed._composable.fsdp import fully_shard

    with process_group():
        model = Block().to(device)
        for part in (model.up, model.down, model):
            fully_shard(part)
        train(model)


if __name__ == "__main__":
    globals()[mode]()
    if device == "cuda":
        torch.cuda.synchronize()
        print(json.dumps({"peak": torch.cuda.max_memory_allocated()}) + "\n", end="")

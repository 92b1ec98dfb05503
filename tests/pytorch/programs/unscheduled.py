"""Training loops that mark no steps.

`unscheduled.py LOOP` runs one loop, for the recorder. `unscheduled.py` runs each under torch.profiler with no
schedule, and writes LOOP.json and LOOP-stacks.json.

Each iteration calls sin() before its model and cos() after its optimizer, so a test can see where a step
begins and ends. tan() is called outside the loop.
"""

import sys

import torch
from torch import nn
from torch.profiler import profile
from torch.utils.data import DataLoader

ITERATIONS = 6


def network(layers=2):
    return nn.Sequential(*(nn.Linear(4, 4) for _ in range(layers)))


def batches(count=ITERATIONS):
    return DataLoader(torch.ones(2 * count, 4), batch_size=2)


def update(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss


def log(loss):
    loss.detach().cos().item()


def plain():
    model = network()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(ITERATIONS):
        log(update(optimizer, model(torch.ones(2, 4).sin()).sum()))


def loader():
    model = network()
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(2):
        for batch in batches(ITERATIONS // 2):
            log(update(optimizer, model(batch.sin()).sum()))


def accumulation():
    model = network()
    optimizer = torch.optim.SGD(model.parameters())
    for index, batch in enumerate(batches(2 * ITERATIONS)):
        loss = model(batch if index % 2 else batch.sin()).sum()
        loss.item()
        loss.backward()
        if index % 2:
            optimizer.step()
            log(loss)


def two_optimizers():
    model = network()
    first, second = (torch.optim.SGD(layer.parameters()) for layer in model)
    for batch in batches():
        loss = update(first, model(batch.sin()).sum())
        second.step()
        log(loss)


def gan():
    generator, critic = network(3), network(1)
    generating, judging = (torch.optim.Adam(model.parameters()) for model in (generator, critic))
    for batch in batches():
        fake = generator(batch.sin())
        update(judging, critic(fake.detach()).sum()).item()
        log(update(generating, critic(fake).sum()))


def closure():
    model = network()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=2)
    for batch in batches():
        inputs = batch.sin()

        def loss_of_batch(inputs=inputs):
            loss = model(inputs).square().sum()
            loss.backward()
            return loss

        log(optimizer.step(loss_of_batch))


def evaluation():
    model = network()
    optimizer = torch.optim.SGD(model.parameters())
    for batch in batches():
        loss = update(optimizer, model.train()(batch.sin()).sum())
        with torch.no_grad():
            for held_out in batches(2):
                model.eval()(held_out).sum().item()
        log(loss)


LOOPS = {
    loop.__name__: loop for loop in (plain, loader, accumulation, two_optimizers, gan, closure, evaluation)
}


def run(loop):
    torch.manual_seed(0)  # The weights decide how often LBFGS calls its closure.
    torch.ones(1).tan()
    loop()
    torch.ones(1).tan().item()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        run(LOOPS[name])
    for name in [] if sys.argv[1:] else LOOPS:
        for stacks in (False, True):
            with profile(with_stack=stacks) as profiler:
                run(LOOPS[name])
            profiler.export_chrome_trace(f"{name}{'-stacks' * stacks}.json")

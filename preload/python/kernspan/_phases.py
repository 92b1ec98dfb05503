"""Wrappers of the torch functions that reveal steps, phases and ranks.

Most functions here take the original, and return its wrapper. A wrapper records nothing while torch.compile
traces it, and torch.compile never compiles a wrapper as a frame of its own.

Phases come from ranges. For example, the wrapper of `_engine_run_backward` opens a range of kind BACKWARD
around `loss.backward()`. It also tells `steps` (see _steps.py) that a backward pass ran. The DataLoader and
the optimizer have record_function ranges of their own, which the analyzer recognizes by name, so their
wrappers only inform `steps`.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import multiprocessing
import sys
from typing import Any

import torch

from . import _recorder
from ._autograd_graphs import graphs
from ._memory import census
from ._modules import thread
from ._steps import steps


def _backward_begins(outputs: Any, with_graph: bool, with_operators: bool) -> bool:
    """Opens the backward phase and returns True, unless the pass is only traced or is inside another.

    Activation checkpointing runs such inner passes.
    """
    if thread.compiling or torch._C._current_graph_task_id() >= 0:
        return False
    if with_graph:
        graphs.take_backward(outputs)
    steps.backward_begins()
    _recorder.begin_range(id(steps), _recorder.BACKWARD, b"torch.autograd.backward")
    if not with_operators:
        _recorder.backward_begins()
    return True


def _backward_ends(accumulates: bool, with_operators: bool) -> None:
    if not with_operators:
        _recorder.backward_ends()
    _recorder.end(id(steps))
    if accumulates:
        steps.backward_ended()
        census.backward_ended()


def backward(original: Any, with_graph: bool, with_operators: bool) -> Any:
    @functools.wraps(original)
    def run(outputs: Any, *arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling() or not _backward_begins(outputs, with_graph, with_operators):
            return original(outputs, *arguments, **keywords)
        try:
            return original(outputs, *arguments, **keywords)
        finally:
            _backward_ends(keywords.get("accumulate_grad", True), with_operators)

    return run


def fetch(original: Any) -> Any:
    @functools.wraps(original)
    def run(self: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(self)
        steps.fetch_begins(id(self))
        thread.in_loader += 1
        try:
            return original(self)
        except StopIteration:
            steps.fetch_found_nothing()
            raise
        finally:
            thread.in_loader -= 1

    return run


def worker_loop(original: Any) -> Any:
    """Turns off steps and tensors in a DataLoader's worker.

    A worker may call modules, such as torchvision's transforms, but those calls are not steps. Its tensors
    are not part of the training process's memory.
    """

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        steps.enabled = False
        _recorder.watch_tensors(False)
        if parent := multiprocessing.parent_process():
            _recorder.work_for(parent.pid)
        if not _recorder.is_light():
            _recorder.window()  # This starts the worker's trace, so that its first batch is sampled too.
        thread.in_loader += 1
        return original(*arguments, **keywords)

    return run


def optimizer_init(original: Any) -> Any:
    @functools.wraps(original)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if not torch.compiler.is_compiling():
            steps.optimizer_made()
            census.optimizer_made(self)
        return original(self, *arguments, **keywords)

    return run


def _optimizer_stepped(optimizer: Any) -> None:
    """Ends the step, unless this call is nested in another optimizer's step or in that of a subclass."""
    stepping = sys._getframe(2)
    frame = stepping.f_back
    while frame is not None:
        if frame.f_code is stepping.f_code:
            return
        frame = frame.f_back
    graphs.step_ended()
    census.optimizer_stepped(optimizer)
    steps.optimizer_stepped(id(optimizer))


def after_optimizer_step(optimizer: Any, arguments: Any, keywords: Any) -> None:
    if not torch.compiler.is_compiling():
        _optimizer_stepped(optimizer)


def scaled_step(original: Any) -> Any:
    """Ends the step even if a GradScaler skips the optimizer because the gradients overflowed."""

    @functools.wraps(original)
    def run(self: Any, optimizer: Any, *arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(self, optimizer, *arguments, **keywords)
        before = steps.optimizer_steps
        result = original(self, optimizer, *arguments, **keywords)
        if steps.optimizer_steps == before:
            steps.optimizer_stepped(id(optimizer))
        return result

    return run


def default_group_update(original: Any) -> Any:
    """Gets the rank from the default process group. Processes that a program spawns have no RANK variable."""

    @functools.wraps(original)
    def run(group: Any) -> Any:
        result = original(group)
        if group is not None:
            _recorder.set_rank(group.rank(), group.size())
        return result

    return run


def group_creation(original: Any) -> Any:
    """Records the members of each process group that uses Gloo."""

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        with contextlib.suppress(Exception):  # A rank outside the group gets no ProcessGroup.
            given = inspect.signature(original).bind(*arguments, **keywords).arguments
            group, members = result[0], list(given["global_ranks_in_group"])
            if "gloo" in torch.distributed.get_backend_config(group):
                texts = group.group_name, str(members) if members else ""
                _recorder.define_gloo_group(group.size(), *map(_recorder.encode, texts))
        return result

    return run


def hand_over_cupti_first(original: Any) -> Any:
    """Hands CUPTI over to a profiler that calls it through ctypes, which bypasses the recorder's wrappers."""

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        _recorder.hand_over_cupti()
        return original(*arguments, **keywords)

    return run


def _begin_named(scope: Any) -> None:
    _recorder.begin_range(id(scope), _recorder.RANGE, _recorder.encode(scope.name))


def record_function_enter(original: Any) -> Any:
    """Records the record_function ranges of torch and of the user, when the adapter is not loaded."""

    @functools.wraps(original)
    def run(self: Any) -> Any:
        if not torch.compiler.is_compiling():
            _begin_named(self)
        return original(self)

    return run


def record_function_exit(original: Any) -> Any:
    @functools.wraps(original)
    def run(self: Any, *exception: Any) -> Any:
        if not torch.compiler.is_compiling():
            _recorder.end(id(self))
        return original(self, *exception)

    return run

"""Finds steps in programs that use CUDA graphs.

A capture runs nothing on the device, so it is not a step. A replay runs no Python, so the shim sees no module
call, backward pass or optimizer in it. The shim therefore notes those events during the capture, and repeats
them to `steps` at each replay.

For example, a program captures `model(x)`, `loss.backward()` and `optimizer.step()` in one graph, and replays
it 100 times. Each replay reports one model call, one backward pass and one optimizer step, which gives 100
training steps.
"""

from __future__ import annotations

import functools
import weakref
from typing import Any

import torch

from . import _recorder
from ._modules import thread
from ._steps import CapturedEvents, steps

CAPTURE_NAME = b"CUDAGraph capture"  # KSPAN_CAPTURE_NAME


_captured_events: weakref.WeakKeyDictionary[Any, CapturedEvents] = weakref.WeakKeyDictionary()


def _is_nested() -> bool:
    """A graph that is used inside a module call, a fetch or a backward pass is not a step of its own."""
    return bool(
        thread.caller or thread.in_light_call or thread.in_loader or torch._C._current_graph_task_id() >= 0
    )


def capture_begin(original: Any) -> Any:
    @functools.wraps(original)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        result = original(self, *arguments, **keywords)
        _recorder.begin_range(id(self), _recorder.RANGE, CAPTURE_NAME)
        _captured_events[self] = steps.capture_begins(_is_nested())
        return result

    return run


def capture_end(original: Any) -> Any:
    @functools.wraps(original)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return original(self, *arguments, **keywords)
        finally:
            steps.capture = None
            _recorder.end(id(self))

    return run


def _finish(captured: CapturedEvents) -> None:
    if captured.backward:
        steps.backward_begins()
        steps.backward_ended()
    for optimizer in captured.optimizers:
        steps.optimizer_stepped(optimizer)


def replay(original: Any, as_operator: bool) -> Any:
    @functools.wraps(original)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        captured = None if _is_nested() else _captured_events.get(self)
        call = steps.call_begins(*captured.call) if captured else None
        if as_operator:
            _recorder.begin_range(id(self), _recorder.OPERATOR, b"CUDAGraph.replay")
        try:
            return original(self, *arguments, **keywords)
        finally:
            if as_operator:
                _recorder.end(id(self))
            if call:
                call.end()
            if captured:
                _finish(captured)

    return run

"""CUDA graphs. A capture runs nothing, so it is no step. Each replay is what its capture would have been."""

from __future__ import annotations

import functools
import weakref
from typing import Any

import torch

from . import _recorder
from ._modules import thread
from ._steps import Script, steps

CAPTURE_NAME = b"CUDAGraph capture"  # KSPAN_CAPTURE_NAME


_scripts: weakref.WeakKeyDictionary[Any, Script] = weakref.WeakKeyDictionary()


def _is_nested() -> bool:
    """A graph that is used inside a module's call or a backward pass is only a part of that."""
    return bool(thread.caller or thread.inside or thread.aside or torch._C._current_graph_task_id() >= 0)


def capture_begin(original: Any) -> Any:
    @functools.wraps(original)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        result = original(self, *arguments, **keywords)
        _recorder.begin_range(id(self), _recorder.RANGE, CAPTURE_NAME)
        _scripts[self] = steps.capture_begins(_is_nested())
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


def _finish(script: Script) -> None:
    if script.backward:
        steps.backward_begins()
        steps.backward_ended()
    for optimizer in script.optimizers:
        steps.optimizer_stepped(optimizer)


def replay(original: Any, as_operator: bool) -> Any:
    @functools.wraps(original)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        script = None if _is_nested() else _scripts.get(self)
        call = steps.call_begins(*script.call) if script else None
        if as_operator:
            _recorder.begin_range(id(self), _recorder.OPERATOR, b"CUDAGraph.replay")
        try:
            return original(self, *arguments, **keywords)
        finally:
            if as_operator:
                _recorder.end(id(self))
            if call:
                call.end()
            if script:
                _finish(script)

    return run

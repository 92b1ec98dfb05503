"""The annotations that a program can make: named scopes, and the boundaries between steps."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any

from . import _recorder
from ._steps import steps


def is_recorded() -> bool:
    """Returns False without the recorder, and while torch.compile traces, to avoid a graph break."""
    torch = sys.modules.get("torch")
    return _recorder.present and not (torch is not None and torch.compiler.is_compiling())


def as_range(original: Any, name: bytes, is_wanted: Callable[[], bool] = is_recorded) -> Any:
    """Wraps a function, so that each of its calls is a range."""

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        if not is_wanted():
            return original(*arguments, **keywords)
        _recorder.begin_range(id(run), _recorder.RANGE, name)
        try:
            return original(*arguments, **keywords)
        finally:
            _recorder.end(id(run))

    return run


class scope(ContextDecorator):
    """A named range, as `with kernspan.scope("name"):` or as a decorator. Scopes nest."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> scope:
        if is_recorded():
            steps.scope_begins()
            _recorder.begin_range(id(self), _recorder.RANGE, _recorder.encode(str(self.name)))
        return self

    def __exit__(self, *exception: object) -> None:
        if is_recorded():
            _recorder.end(id(self))


def step() -> None:
    """Marks the boundary between two steps. This replaces the steps that kernspan detects automatically.

    Call it once per iteration, either at the start or at the end.
    """
    if is_recorded():
        steps.mark()


if _recorder.present:
    atexit.register(steps.program_ends)
    os.register_at_fork(after_in_child=steps.__init__)  # type: ignore[misc]

"""The annotations that a program can make: named scopes, and the boundaries between steps."""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import ContextDecorator

from . import _recorder
from ._steps import steps


def is_recorded() -> bool:
    """Returns False without the recorder, and while torch.compile traces, to avoid a graph break."""
    torch = sys.modules.get("torch")
    return _recorder.present and not (torch is not None and torch.compiler.is_compiling())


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

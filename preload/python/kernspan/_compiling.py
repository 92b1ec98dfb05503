"""Marks the time in which torch.compile or torch.export is at work.

They run the model on stand-ins for tensors, and benchmark kernels on real ones. None of that is the model's
own arithmetic, nor a call of its modules, nor its backward pass. So it is all one operator.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from . import _recorder
from ._modules import thread


def compiler_context(original: Any, kind: int, tell_adapter: Callable[[int], object]) -> Any:
    """Every way into the compiler enters one of the contexts that this stands in for."""

    @functools.wraps(original)
    @contextlib.contextmanager
    def run(context: Any, *arguments: Any, **keywords: Any) -> Iterator[Any]:
        outermost = context is not None and not thread.compiling
        if outermost:
            _recorder.begin_range(id(run), kind, b"torch.compile")
            thread.compiling = True
            tell_adapter(1)
        try:
            with original(context, *arguments, **keywords) as entered:
                yield entered
        finally:
            if outermost:
                tell_adapter(0)
                thread.compiling = False
                _recorder.end(id(run))

    return run

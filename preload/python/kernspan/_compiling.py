"""Records the time that torch.compile or torch.export spends compiling.

They run the model on fake tensors, and benchmark kernels on real ones. None of that should count as the
model's FLOPs, module calls or backward pass. So the whole compilation is recorded as one operator.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from . import _recorder
from ._modules import thread


def compiler_context(original: Any, kind: int, tell_adapter: Callable[[int], object]) -> Any:
    """Wraps a context manager of torch._guards. Every entry into the compiler goes through one of those."""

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

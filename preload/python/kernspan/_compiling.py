"""Records the time that torch.compile or torch.export spends compiling.

They run the model on fake tensors, and benchmark kernels on real ones. None of that should count as the
model's FLOPs, module calls or backward pass. So the whole compilation is recorded as one operator.
"""

from __future__ import annotations

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _recorder
from ._modules import thread


def _guard_failures() -> dict[Any, list[Any]]:
    """Returns the compiler's list, for each function, of the guards that have failed."""
    return dict(getattr(sys.modules.get("torch._dynamo.utils"), "guard_failures", {}))


def _mark_failed_guard(counts_before: dict[Any, int]) -> None:
    """Marks why a function was compiled again. Each of its earlier versions gives a reason, the latest first.

    A reason reads like "0/1: self.scale == 1  # x = x * self.scale  # net.py:9 in forward". The mark keeps
    the condition and the place.
    """
    for code, reasons in _guard_failures().items():
        for reason in reasons[counts_before.get(code, 0) :][:1]:
            condition, *remarks = re.sub(r"^\S+/\S+: ", "", str(reason)).partition("\n")[0].split("  # ")
            place = re.search(r"[^\s/]+:\d+(?= in )", " ".join(remarks))
            text = f"Failed guard: {condition.strip()}" + (f" ({place[0]})" if place else "")
            _recorder.begin_range(id(code), _recorder.PYTHON, _recorder.encode(text))
            _recorder.end(id(code))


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
            counts = {code: len(reasons) for code, reasons in _guard_failures().items()}
        try:
            with original(context, *arguments, **keywords) as entered:
                yield entered
        finally:
            if outermost:
                tell_adapter(0)
                thread.compiling = False
                _mark_failed_guard(counts)
                _recorder.end(id(run))

    return run

"""Records the end of the Python program, and the exception that it died of."""

from __future__ import annotations

import sys
import traceback

from . import _recorder

# KspanUncaught
NO_EXCEPTION, OTHER_EXCEPTION, MEMORY_EXCEPTION, KEYBOARD_INTERRUPT = range(4)
MAX_TRACEBACK_BYTES = 1900


def _kind_of(error: BaseException | None) -> int:
    """A framework may raise an error of its own from the one about memory."""
    if isinstance(error, KeyboardInterrupt):
        return KEYBOARD_INTERRUPT
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        text = error.args[0] if isinstance(error, RuntimeError) and error.args else None
        if isinstance(text, str) and any(
            each in text for each in ("out of memory", "allocate memory", "ALLOC_FAILED")
        ):
            return MEMORY_EXCEPTION
        error = error.__cause__ or error.__context__
    return OTHER_EXCEPTION


def _texts_of(error: BaseException) -> bytes:
    """If the traceback is too long, it keeps the frames that are the most likely to be the user's."""
    lines = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(error.__traceback__)]
    lines = [line for line in lines if "-packages/" not in line] or lines
    texts = b""
    for text in type(error).__name__, *reversed(lines):
        longer = texts + _recorder.encode(text) + b"\0"
        texts = longer if len(longer) <= MAX_TRACEBACK_BYTES else texts
    return texts


def program_ends() -> None:
    error = getattr(sys, "last_value", None)
    if isinstance(error, BaseException):
        texts = _texts_of(error)
        _recorder.python_exits(_kind_of(error), texts, len(texts))
    else:
        _recorder.python_exits(NO_EXCEPTION, b"", 0)

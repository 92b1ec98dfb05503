"""The analyzer's formulas for operators, and the user's own for operators and modules."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Work(NamedTuple):
    """Multiply-accumulates, and all floating-point operations: two for each MAC, and the rest."""

    macs: int
    flops: int


Formula = Callable[..., Any]
Formulas = Mapping[Any, Formula]

registered: dict[Any, Formula] = {}
on_operator_formula: list[Callable[[], None]] = []


def register_formula(what: type | str, formula: Formula) -> None:
    """Counts a class of modules, or an operator such as "aten::sort", by a formula of your own.

    A module's formula is called as `formula(module, inputs, output)`, and an operator's as `formula(shapes)`
    with the shape of each input. It returns a number of MACs, or `Work(macs, flops)`. It replaces the count
    of all that runs inside, in `profile` and under `kernspan record` alike.
    """
    check_formula(what, formula)
    registered[what] = formula
    if isinstance(what, str):
        for listener in on_operator_formula:
            listener()


def check_formula(what: object, formula: object) -> None:
    if not isinstance(what, (type, str)):
        raise TypeError(f"a formula is for a class of modules or an operator's name, not for {what!r}")
    if not callable(formula):
        raise TypeError(f"the formula for {what!r} is not a function")


def module_formula(formulas: Formulas, module: object) -> Formula | None:
    """That of the module's class, or of the nearest class that it inherits from."""
    for kind in type(module).__mro__:
        if kind in formulas:
            return formulas[kind]
    return None


def as_work(result: Any) -> Work:
    if result is None:
        raise TypeError("a formula must return a number of MACs, or Work(macs, flops)")
    macs, flops = result if isinstance(result, tuple) else (result, 2 * result)
    if macs < 0 or flops < 0:
        raise ValueError(f"a formula returned a negative count: {result!r}")
    return Work(int(macs), int(flops))


@functools.cache
def _library() -> ctypes.PyDLL:
    return ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "libformulas.so"))


def operator_work(name: str, shapes: str, values: str) -> Work | None:
    """The texts are spelled as in a trace."""
    work = (ctypes.c_int64 * 2)()
    known = _library().formula_work(name.encode(), shapes.encode(), values.encode(), work) & 0xFF
    return Work(*work) if known else None

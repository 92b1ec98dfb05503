"""FLOP formulas: the analyzer's built-in ones for operators, and the user's for operators and modules."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Work(NamedTuple):
    """A count of work. `macs` is multiply-accumulates; `flops` is two per MAC plus all other operations."""

    macs: int
    flops: int


Formula = Callable[..., Any]
Formulas = Mapping[Any, Formula]

registered: dict[Any, Formula] = {}
on_operator_formula: list[Callable[[], None]] = []


def register_formula(what: type | str, formula: Formula) -> None:
    """Registers your own formula for a module class, or for an operator such as "aten::sort".

    A module's formula is called as `formula(module, inputs, output)`. An operator's is called as
    `formula(shapes)`, with the shape of each input. It returns a number of MACs, or `Work(macs, flops)`. The
    result replaces the counts of everything that runs inside, both in `profile` and under `kernspan record`.
    """
    check_formula(what, formula)
    registered[what] = formula
    if isinstance(what, str):
        for listener in on_operator_formula:
            listener()


def check_formula(what: object, formula: object) -> None:
    if not isinstance(what, (type, str)):
        raise TypeError(f"a formula must be for a module class or an operator's name, not for {what!r}")
    if not callable(formula):
        raise TypeError(f"the formula for {what!r} is not a function")


def module_formula(formulas: Formulas, module: object) -> Formula | None:
    """Returns the formula for the module's class, or for its nearest base class that has one."""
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
    """Applies the built-in formula, or returns None if there is none. See KspanSignature for the strings."""
    work = (ctypes.c_int64 * 2)()
    known = _library().formula_work(name.encode(), shapes.encode(), values.encode(), work) & 0xFF
    return Work(*work) if known else None

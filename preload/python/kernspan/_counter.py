"""Counts the operators of one forward pass, and adds each to the totals of the modules that are running."""

from __future__ import annotations

import json
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import _formulas
from ._formulas import Work
from ._module_names import count_parameters, named_tree
from ._profile import ModuleProfile


def _shape(value: Any) -> list[Any]:
    if isinstance(value, torch.Tensor):
        return [] if value.is_nested else list(value.shape)
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], torch.Tensor):
        return [_shape(item) for item in value]
    return []


def _is_sparse(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and "sparse" in str(value.layout)


def _value(value: Any) -> str:
    if isinstance(value, (list, tuple)) and all(isinstance(item, int) for item in value):
        return str(list(value))
    return str(value) if isinstance(value, int) else ""


def _all_inputs(operator: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    left_out = operator._schema.arguments[len(arguments) :]
    return [*arguments, *(keywords.get(each.name, each.default_value) for each in left_out)]


def _is_builtin_module(module: Any) -> bool:
    return bool(type(module).forward.__module__.startswith("torch."))


@dataclass(eq=False)
class _Totals:
    name: str
    module: Any
    parent: _Totals | None
    calls: int = 0
    macs: int = 0
    flops: int = 0
    uncounted: bool = False


def _charged(callee: _Totals, running: set[_Totals]) -> set[_Totals]:
    """Returns the modules whose totals include the work of a call of `callee`.

    These are the running modules, the callee, and those of its ancestors that were never called, such as a
    ModuleList. A module with two parents is named under the first, but calls from the second do not count for
    the first.
    """
    charged = running | {callee}
    holder = callee.parent
    while holder is not None and holder not in running and not holder.calls:
        charged.add(holder)
        holder = holder.parent
    return charged


class Counter(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, model: Any, formulas: _formulas.Formulas) -> None:
        super().__init__()
        self.uncounted: dict[str, None] = {}
        self._formulas = formulas
        self._thread = threading.get_ident()
        self._under_formula = 0
        self._totals: dict[int, _Totals] = {}
        for name, module, parent in named_tree(model):
            above = self._totals.get(id(parent))
            self._totals[id(module)] = _Totals(name or type(model).__name__, module, above)
        self._charged = [{self._totals[id(model)]}]  # one set for each module call in progress
        self._just_entered = False

    def attach(self, undo: ExitStack) -> None:
        hooks = torch.nn.modules.module
        undo.enter_context(hooks.register_module_forward_pre_hook(self._enter))
        undo.enter_context(hooks.register_module_forward_hook(self._leave))
        undo.enter_context(self)

    def _enter(self, module: Any, inputs: Any) -> None:
        if threading.get_ident() != self._thread:
            return
        self._under_formula += _formulas.module_formula(self._formulas, module) is not None
        self._just_entered = True
        if totals := self._totals.get(id(module)):
            totals.calls += 1
            self._charged.append(_charged(totals, self._charged[-1]))

    def _leave(self, module: Any, inputs: Any, output: Any) -> None:
        if threading.get_ident() != self._thread:
            return
        if formula := _formulas.module_formula(self._formulas, module):
            work = _formulas.as_work(formula(module, inputs, output))
            self._under_formula -= 1
            if not self._under_formula:
                self._charge(work)
        elif self._just_entered and not self._under_formula and not _is_builtin_module(module):
            self.uncounted[type(module).__name__] = None  # it ran no operator, so its work is unknown
            self._charge(None)
        self._just_entered = False
        if id(module) in self._totals:
            self._charged.pop()

    def _charge(self, work: Work | None) -> None:
        for totals in self._charged[-1]:
            totals.uncounted |= work is None
            totals.macs += work.macs if work else 0
            totals.flops += work.flops if work else 0

    def _count(self, operator: Any, inputs: list[Any]) -> None:
        name = operator._schema.name
        shapes = [_shape(value) for value in inputs]
        if name in self._formulas:
            work: Work | None = _formulas.as_work(self._formulas[name](shapes))
        else:
            work = _formulas.operator_work(name, str(shapes), json.dumps([_value(value) for value in inputs]))
            if work and work.flops and any(map(_is_sparse, inputs)):
                work = None  # the shapes do not tell how many elements there are
        if work is None:
            self.uncounted[name] = None
        self._charge(work)

    def __torch_dispatch__(
        self,
        operator: Any,
        types: Any,
        arguments: tuple[Any, ...] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        keywords = keywords or {}
        self._just_entered = False
        if not self._under_formula:
            self._count(operator, _all_inputs(operator, arguments, keywords))
        return operator(*arguments, **keywords)

    def rows(self) -> list[ModuleProfile]:
        """Returns one row per module. The root is first."""
        rows = []
        for totals in self._totals.values():
            counts = (None, None) if totals.uncounted and not totals.flops else (totals.macs, totals.flops)
            parameters = count_parameters(totals.module)
            rows.append(
                ModuleProfile(totals.name, type(totals.module).__name__, totals.calls, parameters, *counts)
            )
        return rows

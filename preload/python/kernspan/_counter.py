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
from ._profile import ModuleProfile
from ._trees import count_parameters, named_tree


def _shape(value: Any) -> list[Any]:
    if isinstance(value, torch.Tensor):
        return [] if value.is_nested else list(value.shape)
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], torch.Tensor):
        return [_shape(item) for item in value]
    return []


def _value(value: Any) -> str:
    if isinstance(value, (list, tuple)) and all(isinstance(item, int) for item in value):
        return str(list(value))
    return str(value) if isinstance(value, int) else ""


def _all_inputs(operator: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    left_out = operator._schema.arguments[len(arguments) :]
    return [*arguments, *(keywords.get(each.name, each.default_value) for each in left_out)]


def _is_torchs_own(module: Any) -> bool:
    return bool(type(module).forward.__module__.startswith("torch."))


@dataclass(eq=False)
class _Tally:
    name: str
    module: Any
    parent: _Tally | None
    calls: int = 0
    macs: int = 0
    flops: int = 0
    uncounted: bool = False


def _payers(callee: _Tally, open_already: set[_Tally]) -> set[_Tally]:
    """Returns the modules whose totals include the work of a call of `callee`.

    These are the running modules, the callee, and those of its ancestors that were never called, such as a
    ModuleList. A module with two parents is named under the first, but calls from the second do not count for
    the first.
    """
    payers = open_already | {callee}
    holder = callee.parent
    while holder is not None and holder not in open_already and not holder.calls:
        payers.add(holder)
        holder = holder.parent
    return payers


class Counter(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, model: Any, formulas: _formulas.Formulas) -> None:
        super().__init__()
        self.uncounted: dict[str, None] = {}
        self._formulas = formulas
        self._thread = threading.get_ident()
        self._under_formula = 0
        self._tallies: dict[int, _Tally] = {}
        for name, module, parent in named_tree(model):
            above = self._tallies.get(id(parent))
            self._tallies[id(module)] = _Tally(name or type(model).__name__, module, above)
        self._payers = [{self._tallies[id(model)]}]  # one set for each module call in progress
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
        if tally := self._tallies.get(id(module)):
            tally.calls += 1
            self._payers.append(_payers(tally, self._payers[-1]))

    def _leave(self, module: Any, inputs: Any, output: Any) -> None:
        if threading.get_ident() != self._thread:
            return
        if formula := _formulas.module_formula(self._formulas, module):
            work = _formulas.as_work(formula(module, inputs, output))
            self._under_formula -= 1
            if not self._under_formula:
                self._charge(work)
        elif self._just_entered and not self._under_formula and not _is_torchs_own(module):
            self.uncounted[type(module).__name__] = None  # it ran no operator, so its work is unknown
            self._charge(None)
        self._just_entered = False
        if id(module) in self._tallies:
            self._payers.pop()

    def _charge(self, work: Work | None) -> None:
        for tally in self._payers[-1]:
            tally.uncounted |= work is None
            tally.macs += work.macs if work else 0
            tally.flops += work.flops if work else 0

    def _count(self, operator: Any, inputs: list[Any]) -> None:
        name = operator._schema.name
        shapes = [_shape(value) for value in inputs]
        if name in self._formulas:
            work: Work | None = _formulas.as_work(self._formulas[name](shapes))
        else:
            work = _formulas.operator_work(name, str(shapes), json.dumps([_value(value) for value in inputs]))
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
        for tally in self._tallies.values():
            counts = (None, None) if tally.uncounted and not tally.flops else (tally.macs, tally.flops)
            parameters = count_parameters(tally.module)
            rows.append(
                ModuleProfile(tally.name, type(tally.module).__name__, tally.calls, parameters, *counts)
            )
        return rows

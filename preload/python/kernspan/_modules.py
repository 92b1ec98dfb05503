"""Records module calls by replacing `Module.__call__` with a wrapper.

Hooks would turn off torch's fast paths, make torch.compile warn, and miss the time of the user's own hooks.
"""

from __future__ import annotations

import functools
import threading
from typing import Any

import torch

from . import _formulas, _recorder
from ._autograd_graphs import graphs
from ._memory import census
from ._module_names import ModuleNode, ModuleTree, has_parameters, registry
from ._steps import Call, steps


class _Thread(threading.local):
    in_light_call = False  # with --light: the thread is inside an outermost module call
    in_loader = 0  # nonzero inside a fetch or in a DataLoader worker, where a module call is not a step
    compiling = False
    tree: ModuleTree
    caller: ModuleNode | None = None


thread = _Thread()
is_compiling = torch.compiler.is_compiling
# This check misses torch.export, but is much cheaper than is_compiling. So nested module calls use only this
# one.
is_traced = getattr(torch.compiler, "is_dynamo_compiling", is_compiling)


def _warn_unrecorded(module: Any, error: Exception) -> None:
    _recorder.warn_once(
        f"A {type(module).__name__} is not recorded: reading it raised {type(error).__name__}."
    )


def _begin_step(module: Any, trains: bool) -> Call | None:
    if thread.in_loader or torch._C._current_graph_task_id() >= 0:
        return None
    return steps.call_begins(id(module), trains, getattr(module, "training", False), torch.is_grad_enabled())


def _enter_outermost(module: Any) -> Call | None:
    if (replica := registry.replicas.get(id(module))) and replica.tree:
        thread.tree = replica.tree
        return None
    thread.tree = registry.tree_of(module)
    return _begin_step(module, thread.tree.has_parameters)


def _leave_outermost(step: Call | None, node: ModuleNode, output: Any) -> None:
    if step:
        step.end()
    if thread.tree.is_lazy:
        thread.tree.scan()
    if not thread.tree.was_called:
        thread.tree.was_called = True
        if thread.tree.has_parameters:
            census.take()
    graphs.take_output(node.name, output)


def _formula_signature(node: ModuleNode, module: Any, inputs: tuple[Any, ...], output: Any) -> int:
    """Returns a signature with the result of the user's formula for this call, or 0 if there is none."""
    formula = _formulas.module_formula(_formulas.registered, module)
    if formula is None:
        return 0
    try:
        return node.signature_with_work(*_formulas.as_work(formula(module, inputs, output)))
    except Exception as error:
        _recorder.warn_once(
            f"The formula for {node.class_name} was not used: it raised {type(error).__name__}."
        )
        return 0


def full_call_wrapper(original: Any) -> Any:
    begin, end = _recorder.begin_module, _recorder.end_module
    formulas = _formulas.registered

    @functools.wraps(original)
    def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if is_traced() or thread.compiling or ((caller := thread.caller) is None and is_compiling()):
            return original(self, *arguments, **keywords)
        node: ModuleNode | None = None
        try:
            step = _enter_outermost(self) if caller is None else None
            tree = thread.tree
            node = thread.caller = tree.by_module.get(id(self)) or tree.find(self, caller)
        except Exception as error:
            _warn_unrecorded(self, error)
        if node is None:
            return original(self, *arguments, **keywords)
        output, work_signature = None, 0
        begin(node.signature)
        try:
            output = original(self, *arguments, **keywords)
            if formulas:
                work_signature = _formula_signature(node, self, arguments, output)
            return output
        finally:
            end(work_signature)
            thread.caller = caller
            if caller is None:
                _leave_outermost(step, node, output)

    return call


def _enter_light_call(module: Any) -> Call | None:
    step, is_forward = None, not thread.in_loader
    try:
        if id(module) not in registry.replicas:
            trains = has_parameters(module)
            is_forward &= not steps.is_between_steps(trains)
            step = _begin_step(module, trains)
    except Exception as error:
        _warn_unrecorded(module, error)
    if is_forward:
        _recorder.begin_range(id(thread), _recorder.FORWARD, b"torch.nn.Module.__call__")
    return step


def _leave_light_call(step: Call | None) -> None:
    _recorder.end(id(thread))  # this does nothing if no range was opened
    if step:
        step.end()


def light_call_wrapper(original: Any) -> Any:
    """The wrapper for --light. It records only the outermost call, as the forward phase."""

    @functools.wraps(original)
    def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if is_traced() or thread.in_light_call or is_compiling() or thread.compiling:
            return original(self, *arguments, **keywords)
        step = _enter_light_call(self)
        thread.in_light_call = True
        try:
            return original(self, *arguments, **keywords)
        finally:
            thread.in_light_call = False
            _leave_light_call(step)

    return call


def replicate(original: Any) -> Any:
    """Tracks the copies of a model that nn.DataParallel makes in each step and calls on other threads."""

    @functools.wraps(original)
    def run(self: Any) -> Any:
        replica = original(self)
        registry.replicated(self, replica, thread.tree if thread.caller else None)
        return replica

    return run

"""Records autograd graphs: those of the first few backward passes, or else those of modules' outputs."""

from __future__ import annotations

import dataclasses
import functools
import threading
from array import array
from collections.abc import Mapping
from typing import Any

import torch

from . import _recorder
from ._module_names import registry

MAX_GRAPHS = 4
MAX_VALUES_SEARCHED = 10_000


def _grad_functions(output: Any) -> list[Any]:
    """Returns the grad_fn of each tensor in any nesting of dicts, lists, tuples and dataclasses."""
    found, waiting = [], [output]
    for value in waiting:
        if len(waiting) > MAX_VALUES_SEARCHED:
            break
        if isinstance(value, torch.Tensor):
            found.append(value.grad_fn)
        elif isinstance(value, torch.autograd.graph.GradientEdge):
            found.append(value.node)
        elif isinstance(value, Mapping):
            waiting += value.values()
        elif isinstance(value, (list, tuple)):
            waiting += value
        elif dataclasses.is_dataclass(value):
            waiting += [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return [function for function in found if function is not None]


def _walk(roots: list[Any]) -> tuple[list[Any], list[list[int]]]:
    """Returns the nodes that can be reached from `roots`, and for each node the indexes of its successors.

    The list keeps the nodes alive, so their ids stay unique.
    """
    nodes = list({id(root): root for root in roots}.values())
    index_of = {id(node): index for index, node in enumerate(nodes)}
    edges = []
    for node in nodes:
        targets = []
        for target, _ in node.next_functions:
            if target is not None:
                if id(target) not in index_of:
                    index_of[id(target)] = len(nodes)
                    nodes.append(target)
                targets.append(index_of[id(target)])
        edges.append(targets)
    return nodes, edges


@functools.lru_cache(maxsize=1024)
def _saving_attributes(kind: type) -> list[str]:
    return [name for name in dir(kind) if name.startswith("_raw_saved_")]


def _shape(tensor: Any) -> str:
    return (
        str(list(tensor.shape)) if isinstance(tensor, torch.Tensor) and not tensor.is_nested else "(packed)"
    )


def _saved_tensors(node: Any) -> str:
    """Describes a node's saved tensors, one per line.

    They are not unpacked, because that would run the user's hooks and recompute checkpoints.
    """
    lines = []
    for attribute in _saving_attributes(node.__class__):
        try:
            saved = getattr(node, attribute)
            tensors = [each.data for each in (saved if isinstance(saved, tuple) else [saved])]
        except (AttributeError, RuntimeError):  # already freed, or this torch does not expose it
            continue
        name = attribute.removeprefix("_raw_saved_")
        lines += [f"{name} {_shape(tensor)}" for tensor in tensors if tensor is not None]
    return "\n".join(lines)


def _write(name: str, of_backward: bool, nodes: list[Any], edges: list[list[int]]) -> None:
    names = registry.parameter_names()
    _recorder.define_graph(of_backward, _recorder.encode(name))
    for index, (node, targets) in enumerate(zip(nodes, edges)):  # noqa: B905
        leaf = node.variable if type(node).__name__ == "AccumulateGrad" else None
        parameter = "" if leaf is None else f"{names.get(id(leaf), '')} {_shape(leaf)}".strip()
        texts = map(_recorder.encode, (node.name(), parameter, _saved_tensors(node)))
        _recorder.define_node(index, array("I", targets).tobytes(), len(targets), *texts)


class Graphs:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._backward_passes = 0
        self._outputs: set[str] = set()
        self._sizes: set[tuple[bool, int, int]] = set()

    def _take(self, name: str, of_backward: bool, roots: list[Any]) -> None:
        """Writes a graph, unless one with the same numbers of nodes and edges has been written."""
        try:
            nodes, edges = _walk(roots)
            size = of_backward, len(nodes), sum(map(len, edges))
            with self._lock:
                if nodes and size not in self._sizes:
                    self._sizes.add(size)
                    _write(name, of_backward, nodes, edges)
        except Exception as error:
            _recorder.warn_once(f"An autograd graph could not be read: {type(error).__name__}.")

    def take_output(self, name: str, output: Any) -> None:
        if self._backward_passes or len(self._outputs) >= MAX_GRAPHS or name in self._outputs:
            return
        if torch.is_grad_enabled() and _recorder.window() & 1 and (roots := _grad_functions(output)):
            self._outputs.add(name)
            self._take(name, False, roots)

    def take_backward(self, outputs: Any) -> None:
        if self._backward_passes < MAX_GRAPHS and _recorder.window() & 1:
            self._backward_passes += 1
            self._take("backward", True, _grad_functions(outputs))

    def step_ended(self) -> None:
        """Stops recording graphs. Later steps would only repeat those of the first, and be slowed down."""
        if self._backward_passes:
            self._backward_passes = MAX_GRAPHS


graphs = Graphs()

"""Gives modules their names.

Each outermost module is the root of a tree, which names the modules that are called under it.
"""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from . import _recorder

# A submodule that is called directly is named within the model that contains it. These wrappers do not count
# as such a model.
WRAPPERS = {"OptimizedModule", "DistributedDataParallel", "DataParallel"}


def named_tree(root: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yields the same names and modules as named_modules(), with each module's parent."""
    seen = set()
    waiting = [("", root, None)]
    while waiting:
        name, module, parent = waiting.pop()
        if id(module) not in seen:
            seen.add(id(module))
            yield name, module, parent
            children = [(key, child) for key, child in module._modules.items() if child is not None]
            waiting += [
                (f"{name}.{key}" if name else key, child, module) for key, child in reversed(children)
            ]


def named_parameters(root: Any) -> Iterator[tuple[str, Any]]:
    """Yields names and parameters without calling the model's own named_parameters, which it may override."""
    for name, module, _ in named_tree(root):
        for key, parameter in module._parameters.items():
            if parameter is not None:
                yield f"{name}.{key}" if name else key, parameter


def has_parameters(root: Any) -> bool:
    return next(named_parameters(root), None) is not None


def count_parameters(module: Any) -> int:
    unique = {id(parameter): parameter for _, parameter in named_parameters(module)}
    return sum(each.numel() for each in unique.values() if not torch.nn.parameter.is_lazy(each))


class ModuleNode:
    """A named position in a tree.

    It outlives its module, so a model that is rebuilt in every step adds no new definitions to the trace.
    """

    def __init__(self, name: str, class_name: str, parent: ModuleNode | None) -> None:
        self.name = name
        self.class_name = class_name
        self.parent = parent
        self.id = 0
        self.signature = 0
        self.parameters = -1
        self._signatures: dict[tuple[int, int], int] = {}

    def define(self, parameters: int) -> None:
        if parameters != self.parameters:
            self.parameters = parameters
            texts = _recorder.encode(self.name), _recorder.encode(self.class_name)
            self.id = _recorder.define_module(
                self.id, self.parent.id if self.parent else 0, parameters, *texts
            )
            self.signature = self.signature or self.signature_with_work(-1, -1)

    def signature_with_work(self, macs: int, flops: int) -> int:
        """Returns the signature for a call of this module with these counts. -1 means no count."""
        if (macs, flops) not in self._signatures:
            name = _recorder.encode(self.name)
            self._signatures[macs, flops] = _recorder.define_signature(0, self.id, 0, macs, flops, name, None)
        return self._signatures[macs, flops]


class ModuleTree:
    def __init__(self, label: str) -> None:
        self.label = label
        self.by_module: dict[int, ModuleNode] = {}
        self.has_parameters = False
        self.is_lazy = False  # some parameters get their sizes only at the first call
        self.has_grown = False  # one of its modules got a child since the last scan
        self.was_called = False
        self.root: Any = lambda: None
        self._nodes: dict[tuple[str, str], ModuleNode] = {}
        self._weak_refs: list[Any] = []
        self._scanned_at = -1

    def _node(self, name: str, module: Any, parent: ModuleNode | None) -> ModuleNode:
        key = name, type(module).__name__
        if key not in self._nodes:
            self._nodes[key] = ModuleNode(*key, parent)
        node = self._nodes[key]
        node.define(count_parameters(module))
        return node

    def scan(self) -> None:
        root = self.root()
        self._scanned_at, self.has_grown = registry.additions, False
        found: dict[int, ModuleNode] = {}
        weak_refs = []
        for name, module, parent in named_tree(root) if root is not None else ():
            key = id(module)
            found[key] = self._node(name or self.label, module, found.get(id(parent)))
            weak_refs.append(weakref.ref(module, lambda _, key=key: found.pop(key, None)))  # type: ignore[misc]
        self.by_module, self._weak_refs = found, weak_refs
        self.has_parameters = root is not None and has_parameters(root)
        self.is_lazy = root is not None and any(
            torch.nn.parameter.is_lazy(each) for _, each in named_parameters(root)
        )

    def find(self, module: Any, caller: ModuleNode | None) -> ModuleNode:
        """Returns the node of a module that is not in `by_module`.

        A module that is not part of the model is placed under its caller.
        """
        if (replica := registry.replicas.get(id(module))) and replica.original in self.by_module:
            return self.by_module[replica.original]
        class_name = type(module).__name__
        name = f"{caller.name}.({class_name})" if caller and caller.parent else f"({class_name})"
        with registry.lock:
            # ModuleList.insert() tells no hook, so any addition may have been to this model. But a scan takes
            # milliseconds, and slicing a ModuleList makes additions in every step.
            is_new = (name, class_name) not in self._nodes
            if self.has_grown or (is_new and self._scanned_at != registry.additions):
                self.scan()
            return self.by_module.get(id(module)) or self._node(name, module, caller)


class Replica(NamedTuple):
    """A copy that nn.DataParallel made of a module. It has the original's name in the original's tree."""

    original: int
    tree: ModuleTree | None
    weak_ref: Any


class ModuleRegistry:
    """All the trees of this process."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.additions = 0
        self._parents: dict[int, list[Any]] = {}
        self.replicas: dict[int, Replica] = {}
        self.forget()

    def forget(self) -> None:
        """Clears the trees in a forked child, because their definitions are in the parent's trace."""
        self.lock = threading.RLock()
        self._by_label: dict[str, ModuleTree] = {}
        self._by_outermost: dict[int, tuple[Any, ModuleTree]] = {}

    def child_added(self, parent: Any, name: str, child: Any) -> None:
        if child is None or torch.compiler.is_compiling() or type(parent).__name__ in WRAPPERS:
            return
        self.additions += 1
        for tree in list(self._by_label.values()):
            tree.has_grown |= id(parent) in tree.by_module
        key = id(child)
        if key not in self._parents:
            self._parents[key] = [weakref.ref(child, lambda _: self._parents.pop(key, None))]
        weak_ref, *parents = self._parents[key]
        self._parents[key] = [
            weak_ref,
            *(holder for holder in parents if holder() is not None),
            weakref.ref(parent),
        ]

    def replicated(self, original: Any, replica: Any, tree: ModuleTree | None) -> None:
        key = id(replica)
        weak_ref = weakref.ref(replica, lambda _: self.replicas.pop(key, None))
        self.replicas[key] = Replica(id(original), tree, weak_ref)

    def _root_above(self, module: Any) -> Any:
        """Returns the outermost module that contains this one.

        A submodule can be the first one called, if the model is entered through a method such as generate().
        """
        seen = set()
        while id(module) not in seen:
            seen.add(id(module))
            for holder in (each() for each in reversed(self._parents.get(id(module), [])[1:])):
                if holder is not None and any(child is module for child in holder._modules.values()):
                    module = holder
                    break
        return module

    def _tree_for_root(self, root: Any) -> ModuleTree:
        """Returns the tree of a root module, creating it if necessary.

        The second live model of a class is named CLASS#2.
        """
        name = type(root).__name__
        labels = (f"{name}#{number}" if number > 1 else name for number in itertools.count(1))
        trees = (self._by_label.setdefault(label, ModuleTree(label)) for label in labels)
        tree = next((tree for tree in self._by_label.values() if tree.root() is root), None)
        if tree is None:
            tree = next(tree for tree in trees if tree.root() is None)
            tree.root = weakref.ref(root)
            tree.scan()
        return tree

    def tree_of(self, outermost: Any) -> ModuleTree:
        key = id(outermost)
        known = self._by_outermost.get(key)
        if known is None or key not in known[1].by_module:
            with self.lock:
                weak_ref = weakref.ref(outermost, lambda _: self._by_outermost.pop(key, None))
                known = self._by_outermost[key] = weak_ref, self._tree_for_root(self._root_above(outermost))
        return known[1]

    def called_models(self) -> list[tuple[str, Any]]:
        """Returns the label and the root of each tree whose model is alive."""
        roots = [(label, tree.root()) for label, tree in list(self._by_label.items())]
        return [(label, root) for label, root in roots if root is not None]

    def uncalled_models(self) -> list[tuple[str, Any]]:
        """Returns the same for the other modules that have children, such as a model that is being loaded."""
        children = [references[0]() for references in list(self._parents.values())]
        roots = {id(root): root for root in (self._root_above(each) for each in children if each is not None)}
        for _, root in self.called_models():
            roots.pop(id(root), None)
        return [(type(root).__name__, root) for root in roots.values()]

    def parameter_names(self) -> dict[int, str]:
        named = [pair for _, root in self.called_models() for pair in named_parameters(root)]
        return {id(each): name for name, each in reversed(named)}


registry = ModuleRegistry()

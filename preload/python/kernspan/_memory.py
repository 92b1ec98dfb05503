"""Tells the recorder which tensors are parameters, gradients and optimizer state, and why memory ran out.

A census visits every such tensor, which takes about a millisecond for each hundred parameters. So one is
taken only in the first steps, and when memory runs out. The analyzer infers the kinds of later allocations.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any

import torch

from . import _recorder
from ._module_names import named_tree, registry

# KspanKindOfTensor
PARAMETER, GRADIENT, OPTIMIZER_STATE, BUFFER = range(1, 5)

# DistributedDataParallel makes its buckets again in the second step.
STEPS_WITH_CENSUS = 2
# These bound the cost in a program that makes a model or an optimizer in each step, or keeps running out.
MAX_CENSUSES = 16
MAX_CENSUSES_AFTER_FAILURES = 64

# How many tensors of a parameter's size an optimizer keeps, and the options that each add one.
STATE_COPIES = {
    "SGD": (0, ["momentum"]),
    "Adam": (2, ["amsgrad"]),
    "AdamW": (2, ["amsgrad"]),
    "NAdam": (2, []),
    "RAdam": (2, []),
    "Adamax": (2, []),
    "Adadelta": (2, []),
    "RMSprop": (1, ["momentum", "centered"]),
}


def _stored(tensor: Any) -> Any:
    """Returns the plain tensor that holds this process's part of the data, or None."""
    if isinstance(tensor, torch.Tensor):
        tensor = getattr(tensor, "_local_tensor", tensor)
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) or (
        isinstance(tensor, torch.nn.Parameter) and not torch.nn.parameter.is_lazy(tensor)
    )
    return tensor if is_plain and tensor.layout == torch.strided and not tensor.is_nested else None


def _bytes(tensor: Any) -> int:
    stored = _stored(tensor)
    return 0 if stored is None else int(stored.numel() * stored.element_size())


def _is_on(tensor: Any, device: int) -> bool:
    return bool(tensor.is_cuda and tensor.device.index == device)


def _label(tensor: Any, kind: int, module: bytes) -> None:
    stored = _stored(tensor)
    if stored is not None and (address := stored.data_ptr()):
        _recorder.tensor_kind(address - stored.storage_offset() * stored.element_size(), kind, module)


def _modules_of(label: str, root: Any) -> Iterator[tuple[bytes, Any]]:
    for name, module, _ in named_tree(root):
        yield _recorder.encode(name or label), module


def _state_bytes(optimizer: Any, group: dict[str, Any], parameter: Any) -> int:
    """The size of a parameter's state, also before the optimizer's first step has made it."""
    made = sum(_bytes(each) for each in _state_of(optimizer, parameter) if getattr(each, "is_cuda", False))
    copies, options = STATE_COPIES.get(type(optimizer).__name__, (0, []))
    return max(made, _bytes(parameter) * (copies + sum(bool(group.get(option)) for option in options)))


def _state_of(optimizer: Any, parameter: Any) -> list[Any]:
    state = getattr(optimizer, "state", {}).get(parameter)
    return list(state.values()) if isinstance(state, dict) else []


class Census:
    def __init__(self) -> None:
        self._taken = self._taken_after_failures = self._backward_passes = 0
        self._optimizers: dict[int, Any] = {}  # weak references
        self._steps: dict[int, int] = {}

    def _optimized(self) -> Iterator[tuple[Any, dict[str, Any], Any]]:
        for reference in list(self._optimizers.values()):
            optimizer = reference()
            for group in getattr(optimizer, "param_groups", ()):
                for parameter in group["params"]:
                    yield optimizer, group, parameter

    def _label_all(self, models: list[tuple[str, Any]]) -> None:
        parameters: dict[int, tuple[Any, bytes]] = {}
        for label, root in models:
            for name, module in _modules_of(label, root):
                for parameter in module._parameters.values():
                    parameters.setdefault(id(parameter), (parameter, name))
                for buffer in module._buffers.values():
                    _label(buffer, BUFFER, name)
        for optimizer, _, parameter in self._optimized():
            name = parameters.setdefault(id(parameter), (parameter, b""))[1]
            for state in _state_of(optimizer, parameter):
                _label(state, OPTIMIZER_STATE, name)
        for parameter, name in parameters.values():
            _label(parameter, PARAMETER, name)
            if parameter is not None and parameter.is_leaf:
                _label(parameter.grad, GRADIENT, name)

    def _needs(self, models: list[tuple[str, Any]], device: int) -> tuple[int, int, int]:
        """A model that is being moved to the device still has parameters on the CPU, and those count too."""
        parameters: dict[int, Any] = {}
        for label, root in models:
            own = [each for _, module in _modules_of(label, root) for each in module._parameters.values()]
            own = [each for each in own if _stored(each) is not None]
            if any(_is_on(each, device) for each in own):
                parameters.update((id(each), each) for each in own if _is_on(each, device) or each.is_cpu)
        trained = {
            id(parameter): (_bytes(parameter), _state_bytes(optimizer, group, parameter))
            for optimizer, group, parameter in self._optimized()
            if parameter.requires_grad and _is_on(parameter, device)
        }
        gradients, states = zip(*trained.values()) if trained else ((), ())  # noqa: B905
        return sum(map(_bytes, parameters.values())), sum(gradients), sum(states)

    def take(self) -> None:
        if self._taken >= MAX_CENSUSES or _recorder.is_light():
            return
        self._taken += 1
        try:
            with torch._C.DisableTorchFunction():
                self._label_all(registry.called_models())
        except Exception as error:
            _recorder.warn_once(f"The kinds of tensors could not be read: {type(error).__name__}.")

    def backward_ended(self) -> None:
        self._backward_passes += 1
        if self._backward_passes == 1:
            self.take()

    def optimizer_made(self, optimizer: Any) -> None:
        key = id(optimizer)
        self._optimizers[key] = weakref.ref(optimizer, lambda _: self._optimizers.pop(key, None))
        self._steps.pop(key, None)

    def optimizer_stepped(self, optimizer: Any) -> None:
        steps = self._steps.get(id(optimizer), 0)
        if steps < STEPS_WITH_CENSUS and self._taken < MAX_CENSUSES:
            self.optimizer_made(optimizer)  # A copied or unpickled optimizer has not run __init__().
            self._steps[id(optimizer)] = steps + 1
            self.take()

    def ran_out(self, device: int, requested_bytes: int, limit_bytes: int, free_bytes: int) -> None:
        """PyTorch calls this before it raises the error, so nothing has been freed yet. It must not raise."""
        needs = (-1, -1, -1)
        self._taken_after_failures += 1
        try:
            if self._taken_after_failures <= MAX_CENSUSES_AFTER_FAILURES:
                with torch._C.DisableTorchFunction():
                    models = registry.called_models() + registry.uncalled_models()
                    if not _recorder.is_light():
                        self._label_all(models)
                    needs = self._needs(models, device) if models else needs
        except Exception as error:
            _recorder.warn_once(f"The kinds of tensors could not be read: {type(error).__name__}.")
        _recorder.memory_needs(free_bytes, limit_bytes, *needs)


census = Census()


def observe_failures() -> None:
    """Runs when PyTorch starts CUDA. An allocator other than the default one may have no observers."""
    try:
        torch._C._cuda_attach_out_of_memory_observer(census.ran_out)
    except (AttributeError, RuntimeError):
        return

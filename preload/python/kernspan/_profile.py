"""`profile` counts a model's operations and parameters in one forward pass, without changing the model."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from . import _formulas


@dataclass(frozen=True)
class ModuleProfile:
    """A module's totals over all its calls, children included. The counts are None without a formula."""

    name: str
    class_name: str
    calls: int
    parameters: int
    macs: int | None
    flops: int | None


class Profile(tuple[int, int]):
    """The result of `profile`, which unpacks as `macs, parameters`.

    `uncounted` names each operator and module class that has no formula.
    """

    flops: int
    modules: dict[str, ModuleProfile]
    uncounted: tuple[str, ...]

    @property
    def macs(self) -> int:
        return self[0]

    @property
    def parameters(self) -> int:
        return self[1]

    def __repr__(self) -> str:
        uncounted = f", uncounted={self.uncounted}" if self.uncounted else ""
        return f"Profile(macs={self.macs:_}, flops={self.flops:_}, parameters={self.parameters:_}{uncounted})"


def _is_shape(inputs: object) -> bool:
    return isinstance(inputs, (tuple, list)) and len(inputs) > 0 and all(type(size) is int for size in inputs)


def _zeros(model: Any, shape: Any) -> Any:
    """Returns zeros with the device and dtype of the first parameter, or token ids for an embedding."""
    import torch

    from ._module_names import named_tree

    for _, module, _ in named_tree(model):
        for parameter in (each for each in module._parameters.values() if each is not None):
            takes_ids = isinstance(module, (torch.nn.Embedding, torch.nn.EmbeddingBag))
            return torch.zeros(
                tuple(shape), device=parameter.device, dtype=torch.long if takes_ids else parameter.dtype
            )
    return torch.zeros(tuple(shape))


def _arguments(model: Any, inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Returns positional and keyword arguments. Tensors are copied, because a model may modify its input."""
    import torch

    def copied(value: Any) -> Any:
        return value.clone() if isinstance(value, torch.Tensor) else value

    if isinstance(inputs, Mapping):
        return (), {key: copied(value) for key, value in inputs.items()}
    if _is_shape(inputs) or not isinstance(inputs, (tuple, list)):
        inputs = (inputs,)
    if inputs and all(_is_shape(value) for value in inputs):
        return tuple(_zeros(model, shape) for shape in inputs), {}
    return tuple(copied(value) for value in inputs), {}


def _isolate_state(undo: ExitStack, model: Any) -> None:
    """Puts the model in evaluation mode, and adds to `undo` the actions that restore its state.

    `training` is set directly, because an overridden train() may have other effects.
    """
    import torch

    from ._module_names import named_parameters, named_tree

    for _, module, _ in named_tree(model):
        undo.callback(setattr, module, "training", module.training)
        module.training = False
        # The pass works on copies of the buffers, so whatever it adds or changes is discarded.
        undo.callback(_restore, module._buffers, dict(module._buffers))
        for name, buffer in module._buffers.items():
            if buffer is not None and not torch.nn.parameter.is_lazy(buffer):
                module._buffers[name] = buffer.clone()
    devices = {tensor.device.index for _, tensor in named_parameters(model) if tensor.is_cuda}
    undo.enter_context(torch.random.fork_rng(devices=sorted(devices), device_type="cuda"))
    # The fast path of attention is a single fused operator, whose parts could not be counted.
    undo.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
    torch.backends.mha.set_fastpath_enabled(False)


def _restore(table: dict[str, Any], before: dict[str, Any]) -> None:
    table.clear()
    table.update(before)


def profile(model: Any, inputs: Any, custom_ops: _formulas.Formulas | None = None) -> Profile:
    """Runs `model` once, in evaluation mode and without gradients, and counts what it does.

    `inputs` is a tensor, a shape, a tuple of tensors or of shapes, or a dict of keyword arguments.
    `custom_ops` maps module classes and operator names to formulas, in the form that `register_formula`
    takes. They apply to this call only.
    """
    import torch

    from ._counter import Counter

    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"profile takes a torch.nn.Module, not {type(model).__name__}")
    for what, formula in (custom_ops or {}).items():
        _formulas.check_formula(what, formula)
    model = getattr(model, "_orig_mod", model)  # unwrap a model from torch.compile
    counter = Counter(model, {**_formulas.registered, **(custom_ops or {})})
    with ExitStack() as undo:
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.no_grad())
        arguments, keywords = _arguments(model, inputs)
        _isolate_state(undo, model)
        counter.attach(undo)
        model(*arguments, **keywords)

    rows = counter.rows()
    result = Profile((rows[0].macs or 0, rows[0].parameters))
    result.flops = rows[0].flops or 0
    result.modules = {row.name: row for row in rows}
    result.uncounted = tuple(counter.uncounted)
    return result

"""Attaches the recorder to torch, as soon as a recorded program has imported it."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from . import _recorder

# For each module that saves checkpoints, its function and the name of its range; see name_kinds.c.
SAVERS = {
    "torch.serialization": ("save", b"torch.save"),
    "torch.distributed.checkpoint.state_dict_saver": ("save", b"torch.distributed.checkpoint.save"),
    "safetensors.torch": ("save_file", b"safetensors.torch.save_file"),
}

_started = False


def prepare() -> None:
    """Runs before torch is imported, so that the recorder sees the allocation of every tensor."""
    if not _recorder.is_light():
        _recorder.watch_tensors(True)


def _replace(owner: Any, name: str, make_wrapper: Callable[..., Any], *arguments: Any) -> None:
    if hasattr(owner, name):
        setattr(owner, name, make_wrapper(getattr(owner, name), *arguments))
    else:
        _recorder.warn_once(f"This torch has no {name}, so steps, phases or ranks may be missing.")


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _own_codes() -> Iterator[CodeType]:
    for name, module in list(sys.modules.items()):
        values = list(vars(module).values()) if name.startswith("kernspan.") else []
        own = [value for value in values if getattr(value, "__module__", None) == name]
        for value in own + [
            member for kind in own if isinstance(kind, type) for member in vars(kind).values()
        ]:
            if hasattr(value, "__code__"):
                yield from _codes_in(value.__code__)


def _hide_from_compiler() -> None:
    """Tells torch.compile to skip the shim's functions.

    torch.compile examines every frame that starts under a compiled function. The wrappers, which are all
    named `call` or `run`, call back into the program, so the frames below them are compiled as usual. The
    frames below our other functions are skipped too.
    """
    import torch

    frames = torch._C._dynamo.eval_frame
    for code in _own_codes():
        if hasattr(frames, "set_code_exec_strategy"):
            action = frames._FrameAction
            below = action.DEFAULT if code.co_name in ("call", "run") else action.SKIP
            frames.set_code_exec_strategy(code, frames._FrameExecStrategy(action.SKIP, below))
        else:
            frames.skip_code(code)


def _attach() -> None:
    import torch
    import torch._guards
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from . import _compiling, _cuda_graphs, _ending, _memory, _modules, _phases
    from ._autograd_graphs import graphs
    from ._module_names import registry

    light = bool(_recorder.is_light())
    _recorder.attach(_recorder.encode(f"torch {torch.__version__}"))
    adapter = None
    if not light:
        from . import _adapter

        adapter = _adapter.start()
        torch.nn.modules.module.register_module_module_registration_hook(registry.child_added)
        os.register_at_fork(after_in_child=registry.forget)
        os.register_at_fork(after_in_child=graphs.__init__)  # type: ignore[misc]
        wrap_saver(torch.serialization)
        torch.save = torch.serialization.save
        if _recorder.on_collection:
            gc.callbacks.append(_recorder.on_collection)
    _hide_from_compiler()

    _replace(
        torch.nn.Module, "__call__", _modules.light_call_wrapper if light else _modules.full_call_wrapper
    )
    _replace(torch.autograd, "_engine_run_backward", _phases.backward, not light, adapter is not None)
    _replace(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", _phases.fetch)
    _replace(torch.utils.data._utils.worker, "_worker_loop", _phases.worker_loop)
    _replace(torch.optim.Optimizer, "__init__", _phases.optimizer_init)
    _replace(getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler, "step", _phases.scaled_step)
    register_optimizer_step_post_hook(_phases.after_optimizer_step)
    if torch.distributed.is_available():
        _replace(torch.distributed.distributed_c10d, "_update_default_pg", _phases.default_group_update)
        _replace(torch.distributed.distributed_c10d, "_new_process_group_helper", _phases.group_creation)
    torch.cuda._lazy_call(_memory.observe_failures)
    atexit.register(_ending.program_ends)
    _replace(torch.nn.Module, "_replicate_for_data_parallel", _modules.replicate)
    _replace(torch.cuda.CUDAGraph, "capture_begin", _cuda_graphs.capture_begin)
    _replace(torch.cuda.CUDAGraph, "capture_end", _cuda_graphs.capture_end)
    _replace(torch.cuda.CUDAGraph, "replay", _cuda_graphs.replay, not light)
    kind = _recorder.RANGE if light else _recorder.OPERATOR
    tell_adapter = adapter.kernspan_adapter_set_compiling if adapter else bool
    for name in ("compile_context", "tracing"):
        _replace(torch._guards, name, _compiling.compiler_context, kind, tell_adapter)
    if adapter is None:
        _replace(torch.autograd.profiler.record_function, "__enter__", _phases.record_function_enter)
        _replace(torch.autograd.profiler.record_function, "__exit__", _phases.record_function_exit)


def start() -> None:
    """Attaches to torch. It never raises, because the program must run even if it cannot be profiled."""
    global _started
    if _started or not _recorder.present or not hasattr(sys.modules.get("torch"), "_C"):
        return
    _started = True
    try:
        prepare()
        _attach()
    except Exception as error:
        _recorder.warn_once(f"PyTorch's steps and modules are not recorded: {type(error).__name__}: {error}.")


def wrap_cuspy(module: Any) -> None:
    """Wraps Cuspy, torch's second CUPTI client, which may subscribe long before a profiler is started."""
    from . import _phases

    for name in ("subscribe", "finalize"):
        if hasattr(getattr(module, "_PyLibCupti", None), name):
            _replace(module._PyLibCupti, name, _phases.hand_over_cupti_first)


def wrap_saver(module: Any) -> None:
    """Wraps the function with which a module saves checkpoints, unless the recording is light."""
    from ._marks import as_range

    function, range_name = SAVERS[module.__name__]
    if hasattr(module, function) and _recorder.present and not _recorder.is_light():
        _replace(module, function, as_range, range_name)


def wrap_inductor(module: Any) -> None:
    """Wraps the launches of Inductor's kernels, unless the recording is light."""
    from . import _inductor

    launcher = getattr(module, "CachingAutotuner", None)
    if hasattr(launcher, "run") and _recorder.present and not _recorder.is_light():
        _replace(launcher, "run", _inductor.kernel_run, sys.modules["torch.autograd.profiler"])


def wrap_serving(module: Any) -> None:
    """Wraps a module of transformers, vLLM or SGLang. Like start(), it never raises."""
    if not _recorder.present:
        return
    try:
        from . import _engines, _generate

        (_generate if module.__name__.startswith("transformers") else _engines).attach(module)
        if _started:
            _hide_from_compiler()
    except Exception as error:
        _recorder.warn_once(
            f"The steps of {module.__name__} are not recorded: {type(error).__name__}: {error}."
        )

"""Records the steps of vLLM and SGLang, in whichever of their processes runs the model.

The engines label their steps only while their own profilers run. So this wraps the method that runs one
batch, and reads the batch from its argument. None of these methods is a public interface. If one has gone or
changed, the engine runs on, and a note says what was not recorded.
"""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from ._batches import SAMPLING, SCHEDULING, Batch, warn_unseen
from ._marks import as_range
from ._steps import steps

ENGINE_NAMES = {"vllm": "vLLM", "sglang": "SGLang"}


class _State:
    batch: Batch | None = None  # while the engine runs one
    has_run = False  # a batch has run since SGLang last looked for one
    # The requests of SGLang's last prefill. The next may continue one.
    prefilled: frozenset[str] = frozenset()


def _vllm_batch(scheduled: Any) -> Batch:
    """Reads a SchedulerOutput. As in vLLM's own labels, a request is in prefill until it has an output."""
    batch, tokens_of = Batch("vllm"), scheduled.num_scheduled_tokens
    for request in scheduled.scheduled_new_reqs:
        tokens = tokens_of[request.req_id]
        batch.add_prefill(tokens, request.num_computed_tokens + tokens)
    batch.new_requests = batch.prefill_requests
    cached = scheduled.scheduled_cached_reqs
    for name, computed, outputs in zip(
        cached.req_ids, cached.num_computed_tokens, cached.num_output_tokens, strict=True
    ):
        tokens = tokens_of[name]
        (batch.add_decode if outputs else batch.add_prefill)(tokens, computed + tokens)
    return batch


def _sglang_batch(scheduled: Any) -> Batch:
    """Reads a ScheduleBatch. In a mixed one, the requests in decode come last."""
    batch, mode = Batch("sglang"), scheduled.forward_mode
    if mode.is_decode():
        batch.speculative = int(not scheduled.spec_algorithm.is_none())
        for request in scheduled.reqs:
            batch.add_decode(1, request.seqlen)
    elif mode.is_extend():
        prefills = len(scheduled.reqs) - (len(scheduled.decoding_reqs or ()) if mode.is_mixed() else 0)
        for index, (tokens, prefix) in enumerate(
            zip(scheduled.extend_lens, scheduled.prefix_lens, strict=True)
        ):
            (batch.add_prefill if index < prefills else batch.add_decode)(tokens, prefix + tokens)
        names = frozenset(request.rid for request in scheduled.reqs[:prefills])
        batch.new_requests, _State.prefilled = len(names - _State.prefilled), names
    return batch


def _starts_engine(original: Any) -> Any:
    """From here on, the model's calls are the engine's warm-up, unless they are in a batch."""

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        steps.engine_starts()
        return original(*arguments, **keywords)

    return run


def _runs_batch(original: Any, engine: str, describe: Callable[[Any], Batch]) -> Any:
    def read(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Batch | None:
        try:
            return describe(arguments[1] if len(arguments) > 1 else next(iter(keywords.values())))
        except Exception as error:
            cause = f"reading a batch raised {type(error).__name__}: {error}"
            warn_unseen(engine, "The kinds and sizes of steps", cause)
            return None

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        if _State.batch or not steps.wants_batches():
            return original(*arguments, **keywords)
        batch = read(arguments, keywords)
        if batch and not batch.prefill_requests + batch.decode_requests:
            return original(*arguments, **keywords)
        step = steps.batch_begins()
        _State.batch, _State.has_run = batch, True
        try:
            return original(*arguments, **keywords)
        finally:
            _State.batch = None
            step.end(batch.label(step.number) if batch else None)

    return run


def _chooses_graph(original: Any, padded_tokens: Callable[[Batch, tuple[Any, ...], Any], int]) -> Any:
    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        choice = original(*arguments, **keywords)
        if batch := _State.batch:
            try:
                batch.graph_tokens = int(padded_tokens(batch, arguments, choice))
            except Exception:
                batch.graph_tokens = 0  # the analyzer then reads the size from the graph's shapes
        return choice

    return run


def _vllm_padding(batch: Batch, arguments: tuple[Any, ...], choice: Any) -> int:
    """The older model runner's choice is a pair, of a mode and a descriptor."""
    return int((choice if hasattr(choice, "num_tokens") else choice[1]).num_tokens)


def _sglang_padding(batch: Batch, arguments: tuple[Any, ...], choice: Any) -> int:
    return int(choice) if arguments[0] == batch.prefill_tokens + batch.decode_tokens else batch.graph_tokens


def _follows_batch() -> bool:
    """An idle SGLang looks for a batch without pause, and those calls would fill the trace."""
    has_run, _State.has_run = _State.has_run, False
    return has_run


class Hook(NamedTuple):
    method: str  # as CLASS.NAME
    shows: str | None  # what cannot be recorded without it; None if nothing would be missed
    make_wrapper: Callable[..., Any]
    arguments: tuple[Any, ...] = ()


STEPS = "The steps"
# The hooks of each module. sitecustomize.py lists the same modules.
HOOKS = {
    "vllm.v1.worker.worker_base": [
        Hook("WorkerWrapperBase.execute_model", STEPS, _runs_batch, ("vLLM", _vllm_batch)),
        Hook("WorkerWrapperBase.__init__", None, _starts_engine),
    ],
    "vllm.v1.worker.gpu_worker": [Hook("Worker.sample_tokens", "Sampling", as_range, (SAMPLING,))],
    "vllm.v1.core.sched.scheduler": [
        Hook("Scheduler.schedule", "Scheduling", as_range, (SCHEDULING,)),
        Hook("Scheduler.update_from_output", "Scheduling", as_range, (SCHEDULING,)),
    ],
    "vllm.v1.worker.gpu.cudagraph_utils": [
        Hook("CudaGraphManager.dispatch", None, _chooses_graph, (_vllm_padding,))
    ],
    "vllm.v1.cudagraph_dispatcher": [
        Hook("CudagraphDispatcher.dispatch", None, _chooses_graph, (_vllm_padding,))
    ],
    "sglang.srt.managers.scheduler": [
        Hook("Scheduler.run_batch", STEPS, _runs_batch, ("SGLang", _sglang_batch)),
        Hook("Scheduler.__init__", None, _starts_engine),
        Hook("Scheduler.get_next_batch_to_run", "Scheduling", as_range, (SCHEDULING, _follows_batch)),
        Hook("Scheduler.process_batch_result", "Scheduling", as_range, (SCHEDULING,)),
    ],
    "sglang.srt.model_executor.model_runner": [Hook("ModelRunner.sample", "Sampling", as_range, (SAMPLING,))],
    "sglang.srt.model_executor.runner.base_cuda_graph_runner": [
        Hook("BaseCudaGraphRunner._pad_to_bucket", None, _chooses_graph, (_sglang_padding,))
    ],
}


def _install(module: Any, hook: Hook) -> bool:
    class_name, name = hook.method.split(".")
    owner = getattr(module, class_name, None)
    method = inspect.getattr_static(owner, name, None)
    if isinstance(method, staticmethod):
        setattr(owner, name, staticmethod(hook.make_wrapper(method.__func__, *hook.arguments)))
    elif inspect.isfunction(method) and not inspect.iscoroutinefunction(method):
        setattr(owner, name, hook.make_wrapper(method, *hook.arguments))
    else:
        return False
    return True


def _check_modules(package: Any, engine: str) -> None:
    """A module that has moved is never imported under its old name, so this looks for the files."""
    for name, hooks in HOOKS.items():
        first, *rest = name.split(".")
        path = os.path.join(package.__path__[0], *rest)
        if (
            first == package.__name__
            and hooks[0].shows
            and not any(map(os.path.exists, (path, path + ".py")))
        ):
            warn_unseen(engine, hooks[0].shows, f"it has no module {name}")


def attach(module: Any) -> None:
    """Wraps a module of HOOKS, or checks an engine's package, which has just been imported."""
    engine = ENGINE_NAMES[module.__name__.partition(".")[0]]
    if module.__name__ in ENGINE_NAMES:
        _check_modules(module, engine)
    for hook in HOOKS.get(module.__name__, ()):
        if not _install(module, hook) and hook.shows:
            warn_unseen(engine, hook.shows, f"it has no {hook.method}()")
            if hook.shows == STEPS:
                return  # the model's calls then stay steps

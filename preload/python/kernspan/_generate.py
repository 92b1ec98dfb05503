"""Divides each call of Hugging Face's generate() into steps.

Every way of decoding calls prepare_inputs_for_generation() before each pass through the model, and its result
has the tokens of that pass. So a step lasts from one such call to the next. The first step starts with
generate() itself, and so includes an encoder. The last ends when generate() returns.

    generate(  prepare  model  sample  prepare  model  sample  prepare  model  sample  )
    |------- prefill -----------------|------- decode --------|------- decode ---------|
"""

from __future__ import annotations

import functools
import inspect
import threading
import types
import weakref
from typing import Any

from . import _recorder
from ._batches import SAMPLING, Batch, warn_unseen
from ._marks import is_recorded
from ._steps import Step, steps

PREPARE = "prepare_inputs_for_generation"


class Generation:
    """One outermost call of generate()."""

    def __init__(self, step: Step, speculative: bool) -> None:
        self.step = step
        self.speculative = speculative
        self.batch: Batch | None = None
        self.depth = 0  # of the calls whose passes are not steps: an assistant's, or an overridden method's
        self.has_sampled = False
        self.context = 0

    def pass_begins(self) -> None:
        if self.batch:
            self.end_step()
            self.step = steps.batch_begins()

    def describe(self, sequences: Any, inputs: Any) -> None:
        given = (inputs.get(key) for key in ("decoder_input_ids", "input_ids", "inputs_embeds"))
        requests, tokens = next(each for each in given if each is not None).shape[:2]
        batch = Batch("generate")
        batch.new_requests = 0 if self.context else requests
        batch.speculative = int(self.speculative)
        has_no_cache = self.has_sampled and tokens == sequences.shape[1]
        self.context = tokens if has_no_cache else max(self.context + tokens, sequences.shape[1])
        if self.has_sampled:
            # Without a cache it computes the whole text again, but still gains only one token.
            batch.add_decode(1 if has_no_cache else tokens, self.context, requests)
        else:
            batch.add_prefill(tokens, self.context, requests)
        if batch.new_requests and (encoded := inputs.get("encoder_outputs")) is not None:
            batch.prefill_tokens += requests * encoded[0].shape[1]
        self.batch = batch

    def sampling_begins(self) -> None:
        self.has_sampled = True
        self.sampling_ends()
        _recorder.begin_range(id(self), _recorder.RANGE, SAMPLING)

    def sampling_ends(self) -> None:
        _recorder.end(id(self))  # this does nothing if no range is open

    def end_step(self) -> None:
        self.sampling_ends()
        self.step.end(self.batch.label(self.step.number) if self.batch else None)
        self.batch = None


class _Thread(threading.local):
    generation: Generation | None = None


_thread = _Thread()


def _warn(cause: str) -> None:
    warn_unseen("transformers", "The steps of generate()", cause)


def _prepare(original: Any) -> Any:
    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        generation = _thread.generation if is_recorded() else None
        if generation is None or generation.depth:
            return original(*arguments, **keywords)
        generation.pass_begins()
        generation.depth += 1
        try:
            inputs = original(*arguments, **keywords)
        finally:
            generation.depth -= 1
        try:
            generation.describe(arguments[1] if len(arguments) > 1 else keywords["input_ids"], inputs)
        except Exception as error:
            _warn(f"reading a step's inputs raised {type(error).__name__}")
        return inputs

    return run


def _update(original: Any) -> Any:
    """Wraps the method that generate() calls once it has the model's output."""

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        generation = _thread.generation if is_recorded() else None
        if generation and not generation.depth:
            generation.sampling_begins()
        return original(*arguments, **keywords)

    return run


_WRAPPERS = {PREPARE: _prepare, "_update_model_kwargs_for_generation": _update}
_wrapped: weakref.WeakSet[Any] = weakref.WeakSet()


def _wrap(owner: type, name: str, make_wrapper: Any) -> None:
    """Wraps a method once, below its decorators.

    Those warn of deprecated arguments in the name of their caller. With a wrapper above them, the warning
    would have the wrong line, and the program's filters would not match it.
    """
    method = vars(owner)[name]
    if not inspect.isfunction(method) or method in _wrapped:
        return
    innermost = inspect.unwrap(method)
    decorator = inspect.unwrap(method, stop=lambda each: getattr(each, "__wrapped__", None) is innermost)
    cells = () if decorator is innermost else getattr(decorator, "__closure__", None) or ()
    holder = types.CellType(innermost)  # cells compare by their contents, even if they are empty
    if cell := next((each for each in cells if each == holder), None):
        cell.cell_contents = make_wrapper(innermost)
    else:
        setattr(owner, name, make_wrapper(method))
    _wrapped.add(vars(owner)[name])


def _wrap_methods(model_class: type) -> bool:
    """Wraps the methods wherever the class gets them from. Returns False if it lacks one."""
    for name, make_wrapper in _WRAPPERS.items():
        owner = next((each for each in model_class.__mro__ if name in vars(each)), None)
        if owner is None:
            _warn(f"it has no {name}()")
            return False
        _wrap(owner, name, make_wrapper)
    return True


def _is_speculative(model: Any, keywords: dict[str, Any]) -> bool:
    settings = keywords.get("generation_config") or getattr(model, "generation_config", None)
    names = ("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit")
    return any(keywords.get(name, getattr(settings, name, None)) is not None for name in names)


def _generate(original: Any) -> Any:
    @functools.wraps(original)
    def run(model: Any, *arguments: Any, **keywords: Any) -> Any:
        outer = _thread.generation if is_recorded() else None
        if outer:
            outer.sampling_ends()
            outer.depth += 1
            try:
                return original(model, *arguments, **keywords)
            finally:
                outer.depth -= 1
        if not (is_recorded() and steps.wants_batches() and _wrap_methods(type(model))):
            return original(model, *arguments, **keywords)
        generation = _thread.generation = Generation(steps.batch_begins(), _is_speculative(model, keywords))
        steps.generating_threads.add(threading.get_ident())
        try:
            result = original(model, *arguments, **keywords)
            if not generation.context and keywords.get("custom_generate"):
                _recorder.warn_once(f"A custom_generate that does not call {PREPARE}() is one step.")
            elif not generation.context:
                _warn(f"no batch came from {PREPARE}()")
            return result
        finally:
            generation.end_step()
            steps.generating_threads.discard(threading.get_ident())
            _thread.generation = None

    return run


def attach(module: Any) -> None:
    """Wraps transformers.generation.utils."""
    mixin = getattr(module, "GenerationMixin", None)
    if mixin is None or "generate" not in vars(mixin):
        _warn("it has no GenerationMixin.generate()")
    elif _wrap_methods(mixin):
        _wrap(mixin, "generate", _generate)

"""Detects evaluation between training steps.

A model that is called without gradients may be evaluating. It may also be a teacher whose output the step is
about to use. Only later events show which. The calls were evaluation if the program then:

- fetches another batch, unless every step fetches one from a second loader;
- trains the model that ran in evaluation mode, on a batch other than the one that it was just given; or
- trains after several such calls whose input came from no loader, and the previous step made no such call.

If a backward pass comes first, the calls were part of the forward pass. For example:

    fetch, teacher(x) without gradients, student(x), backward     the teacher's call is forward
    fetch, model(x) without gradients, fetch                      the model's call is evaluation
"""

from __future__ import annotations

from time import monotonic_ns

from . import _recorder


class Evaluation:
    def __init__(self) -> None:
        self.is_candidate = False  # there has been a call without gradients since the last training
        self._models: set[int] = set()  # the models that have run in evaluation mode since then
        self._calls = 0  # the number of such calls of models with parameters
        self._is_routine = True  # the previous step had such a call too, or there is no previous step
        self._seen_in_step = False
        self._count = 0
        self._window = 0
        self._fetched_ns = 0  # the start time of a fetch whose batch has not been used yet
        self._last_loader = 0
        self._batch_loader = 0  # the loader that supplied the batch of the latest such call
        self._start_ns = self._end_ns = self._confirmed_ns = 0

    def fetch_begins(self, loader: int) -> bool:
        """Notes the start of a fetch. Returns whether it follows evaluation."""
        if self._confirmed_ns or self._batch_loader in (0, loader) or not self._is_routine:
            self.confirm()
        self._fetched_ns, self._last_loader = self._fetched_ns or monotonic_ns(), loader
        return self._confirmed_ns != 0

    def fetch_found_nothing(self) -> None:
        """Notes that a loader is exhausted. If it supplied an evaluation, that evaluation ends here."""
        if self._end_ns and self._batch_loader == self._last_loader:
            self._end_ns = self._confirmed_ns = monotonic_ns()
        self._fetched_ns = self._batch_loader = 0

    def call_begins(self, model: int, has_parameters: bool, in_evaluation_mode: bool) -> None:
        if not self.is_candidate:
            self.is_candidate, self._window = True, _recorder.window()
            self._start_ns = self._fetched_ns or monotonic_ns()
        if self._fetched_ns:
            self._fetched_ns, self._batch_loader = 0, self._last_loader
        self._seen_in_step = True
        self._calls += has_parameters
        if in_evaluation_mode:
            self._models.add(model)

    def end(self) -> None:
        """Notes the end of a call that may be evaluation."""
        self._end_ns = monotonic_ns()

    def confirm(self) -> None:
        """Decides that the calls so far were evaluation."""
        self._confirmed_ns = self._end_ns

    def is_ended_by(self, model: int) -> bool:
        """Returns whether a call of `model` in training mode, with gradients, ends an evaluation."""
        if self._batch_loader and not self._fetched_ns:
            return False
        if self._fetched_ns and self._confirmed_ns:
            return False  # the fetch has already ended the evaluation and begun the step
        return model in self._models or (self._calls > 1 and not self._is_routine)

    def training_continues(self) -> None:
        """Writes the evaluation if it was confirmed, and discards the calls that were not."""
        self._fetched_ns = 0
        if not self.is_candidate:
            return
        if self._confirmed_ns and self._window == _recorder.window():
            _recorder.evaluation_found(self._count, self._start_ns, self._confirmed_ns)
            self._count += 1
        self.is_candidate = False
        self._end_ns = self._confirmed_ns = self._calls = self._batch_loader = 0
        self._models.clear()

    def step_ended(self) -> None:
        self.training_continues()
        self._is_routine, self._seen_in_step = self._seen_in_step, False

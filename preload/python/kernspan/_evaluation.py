"""Finds the evaluation between training steps.

A model that is called without gradients may be evaluating, or may be a teacher whose output the step is about
to use. Only what follows tells. The calls were evaluation if the program then:

- fetches another batch, unless each step does that from a second loader;
- trains the model that ran in evaluation mode, but not on the batch that it has just been given;
- trains after several such calls on no loader's batch, which the step before did not make.

If a backward pass comes first, they were a part of the forward pass.
"""

from __future__ import annotations

from time import monotonic_ns

from . import _recorder


class Evaluation:
    def __init__(self) -> None:
        self.suspected = False  # a call since the last training computed no gradients
        self._models: set[int] = set()  # those that have run in evaluation mode since then
        self._calls = 0  # of models, since then
        self._is_routine = True  # the step before had such a call too, or there is no step before
        self._seen_in_step = False
        self._count = 0
        self._window = 0
        self._fetched_ns = 0  # the start of a fetch whose batch nothing has used yet
        self._last_loader = 0
        self._fed_by = 0  # the loader whose batch the latest of those calls had
        self._start_ns = self._end_ns = self._confirmed_ns = 0

    def fetch_begins(self, loader: int) -> bool:
        """Whether it follows evaluation."""
        if self._confirmed_ns or self._fed_by in (0, loader) or not self._is_routine:
            self.confirm()
        self._fetched_ns, self._last_loader = self._fetched_ns or monotonic_ns(), loader
        return self._confirmed_ns != 0

    def fetch_found_nothing(self) -> None:
        """The end of the loader that fed it is the evaluation's too."""
        if self._end_ns and self._fed_by == self._last_loader:
            self._end_ns = self._confirmed_ns = monotonic_ns()
        self._fetched_ns = self._fed_by = 0

    def call_begins(self, model: int, has_parameters: bool, in_evaluation_mode: bool) -> None:
        if not self.suspected:
            self.suspected, self._window = True, _recorder.window()
            self._start_ns = self._fetched_ns or monotonic_ns()
        if self._fetched_ns:
            self._fetched_ns, self._fed_by = 0, self._last_loader
        self._seen_in_step = True
        self._calls += has_parameters
        if in_evaluation_mode:
            self._models.add(model)

    def end(self) -> None:
        """The call has ended."""
        self._end_ns = monotonic_ns()

    def confirm(self) -> None:
        self._confirmed_ns = self._end_ns

    def is_ended_by(self, model: int) -> bool:
        """For a call in training mode, with gradients."""
        if self._fed_by and not self._fetched_ns:
            return False
        if self._fetched_ns and self._confirmed_ns:
            return False  # the fetch has ended it, and has begun the step
        return model in self._models or (self._calls > 1 and not self._is_routine)

    def training_goes_on(self) -> None:
        """Writes what was confirmed, and forgets the rest."""
        self._fetched_ns = 0
        if not self.suspected:
            return
        if self._confirmed_ns and self._window == _recorder.window():
            _recorder.evaluation_found(self._count, self._start_ns, self._confirmed_ns)
            self._count += 1
        self.suspected = False
        self._end_ns = self._confirmed_ns = self._calls = self._fed_by = 0
        self._models.clear()

    def step_ended(self) -> None:
        self.training_goes_on()
        self._is_routine, self._seen_in_step = self._seen_in_step, False

"""Finds the evaluation between training steps.

A model that is called without gradients may be evaluating, or may be a teacher whose output the step is about to
use. Only what follows tells. If the program goes on to another batch, or back to training that same model, the
call was evaluation. If a backward pass comes first, it was a part of the forward pass.
"""

from __future__ import annotations

from time import monotonic_ns

from . import _recorder


class Evaluation:
    def __init__(self) -> None:
        self.models: set[int] = set()  # those that have run in evaluation mode since the last training
        self.suspected = False  # a call since the last training computed no gradients
        self._count = 0
        self._window = 0
        self._fetched_ns = 0  # the start of a fetch whose batch nothing has used yet
        self._last_fetch_had_a_call = False
        self._start_ns = self._end_ns = self._confirmed_ns = 0

    def fetch_begins(self) -> None:
        self.confirm()
        self._fetched_ns = self._fetched_ns or monotonic_ns()

    def fetch_found_nothing(self) -> None:
        """The loader's end is the evaluation's too, once."""
        if self._end_ns and self._last_fetch_had_a_call:
            self._end_ns = self._confirmed_ns = monotonic_ns()
        self._fetched_ns, self._last_fetch_had_a_call = 0, False

    def call_begins(self, model: int, in_evaluation_mode: bool) -> None:
        if not self.suspected:
            self.suspected, self._window = True, _recorder.window()
            self._start_ns = self._fetched_ns or monotonic_ns()
        self._last_fetch_had_a_call = self._fetched_ns != 0
        self._fetched_ns = 0
        if in_evaluation_mode:
            self.models.add(model)

    def end(self) -> None:
        """The call has ended."""
        self._end_ns = monotonic_ns()

    def confirm(self) -> None:
        self._confirmed_ns = self._end_ns

    def training_goes_on(self) -> None:
        """Writes what was confirmed, and forgets the rest."""
        self._fetched_ns = 0
        if not self.suspected:
            return
        if self._confirmed_ns and self._window == _recorder.window():
            _recorder.evaluation_found(self._count, self._start_ns, self._confirmed_ns)
            self._count += 1
        self.suspected = False
        self._end_ns = self._confirmed_ns = 0
        self.models.clear()

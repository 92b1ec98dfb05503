"""Finds a program's steps.

What ends a step is known only in hindsight, so each way of telling keeps a series of its own. A step is
written when it has ended, and the analyzer takes the best series that has any. The best one so far also tells
the recorder of each step's start, for --steps.
"""

from __future__ import annotations

import itertools
from time import monotonic_ns

from . import _recorder

# KspanStepCause
AFTER_BARE_CALL, AFTER_CALL, AFTER_BACKWARD, AFTER_OPTIMIZER, AFTER_MARK = range(1, 6)


class Step:
    def __init__(self, cause: int, number: int, leads: bool) -> None:
        if leads:
            _recorder.step_begins(number)
        self.cause = cause
        self.number = number
        self.window = _recorder.window()
        self.start_ns = monotonic_ns()

    def end(self) -> None:
        """May be called again, to make it longer. One that was not recorded from its start is left out."""
        if self.window == _recorder.window():
            _recorder.step_found(self.cause, self.number, self.start_ns, monotonic_ns())


class Steps:
    def __init__(self) -> None:
        self.enabled = _recorder.present
        self._best = AFTER_BARE_CALL
        self._call_numbers = {AFTER_BARE_CALL: itertools.count(), AFTER_CALL: itertools.count()}

        self._training: Step | None = None
        self._finished: Step | None = None
        self._optimizers: set[int] = set()  # those that have stepped in the finished step
        self._has_new_optimizer = False  # one was made since then, and takes no turn in that step
        self._evaluating = False  # since the last training
        self._learning = False  # the open step has begun to compute gradients
        self._evaluated: set[int] = set()  # the models that it has run in evaluation mode

        self._by_hand: Step | None = None
        self._backward_done = False

        self._marked: Step | None = None
        self._worked_since_mark = self._ever_worked = False

    def _begin(self, cause: int, number: int) -> Step:
        is_sure = cause != AFTER_MARK or self._best == cause or number == 0
        return Step(cause, number, leads=cause >= self._best and is_sure)

    def _expect(self, cause: int) -> None:
        self._best = max(self._best, cause)

    def scope_begins(self) -> None:
        self._worked_since_mark = self._ever_worked = True
        if self._marked is None and self.enabled:
            self._marked = self._begin(AFTER_MARK, 0)

    def _work_begins(self, after_evaluation: bool) -> None:
        if self._training is None or (after_evaluation and not self._learning):
            number = self._training.number if self._training else 0
            self._training = Step(AFTER_OPTIMIZER, number, leads=self._best == AFTER_OPTIMIZER)
            self._evaluated.clear()
        if self._by_hand is None:
            self._by_hand = Step(AFTER_BACKWARD, 0, leads=False)
        elif self._backward_done and self._best == AFTER_BACKWARD:
            self._by_hand.end()
            self._by_hand = self._begin(AFTER_BACKWARD, self._by_hand.number + 1)
        self._backward_done = False
        self.scope_begins()

    def fetch_begins(self) -> None:
        if self.enabled:
            self._work_begins(after_evaluation=self._evaluating)

    def call_begins(self, model: int, has_parameters: bool, training: bool, with_grad: bool) -> Step | None:
        """An outermost module is called. Gives the step that the call is, if nothing better is known."""
        if not self.enabled:
            return None
        cause = AFTER_CALL if has_parameters else AFTER_BARE_CALL
        self._expect(cause)
        step = self._begin(cause, next(self._call_numbers[cause])) if cause == self._best else None
        self._work_begins(after_evaluation=training and with_grad and model in self._evaluated)
        if has_parameters and with_grad and training:
            self._learning, self._evaluating = True, False
        elif not training and not with_grad:
            self._evaluating = True
            self._evaluated.add(model)
        # An optimizer that exists need not be used.
        if step is None and has_parameters and self._finished is None:
            step = Step(cause, next(self._call_numbers[cause]), leads=False)
        return step

    def backward_begins(self) -> None:
        if self.enabled:
            if self._training is None:
                self._work_begins(after_evaluation=False)
            self._learning = self._worked_since_mark = True

    def backward_ended(self) -> None:
        if self.enabled:
            self._expect(AFTER_BACKWARD)
            self._backward_done = True

    def optimizer_made(self) -> None:
        self._expect(AFTER_OPTIMIZER)
        self._has_new_optimizer = True

    def optimizer_stepped(self, optimizer: int) -> None:
        """Where several optimizers take turns, a step lasts until one of them comes again."""
        if not self.enabled or self._training is None:
            return
        self._expect(AFTER_OPTIMIZER)
        if self._finished is None or optimizer in self._optimizers or self._has_new_optimizer:
            self._finished = self._training
            self._optimizers.clear()
        self._optimizers.add(optimizer)
        self._finished.end()
        self._training = self._begin(AFTER_OPTIMIZER, self._finished.number + 1)
        self._learning = self._evaluating = self._has_new_optimizer = False
        self._evaluated.clear()

    def mark(self) -> None:
        if not self.enabled:
            return
        self._expect(AFTER_MARK)
        if self._marked:
            self._marked.end()
        self._marked = self._begin(AFTER_MARK, self._marked.number + 1 if self._marked else 0)
        self._worked_since_mark = False

    def program_ends(self) -> None:
        if self._best == AFTER_MARK and self._marked and (self._worked_since_mark or not self._ever_worked):
            self._marked.end()
        elif self._best <= AFTER_OPTIMIZER and self._by_hand and self._backward_done:
            self._by_hand.end()


steps = Steps()

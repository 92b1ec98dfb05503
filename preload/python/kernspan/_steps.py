"""Finds a program's steps.

What ends a step is known only in hindsight, so each way of telling keeps a series of its own. A step is
written when it has ended, and the analyzer takes the best series that has any. The best one so far also tells
the recorder of each step's start, for --steps.

A training step is written from its first fetch or call to the end of its optimizer. What lies between two of
them, such as reading the loss, is shared out by the analyzer, which can see the host wait.
"""

from __future__ import annotations

import itertools
from threading import get_ident
from time import monotonic_ns

from . import _recorder
from ._evaluation import Evaluation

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


class Call:
    """An outermost call of a module, as far as it matters for steps."""

    __slots__ = ("evaluation", "step")

    def __init__(self, step: Step | None, evaluation: Evaluation | None) -> None:
        self.step, self.evaluation = step, evaluation

    def end(self) -> None:
        if self.step:
            self.step.end()
        if self.evaluation:
            self.evaluation.end()


class Script:
    """What the capture of a CUDA graph held, and each replay therefore does."""

    def __init__(self) -> None:
        self.call = (0, False, True, True)  # the arguments of Steps.call_begins()
        self.backward = False
        self.optimizers: list[int] = []


class Steps:
    def __init__(self) -> None:
        self.enabled = _recorder.present
        self.capture: Script | None = None  # while there is one, it is told in place of the steps
        self._best = AFTER_BARE_CALL
        self._call_numbers = {AFTER_BARE_CALL: itertools.count(), AFTER_CALL: itertools.count()}
        self._evaluation = Evaluation()
        self._trainer = 0  # the thread that last ran a backward pass

        self._training: Step | None = None
        self._finished: Step | None = None
        self._optimizers: set[int] = set()  # those that have stepped in the finished step
        self._has_new_optimizer = False  # one was made since then, and takes no turn in that step
        self._known_optimizers: set[int] = set()
        self._has_fetched = False  # since the last optimizer's step
        self._has_model = False  # a module with parameters has been called
        self.optimizer_steps = 0
        self._learning = False  # the open step has begun to compute gradients
        self._false_start = False  # all that it has done was to find a loader empty, or to warm up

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
        starts_over = (after_evaluation or self._false_start) and not self._learning
        if self._training is None or starts_over:
            number = self._finished.number + 1 if self._finished else 0
            self._training = Step(AFTER_OPTIMIZER, number, leads=self._best == AFTER_OPTIMIZER)
        if self._by_hand is None:
            self._by_hand = Step(AFTER_BACKWARD, 0, leads=False)
        elif self._backward_done and self._best == AFTER_BACKWARD:
            self._by_hand.end()
            self._by_hand = self._begin(AFTER_BACKWARD, self._by_hand.number + 1)
        elif starts_over and self._best == AFTER_BACKWARD:
            self._by_hand = self._begin(AFTER_BACKWARD, self._by_hand.number)
        self._backward_done = self._false_start = False
        self.scope_begins()

    def _follows_fetches(self) -> bool:
        """A thread that only fetches ahead does so at any time."""
        return self.enabled and self._trainer in (0, get_ident())

    def fetch_begins(self, loader: int) -> None:
        if self._follows_fetches():
            self._has_fetched = True
            self._work_begins(after_evaluation=self._evaluation.fetch_begins(loader))

    def fetch_found_nothing(self) -> None:
        if self._follows_fetches():
            self._false_start = True
            self._evaluation.fetch_found_nothing()

    def is_between_steps(self, has_parameters: bool) -> bool:
        """A module with no parameters that follows the optimizer, such as a metric, begins no step."""
        return (
            self._has_model
            and not (has_parameters or self._training or self.capture)
            and bool(self._finished)
        )

    def call_begins(self, model: int, has_parameters: bool, training: bool, with_grad: bool) -> Call | None:
        """An outermost module is called. The call is a step itself, if nothing better is known."""
        if not self.enabled:
            return None
        if self.capture:
            if not self.capture.call[1]:
                self.capture.call = model, has_parameters, training, with_grad
            return None
        if self.is_between_steps(has_parameters):
            return None
        self._has_model |= has_parameters
        cause = AFTER_CALL if has_parameters else AFTER_BARE_CALL
        self._expect(cause)
        step = self._begin(cause, next(self._call_numbers[cause])) if cause == self._best else None
        evaluation = self._evaluation
        learns = has_parameters and with_grad and training
        resumes = learns and evaluation.is_ended_by(model)
        self._work_begins(after_evaluation=resumes)
        may_evaluate = not learns and (has_parameters or (evaluation.suspected and not with_grad))
        if resumes:
            evaluation.confirm()
        if learns:
            self._learning = True
            evaluation.training_goes_on()
        elif may_evaluate:
            evaluation.call_begins(model, has_parameters, in_evaluation_mode=not training and not with_grad)
        # An optimizer that exists need not be used.
        if step is None and has_parameters and self._finished is None:
            step = Step(cause, next(self._call_numbers[cause]), leads=False)
        return Call(step, evaluation if may_evaluate else None) if step or may_evaluate else None

    def capture_begins(self, is_nested: bool) -> Script:
        """What came before it and the first optimizer's step only warmed up for it."""
        if self._finished is None and not is_nested:
            self._learning, self._false_start = False, True
        self.capture = Script()
        return self.capture

    def backward_begins(self) -> None:
        if self.enabled and not self.capture:
            if self._training is None or self._false_start:
                self._work_begins(after_evaluation=False)
            self._learning = self._worked_since_mark = True
            self._trainer = get_ident()
            self._evaluation.training_goes_on()

    def backward_ended(self) -> None:
        if self.capture:
            self.capture.backward = True
        elif self.enabled:
            self._expect(AFTER_BACKWARD)
            self._backward_done = True
            self._learning = self._best > AFTER_BACKWARD

    def optimizer_made(self) -> None:
        self._expect(AFTER_OPTIMIZER)
        self._has_new_optimizer = True

    def optimizer_stepped(self, optimizer: int) -> None:
        """Where several optimizers take turns, a step lasts until one of them comes again.

        One that first comes after other steps, and with a batch of its own, begins a new stage of training.
        """
        self.optimizer_steps += 1
        if self.capture:
            self.capture.optimizers.append(optimizer)
            return
        if not self.enabled or (self._training is None and self._finished is None):
            return
        self._expect(AFTER_OPTIMIZER)
        is_late = self._finished and self._finished.number > 0 and optimizer not in self._known_optimizers
        is_new_stage = self._has_new_optimizer or (is_late and self._has_fetched)
        if self._finished is None or optimizer in self._optimizers or is_new_stage:
            if self._training is None:
                self._work_begins(after_evaluation=False)
            self._finished = self._training
            self._optimizers.clear()
        self._optimizers.add(optimizer)
        self._known_optimizers.add(optimizer)
        assert self._finished is not None
        self._finished.end()
        self._training = None
        self._learning = self._has_new_optimizer = self._has_fetched = False
        self._evaluation.step_ended()

    def mark(self) -> None:
        if not self.enabled:
            return
        self._expect(AFTER_MARK)
        if self._marked:
            self._marked.end()
        self._marked = self._begin(AFTER_MARK, self._marked.number + 1 if self._marked else 0)
        self._worked_since_mark = False

    def program_ends(self) -> None:
        if self._trainer:
            self._evaluation.confirm()
            self._evaluation.training_goes_on()
        if self._best == AFTER_MARK and self._marked and (self._worked_since_mark or not self._ever_worked):
            self._marked.end()
        elif self._best <= AFTER_OPTIMIZER and self._by_hand and self._backward_done:
            self._by_hand.end()


steps = Steps()

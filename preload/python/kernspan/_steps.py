"""Detects a program's steps.

The shim cannot know in advance whether a program will use an optimizer, only run backward passes, or only
call a model. So it keeps a separate series of steps for each cause that can end a step, from AFTER_BARE_CALL
(the weakest) to AFTER_MARK (the strongest). A step is written when it has ended, and the analyzer uses the
strongest series that has any steps. The strongest series so far also reports the start of each step to the
recorder, for --steps.

For example, this loop accumulates gradients over two batches:

    fetch, model(x), backward, fetch, model(x), backward, optimizer.step(), loss.item(), fetch, ...
    |-------------------- AFTER_OPTIMIZER step 0 -------------------------|              |-- step 1

The first two model calls are also written as AFTER_CALL steps, in case the optimizer is never used, and the
analyzer ignores them. A training step is written from its first fetch or call to the end of its optimizer.
The analyzer divides the time between two steps, here `loss.item()`, because only it can see where the host
waits for the device.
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
    """A step that has begun. With `drives_window`, its start is reported to the recorder, for --steps."""

    def __init__(self, cause: int, number: int, leads: bool) -> None:
        if leads:
            _recorder.step_begins(number)
        self.cause = cause
        self.number = number
        self.window = _recorder.window()
        self.start_ns = monotonic_ns()

    def end(self) -> None:
        """Writes the step, unless it began outside the current window. A second call extends the step."""
        if self.window == _recorder.window():
            _recorder.step_found(self.cause, self.number, self.start_ns, monotonic_ns())


class Call:
    """A call of an outermost module, with the step and the evaluation that end when it returns."""

    __slots__ = ("evaluation", "step")

    def __init__(self, step: Step | None, evaluation: Evaluation | None) -> None:
        self.step, self.evaluation = step, evaluation

    def end(self) -> None:
        if self.step:
            self.step.end()
        if self.evaluation:
            self.evaluation.end()


class Script:
    """The events that happened during the capture of a CUDA graph. Each replay repeats them."""

    def __init__(self) -> None:
        self.call = (0, False, True, True)  # the arguments of Steps.call_begins()
        self.backward = False
        self.optimizers: list[int] = []


class Steps:
    def __init__(self) -> None:
        self.enabled = _recorder.present
        self.capture: Script | None = None  # during a graph capture, events go here and make no steps
        self._best = AFTER_BARE_CALL  # the strongest cause seen so far
        self._call_numbers = {AFTER_BARE_CALL: itertools.count(), AFTER_CALL: itertools.count()}
        self._evaluation = Evaluation()
        self._trainer = 0  # the thread that last ran a backward pass

        self._training: Step | None = None  # the open AFTER_OPTIMIZER step
        self._finished: Step | None = None  # the last such step that has ended
        self._optimizers: set[int] = set()  # the optimizers that ran in the finished step
        self._has_new_optimizer = False  # an optimizer was created since then, so it cannot extend that step
        self._known_optimizers: set[int] = set()
        self._has_fetched = False  # a batch was fetched since the last optimizer step
        self._has_model = False  # a module with parameters has been called
        self.optimizer_steps = 0
        self._learning = False  # the open step has begun to compute gradients
        self._false_start = False  # the open step has only found a loader empty, or only warmed up

        self._by_hand: Step | None = None  # the open AFTER_BACKWARD step
        self._backward_done = False

        self._marked: Step | None = None  # the open AFTER_MARK step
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
        """Returns False on a prefetching thread, whose fetches happen at any time and do not start steps."""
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
        """Returns True for a module without parameters, such as a metric, that is called after the optimizer.

        Such a call does not begin a step.
        """
        return (
            self._has_model
            and not (has_parameters or self._training or self.capture)
            and bool(self._finished)
        )

    def call_begins(self, model: int, has_parameters: bool, training: bool, with_grad: bool) -> Call | None:
        """Notes the call of an outermost module. The call is itself a step if no stronger cause is known."""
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
        # The program has created an optimizer, but may never use it. So calls are written as steps until it
        # does.
        if step is None and has_parameters and self._finished is None:
            step = Step(cause, next(self._call_numbers[cause]), leads=False)
        return Call(step, evaluation if may_evaluate else None) if step or may_evaluate else None

    def capture_begins(self, is_nested: bool) -> Script:
        """Starts to note a capture's events. If no optimizer has run yet, the work so far was only warm-up."""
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
        """Ends a training step, or extends the one that has just ended.

        If several optimizers take turns, as in a GAN, a step lasts until one of them runs again. But an
        optimizer that first runs after several steps, on a batch of its own, begins a new stage of training
        and a new step.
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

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

    def __init__(self, cause: int, number: int, drives_window: bool) -> None:
        if drives_window:
            _recorder.step_begins(number)
        self.cause = cause
        self.number = number
        self.window = _recorder.window()
        self.start_ns = monotonic_ns()

    def end(self, label: bytes | None = None) -> None:
        """Writes the step, unless it began outside the current window. A second call extends the step."""
        if self.window == _recorder.window():
            _recorder.step_found(self.cause, self.number, self.start_ns, monotonic_ns(), label)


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


class CapturedEvents:
    """The events that happened during the capture of a CUDA graph. Each replay repeats them."""

    def __init__(self) -> None:
        self.call = (0, False, True, True)  # the arguments of Steps.call_begins()
        self.backward = False
        self.optimizers: list[int] = []


class Steps:
    def __init__(self) -> None:
        self.enabled = _recorder.present
        self.capture: CapturedEvents | None = None  # during a graph capture, events go here and make no steps
        self._strongest_cause = AFTER_BARE_CALL
        self._call_numbers = {AFTER_BARE_CALL: itertools.count(), AFTER_CALL: itertools.count()}
        self._evaluation = Evaluation()
        self._training_thread = 0  # the thread that last ran a backward pass

        self._training_step: Step | None = None  # the open AFTER_OPTIMIZER step
        self._finished_step: Step | None = None  # the last such step that has ended
        self._optimizers: set[int] = set()  # the optimizers that ran in the finished step
        self._has_new_optimizer = False  # an optimizer was created since then, so it cannot extend that step
        self._known_optimizers: set[int] = set()
        self._has_fetched = False  # a batch was fetched since the last optimizer step
        self._has_model = False  # a module with parameters has been called
        self.optimizer_steps = 0
        self._computes_gradients = False  # the open step has begun to compute gradients
        self._false_start = False  # the open step has only found a loader empty, or only warmed up

        self._backward_step: Step | None = None  # the open AFTER_BACKWARD step
        self._backward_done = False

        self._marked_step: Step | None = None  # the open AFTER_MARK step
        self._worked_since_mark = self._ever_worked = False

        # An engine or generate() makes a step of each batch, so its calls of the model are not steps.
        self._has_engine = False
        self.generating_threads: set[int] = set()

    def _begin(self, cause: int, number: int) -> Step:
        is_sure = cause != AFTER_MARK or self._strongest_cause == cause or number == 0
        return Step(cause, number, drives_window=cause >= self._strongest_cause and is_sure)

    def _note_cause(self, cause: int) -> None:
        self._strongest_cause = max(self._strongest_cause, cause)

    def scope_begins(self) -> None:
        self._worked_since_mark = self._ever_worked = True
        if self._marked_step is None and self.enabled:
            self._marked_step = self._begin(AFTER_MARK, 0)

    def _work_begins(self, after_evaluation: bool) -> None:
        starts_over = (after_evaluation or self._false_start) and not self._computes_gradients
        if self._training_step is None or starts_over:
            number = self._finished_step.number + 1 if self._finished_step else 0
            self._training_step = Step(
                AFTER_OPTIMIZER, number, drives_window=self._strongest_cause == AFTER_OPTIMIZER
            )
        if self._backward_step is None:
            self._backward_step = Step(AFTER_BACKWARD, 0, drives_window=False)
        elif self._backward_done and self._strongest_cause == AFTER_BACKWARD:
            self._backward_step.end()
            self._backward_step = self._begin(AFTER_BACKWARD, self._backward_step.number + 1)
        elif starts_over and self._strongest_cause == AFTER_BACKWARD:
            self._backward_step = self._begin(AFTER_BACKWARD, self._backward_step.number)
        self._backward_done = self._false_start = False
        self.scope_begins()

    def _follows_fetches(self) -> bool:
        """Returns False on a prefetching thread, whose fetches happen at any time and do not start steps."""
        return self.enabled and self._training_thread in (0, get_ident())

    def fetch_begins(self, loader: int) -> None:
        if self._follows_fetches():
            self._has_fetched = True
            self._work_begins(after_evaluation=self._evaluation.fetch_begins(loader))

    def fetch_found_nothing(self) -> None:
        if self._follows_fetches():
            self._false_start = True
            self._evaluation.fetch_found_nothing()

    def engine_starts(self) -> None:
        self._has_engine = True
        _recorder.engine_found()

    def wants_batches(self) -> bool:
        """Returns False in a program that trains or marks its steps, where generation is a part of a step."""
        only_made_optimizer = self._strongest_cause == AFTER_OPTIMIZER and not (
            self._training_thread or self.optimizer_steps
        )
        return (
            self.enabled and (self._strongest_cause <= AFTER_CALL or only_made_optimizer) and not self.capture
        )

    def batch_begins(self) -> Step:
        self._note_cause(AFTER_CALL)
        self.scope_begins()
        return self._begin(AFTER_CALL, next(self._call_numbers[AFTER_CALL]))

    def is_between_steps(self, has_parameters: bool) -> bool:
        """Returns True for a module without parameters, such as a metric, that is called after the optimizer.

        Such a call does not begin a step.
        """
        return (
            self._has_model
            and not (has_parameters or self._training_step or self.capture)
            and bool(self._finished_step)
        )

    def call_begins(self, model: int, has_parameters: bool, training: bool, with_grad: bool) -> Call | None:
        """Notes a call of an outermost module. The call is itself a step if no stronger cause is known."""
        if not self.enabled:
            return None
        if self.capture:
            if not self.capture.call[1]:
                self.capture.call = model, has_parameters, training, with_grad
            return None
        is_served = get_ident() in self.generating_threads or (self._has_engine and self.wants_batches())
        if (is_served and self._strongest_cause <= AFTER_CALL) or self.is_between_steps(has_parameters):
            return None
        self._has_model |= has_parameters
        cause = AFTER_CALL if has_parameters else AFTER_BARE_CALL
        self._note_cause(cause)
        step = self._begin(cause, next(self._call_numbers[cause])) if cause == self._strongest_cause else None
        evaluation = self._evaluation
        trains = has_parameters and with_grad and training
        resumes = trains and evaluation.is_ended_by(model)
        self._work_begins(after_evaluation=resumes)
        may_evaluate = not trains and (has_parameters or (evaluation.is_candidate and not with_grad))
        if resumes:
            evaluation.confirm()
        if trains:
            self._computes_gradients = True
            evaluation.training_continues()
        elif may_evaluate:
            evaluation.call_begins(model, has_parameters, in_evaluation_mode=not training and not with_grad)
        # The program has created an optimizer, but may never use it. So calls are written as steps until it
        # does.
        if step is None and has_parameters and self._finished_step is None and not is_served:
            step = Step(cause, next(self._call_numbers[cause]), drives_window=False)
        return Call(step, evaluation if may_evaluate else None) if step or may_evaluate else None

    def capture_begins(self, is_nested: bool) -> CapturedEvents:
        """Starts to note the events of a capture. Work before it is warm-up, if no optimizer has run."""
        if self._finished_step is None and not is_nested:
            self._computes_gradients, self._false_start = False, True
        self.capture = CapturedEvents()
        return self.capture

    def backward_begins(self) -> None:
        if self.enabled and not self.capture:
            if self._training_step is None or self._false_start:
                self._work_begins(after_evaluation=False)
            self._computes_gradients = self._worked_since_mark = True
            self._training_thread = get_ident()
            self._evaluation.training_continues()

    def backward_ended(self) -> None:
        if self.capture:
            self.capture.backward = True
        elif self.enabled:
            self._note_cause(AFTER_BACKWARD)
            self._backward_done = True
            self._computes_gradients = self._strongest_cause > AFTER_BACKWARD

    def optimizer_made(self) -> None:
        self._note_cause(AFTER_OPTIMIZER)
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
        if not self.enabled or (self._training_step is None and self._finished_step is None):
            return
        self._note_cause(AFTER_OPTIMIZER)
        is_late = (
            self._finished_step and self._finished_step.number > 0 and optimizer not in self._known_optimizers
        )
        is_new_stage = self._has_new_optimizer or (is_late and self._has_fetched)
        if self._finished_step is None or optimizer in self._optimizers or is_new_stage:
            if self._training_step is None:
                self._work_begins(after_evaluation=False)
            self._finished_step = self._training_step
            self._optimizers.clear()
        self._optimizers.add(optimizer)
        self._known_optimizers.add(optimizer)
        assert self._finished_step is not None
        self._finished_step.end()
        self._training_step = None
        self._computes_gradients = self._has_new_optimizer = self._has_fetched = False
        self._evaluation.step_ended()

    def mark(self) -> None:
        if not self.enabled:
            return
        self._note_cause(AFTER_MARK)
        if self._marked_step:
            self._marked_step.end()
        self._marked_step = self._begin(AFTER_MARK, self._marked_step.number + 1 if self._marked_step else 0)
        self._worked_since_mark = False

    def program_ends(self) -> None:
        if self._training_thread:
            self._evaluation.confirm()
            self._evaluation.training_continues()
        if (
            self._strongest_cause == AFTER_MARK
            and self._marked_step
            and (self._worked_since_mark or not self._ever_worked)
        ):
            self._marked_step.end()
        elif self._strongest_cause <= AFTER_OPTIMIZER and self._backward_step and self._backward_done:
            self._backward_step.end()


steps = Steps()

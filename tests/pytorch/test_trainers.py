"""Real trainers and optimizers that take a closure, on the CPU."""

import json

import pytest
from harness import health, report, row
from pytorch.running import run_python

MILLISECOND_NS = 1_000_000

both_modes = pytest.mark.parametrize("options", [[], ["--light"]], ids=["full", "light"])


@both_modes
@pytest.mark.parametrize(("trainer", "evaluations"), [("lightning", 3), ("transformers", 2)])
def test_a_trainers_phases_hold_the_sleeps_that_were_put_in_them(tmp_path, trainer, evaluations, options):
    """Lightning also evaluates once before it trains."""
    tables = report(run_python(tmp_path, "trainers.py", trainer, options=options).trace)
    assert (health(tables), [step["step"] for step in tables["steps"]]) == ({}, list(range(6)))
    phases = {phase["phase"]: phase for phase in tables["model"]}
    assert [phases[name]["calls"] for name in ("forward", "backward", "evaluation")] == [6, 6, evaluations]
    least_ms = {"forward": 6 * 30, "backward": 6 * 20, "evaluation": evaluations * 2 * 30, "other": 5 * 10}
    for name, milliseconds in least_ms.items():
        assert phases[name]["cpu_ns"] >= milliseconds * MILLISECOND_NS, name
    # No time counts twice, so none of those sleeps is also in the optimizer.
    in_steps = report(tmp_path / "run.kspan", "--steps", "0:5")["model"]
    assert sum(phase["cpu_ns"] for phase in in_steps[1:]) == row(in_steps, phase="step")["cpu_ns"]


@both_modes
def test_each_call_of_a_closure_is_a_forward_and_a_backward_pass(tmp_path, options):
    trace = run_python(tmp_path, "clients.py", "lbfgs", "cpu", options=options).trace
    calls = {phase["phase"]: phase["calls"] for phase in report(trace)["model"]}
    assert (calls["step"], calls["forward"], calls["backward"]) == (6, 12, 12)


def test_a_child_forked_after_the_import_has_its_tensors(tmp_path):
    def peak_and_steps(mode):
        tables = report(run_python(tmp_path / mode, "clients.py", mode, "cpu").trace)
        return row(tables["memory_peaks"], place="cpu")["peak_allocated_bytes"], len(tables["steps"])

    assert peak_and_steps("forked") == peak_and_steps("eager")


def test_a_closure_in_torch_profilers_trace(tmp_path):
    def event(name, start_us, end_us, category="cpu_op", thread=1):
        return {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": thread, "ts": start_us} | {
            "dur": end_us - start_us
        }

    events = [
        event("ProfilerStep#0", 0, 100, "user_annotation"),
        event("Optimizer.step#Adam.step", 5, 95, "user_annotation"),
        event("aten::linear", 10, 30),
        event("autograd::engine::evaluate_function: MeanBackward0", 35, 45, thread=2),
        event("autograd::engine::evaluate_function: AddmmBackward0", 50, 70, thread=2),
        event("aten::_foreach_add_", 75, 90),
    ]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    times = {phase["phase"]: phase["cpu_ns"] // 1000 for phase in report(tmp_path / "trace.json")["model"]}
    assert times == {
        "step": 100,
        "dataloader": 0,
        "forward": 20,
        "backward": 30,
        "optimization": 25,
        "other": 25,
    }

"""torch.profiler itself writes these traces, on the CPU and with no schedule."""

import pytest
from harness import kernspan, report, row, rows
from pytorch.running import PACKAGE, printed, run_python

LOOPS = ["plain", "loader", "accumulation", "two_optimizers", "gan", "closure", "evaluation"]
EACH_STEP_ONCE = dict.fromkeys(range(6), 1)


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unscheduled")
    run_python(folder, "unscheduled.py", recorded=False)
    return folder


def calls_by_step(trace, *names):
    table = report(trace, "--by", "step", views="operators")["operators"]
    return [{each["step"]: each["calls"] for each in rows(table, name=name)} for name in names]


@pytest.mark.parametrize("stacks", ["", "-stacks"])
@pytest.mark.parametrize("loop", LOOPS)
def test_each_iteration_is_a_step(traces, loop, stacks):
    first, last, outside = calls_by_step(
        traces / f"{loop}{stacks}.json", "aten::sin", "aten::cos", "aten::tan"
    )
    assert (first, last, outside) == (EACH_STEP_ONCE, EACH_STEP_ONCE, {None: 2})


@pytest.mark.parametrize("loop", ["accumulation", "gan", "closure"])
def test_the_recorder_finds_the_same_steps(traces, tmp_path, loop):
    names = "aten::sin", "aten::cos", "aten::tan", "aten::linear", "aten::stack"
    recorded = run_python(tmp_path, "unscheduled.py", loop).trace
    assert calls_by_step(traces / f"{loop}.json", *names) == calls_by_step(recorded, *names)


def test_an_export_and_a_summary_have_the_same_steps(traces, tmp_path):
    kernspan("export", traces / "evaluation.json", "--to", "chrome", "-o", tmp_path / "export.json")
    kernspan("summarize", traces / "evaluation.json", "-o", tmp_path / "run.summary")
    wanted = report(traces / "evaluation.json", views="steps,model,notes")
    assert "inferred" in row(wanted["notes"])["note"]
    for path in tmp_path.iterdir():
        assert report(path, views="steps,model,notes") == wanted


def test_operators_without_a_formula(tmp_path):
    run = run_python(tmp_path, "formulas.py", recorded=False, PYTHONPATH=PACKAGE)
    tables = report(tmp_path / "formulas.json", views="uncounted,flops")
    uncounted = {each["name"] for each in tables["uncounted"]}
    assert {"aten::mm", "aten::addmm", "aten::mkldnn_rnn_layer_backward"} <= uncounted
    assert "aten::einsum" not in uncounted
    assert row(tables["flops"], name="aten::bmm")["macs"] == 100 * 10 * 100
    assert row(tables["flops"], name="aten::mm")["macs"] is None
    assert printed(run) == [[0, ["aten::mm"]]]

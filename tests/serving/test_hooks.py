"""An engine whose internals have changed runs on, and the report says what was not recorded."""

import ast
from pathlib import Path

import pytest
from harness import ROOT, report
from pytorch.running import run_python

STAND_IN = Path(__file__).with_name("programs") / "stand_in.py"
WORKER = """
class WorkerWrapperBase:
    def execute_model(self, scheduler_output):
        return "done"
def run(scheduled, number):
    return WorkerWrapperBase().execute_model(scheduled)
"""
MIXIN = """
class GenerationMixin:
    def prepare_inputs_for_generation(self, input_ids):
        return None
    def _update_model_kwargs_for_generation(self):
        pass
    def generate(self):
        self.prepare_inputs_for_generation([])
        return "done"
def run(scheduled, number):
    return GenerationMixin().generate()
"""


def recorded(folder, package, source):
    run = run_python(folder, STAND_IN, package, source)
    assert run.stdout == f"{['done'] * 3}\n"
    tables = report(run.trace)
    return tables, " ".join(each["note"] for each in tables["notes"])


def test_the_steps_are_recorded_when_only_the_other_modules_have_moved(tmp_path):
    tables, notes = recorded(tmp_path, "vllm", WORKER)
    assert [(step["kind"], step["tokens"]) for step in tables["steps"]] == [
        ("prefill", 10),
        ("decode", 1),
        ("decode", 1),
    ]
    assert "Scheduling in this version of vLLM cannot be recorded: it has no module" in notes
    assert "The steps in this version" not in notes


@pytest.mark.parametrize(
    ("package", "source", "words"),
    [
        ("vllm", WORKER.replace("execute_model", "run_model"), "it has no WorkerWrapperBase.execute_model()"),
        (
            "vllm",
            WORKER.replace("WorkerWrapperBase", "Wrapper"),
            "it has no WorkerWrapperBase.execute_model()",
        ),
        ("vllm", WORKER.replace("(scheduled)", "(number)"), "reading a batch raised AttributeError"),
        ("generate", MIXIN, "reading a step's inputs raised"),
        (
            "generate",
            MIXIN.replace("prepare_inputs_for", "inputs_of"),
            "it has no prepare_inputs_for_generation()",
        ),
        ("generate", MIXIN.replace("GenerationMixin", "Mixin"), "it has no GenerationMixin.generate()"),
    ],
    ids=["method", "class", "argument", "result", "inner_method", "mixin"],
)
def test_a_changed_engine_runs_on_with_a_note(tmp_path, package, source, words):
    tables, notes = recorded(tmp_path, package, source)
    assert words in notes
    assert tables["serving"] == []


def keys_of(path, name):
    (value,) = (
        node.value
        for node in ast.parse((ROOT / "preload/python" / path).read_text()).body
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == name
    )
    return {key.value for key in value.keys}


def test_each_module_with_a_hook_is_wrapped_when_it_is_imported():
    assert keys_of("kernspan/_engines.py", "HOOKS") <= keys_of("startup/sitecustomize.py", "_WRAPPED")

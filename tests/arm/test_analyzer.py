"""On Arm, the analyzer passes its unit tests, and answers exactly as it does on x86-64."""

import os
import re

import pytest
from arm.emulator import ARM, emulated, needs_emulator, run
from harness import KERNSPAN, ROOT

pytestmark = needs_emulator
TRACES = [
    *(path for path in sorted(ROOT.glob("tests/cases/*/*")) if path.name != "expected.json"),
    *sorted(ROOT.glob("tests/fixtures/format-*/*")),
    *sorted(ROOT.glob("tests/fixtures/summary-*/*.summary")),
]


def test_the_unit_tests_pass():
    ended = run(emulated(ARM / "tests/unit"), cwd=ROOT, text=True, env=os.environ | {"CK_FORK": "no"})
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert int(re.search(r"100%: Checks: (\d+)", ended.stdout)[1]) > 100


def answers(*arguments):
    commands = [KERNSPAN, *arguments], emulated(ARM / "bin/kernspan", *arguments)
    return [(ended.returncode, ended.stdout, ended.stderr) for ended in map(run, commands)]


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_each_case_and_stored_file_gives_the_same_json(trace):
    here, on_arm = answers("report", trace, "--format=json", "--view=all")
    assert here[1] or here[2]
    assert on_arm == here


def test_a_gate_gives_the_same_statistics():
    summaries = ROOT / "tests/fixtures/summary-2"
    here, on_arm = answers(
        "diff", summaries / "program.summary", summaries / "stacks.summary", "--format=json"
    )
    assert here[0] == 0
    assert on_arm == here

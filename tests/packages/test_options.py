"""Command lines keep their released syntax: abbreviations, repeated options, operands and --help."""

import json

import pytest
from harness import KERNSPAN, kernspan
from packages.running import run
from timeline import Timeline


@pytest.fixture
def folder(tmp_path):
    """Holds a.json, and the same trace under a name that looks like an option."""
    timeline = Timeline()
    for step in range(4):
        start = 1000 * step
        timeline.step(step, start, start + 1000)
        timeline.kernel("gemm", start + 20, start + 30, start + 700)
    timeline.write(tmp_path / "a.json")
    timeline.write(tmp_path / "-b.json")
    return tmp_path


@pytest.mark.parametrize(
    "line",
    [
        "a.json --view steps --steps 1:2 --format json",
        "--vi=STEPS a.json --steps=1:2 --form json",
        "--format csv --steps 0 --view steps --format json --steps 1:2 -- -b.json",
    ],
)
def test_a_command_line_can_be_spelled_in_many_ways(folder, line):
    tables = json.loads(kernspan("report", *line.split(), cwd=folder).stdout)["tables"]
    assert [step["step"] for step in tables["steps"]] == [1, 2]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("report a.json --ste 1", 2, "unknown option --ste"),
        ("report a.json --detail=1", 2, "--detail takes no value"),
        ("report a.json --top", 2, "--top needs a value"),
        ("report a.json --detail -xh", 2, "unknown option -x"),
        ("report a.json --steps 2:1", 2, "ends before it starts"),
        ("report a.json --steps 1:99999999999999999999", 2, "takes FIRST:LAST"),
        ("report --help --top 0", 2, "from 1 up"),
        ("pack --help --bogus", 0, ""),
        ("record --stacks wrong --help --bogus", 0, ""),
        ("doctor -s", 2, "unknown option -s"),
        ("gate --baseline a.json a.json --candidate a.json -- -b.json", 0, ""),
        ("gate --baseline a.json --candidate a.json absent", 2, "absent"),
        ("gate --baseline a.json --strict a.json", 2, "must come right after --baseline or --candidate"),
        ("gate --baseline --candidate a.json", 2, "--baseline needs a run"),
        ("gate --candidate a.json --rules a --rules b", 2, "only once"),
    ],
)
def test_each_command_line_has_its_status_and_message(folder, line, status, words):
    assert words in kernspan(*line.split(), cwd=folder, status=status).stderr


def test_record_checks_only_the_value_that_wins_and_stops_at_the_program(tmp_path):
    flags = "--stacks", "wrong", "--stacks", "ON", "-fq"
    program = "sh", "-c", 'echo "$KERNSPAN_STACKS $KERNSPAN_QUIET $0"', "--light"
    said = run(KERNSPAN, "record", *flags, *program, cwd=tmp_path, KERNSPAN_STACKS="also wrong").stdout
    assert said == "on 1 --light\n"

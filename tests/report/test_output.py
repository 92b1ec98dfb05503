"""Tests the output formats of `report`, its output files, and its usage errors."""

import csv
import io
import os
import pty
import resource
import subprocess

import pytest
from harness import CHECKED_KERNSPAN, kernspan, report
from timeline import Timeline

LONG_NAME = (
    "void at::native::elementwise<128, at::native::" + "Wrap<" * 30 + "float" + ">" * 31 + "(int, float*)"
)
HOSTILE_NAMES = ["=1+2", '<b>"a",b</b>', "a\x1b[2Jb", "a|b`c\nd", "矩阵乘法"]


@pytest.fixture
def trace(tmp_path):
    timeline = Timeline()
    timeline.step(1, 1000, 3000)
    for index, name in enumerate([LONG_NAME, *HOSTILE_NAMES]):
        timeline.kernel(name, 1010 + index * 2, 1100, 2600 - index * 100)
    return timeline.write(tmp_path / "trace.json")


def test_json_keeps_full_names_and_has_empty_tables(trace):
    tables = report(trace)
    assert [each["name"] for each in tables["kernels"]] == [LONG_NAME, *HOSTILE_NAMES]
    assert tables["memory"] == []


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_text_fits_the_terminal_and_leaves_out_empty_tables(trace, width):
    text = kernspan("report", trace, env={**os.environ, "COLUMNS": str(width)}).stdout
    # The last line is a command, which is never wrapped.
    assert max(map(len, text.splitlines()[:-1])) <= width
    assert "\n  elementw" in text
    assert "Transfers" not in text
    assert "\x1b" not in text


def test_wide_characters_keep_columns_aligned(trace):
    lines = kernspan("report", trace, "--view", "kernels").stdout.splitlines()[1:]
    assert len({len(line) + 4 * ("矩" in line) for line in lines}) == 1


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(trace, no_colour, coloured):
    reading_end, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run(
        [CHECKED_KERNSPAN, "report", trace, "--view", "api"], stdout=terminal, env=environment, check=True
    )
    assert (b"\x1b[1m" in os.read(reading_end, 4096)) == coloured
    os.close(reading_end)
    os.close(terminal)


def test_csv_keeps_names_as_text_and_converts_units(trace):
    text = kernspan("report", trace, "--format", "csv", "--view", "kernels", "--unit", "ms").stdout
    found = list(csv.DictReader(io.StringIO(text)))
    assert [each["name"] for each in found[:5]] == [
        LONG_NAME,
        "'=1+2",
        '<b>"a",b</b>',
        "a\\x1b[2Jb",
        "a|b`c\\nd",
    ]
    assert found[0]["total_ms"] == "1.500000"


def test_markdown_keeps_names_in_their_cells(trace):
    text = kernspan("report", trace, "--format", "markdown", "--view", "kernels", "--unit", "us").stdout
    assert '| `<b>"a",b</b>` | 1 | 1300.000 us |' in text
    assert "| `` a\\|b`c\\nd `` | 1 |" in text


def test_problems_come_first_whichever_table_is_asked_for(tmp_path):
    timeline = Timeline()
    timeline.kernel("early", 1000, 990, 995)
    text = kernspan("report", timeline.write(tmp_path / "trace.json"), "--view", "kernels").stdout
    assert text.startswith("Health\n  clock_skew_events: 1 ")


def test_a_file_is_replaced_only_with_force(trace, tmp_path):
    output = tmp_path / "report.txt"
    output.write_text("mine")
    assert "--force" in kernspan("report", trace, "-o", output, status=2).stderr
    assert output.read_text() == "mine"
    kernspan("report", trace, "-o", output, "--force")
    assert output.read_text() == kernspan("report", trace).stdout


def test_a_failed_write_leaves_no_file(trace, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    run = kernspan("report", trace, "-o", tmp_path / "report.txt", status=2, preexec_fn=limit_files)
    assert "report.txt: File too large" in run.stderr
    assert list(tmp_path.iterdir()) == [trace]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--view", "kernel"], "does not take 'kernel'"),
        (["--view", "api,"], "not ''"),
        (["--format", "xml"], "text, markdown, json"),
        (["--sort", "fastest"], "not 'fastest'"),
        (["--sort", "errors", "--view", "kernels"], "not 'errors'"),
        (["--by", "stream", "--view", "api"], "--by stream"),
        (["--top", "0"], "from 1 up"),
        (["--top"], "--top needs a value"),
        (["--steps", "3:1"], "ends before it starts"),
        (["--steps", "1-2"], "FIRST:LAST"),
        (["--steps", "5:9"], "no step is within"),
        (["--step-at", "absent"], "matches --step-at 'absent'"),
        (["--phase", "forward"], "TYPE=PATTERN"),
        (["--detail=1"], "--detail takes no value"),
        (["--wide"], "unknown option --wide"),
        (["-x"], "unknown option -x"),
        (["absent.json"], "absent.json"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(trace, flags, cause):
    run = kernspan("report", trace, *flags, status=2)
    assert run.stdout == ""
    assert cause in run.stderr
    assert run.stderr.count("\n") == 1

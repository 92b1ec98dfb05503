"""The default report: its opening, its length, the tables that suit a run, and the next command."""

import json
import os
import shlex
import shutil

import pytest
from harness import ROOT, kernspan, real_traces, report
from plain.plain_programs import record
from serving.engine_run import EngineRun
from simulated.device import simulate
from stopped.pickles import fragmented, write
from timeline import Timeline

CASES = ROOT / "tests/cases"


def text_of(*arguments, columns=120, **options):
    return kernspan("report", *arguments, env=os.environ | {"COLUMNS": str(columns)}, **options).stdout


def titles(text):
    return [block.splitlines()[0].split(" (")[0] for block in text.split("\n\n")]


def next_command(text):
    program, *arguments = shlex.split(text.splitlines()[-1])
    assert program == "kernspan"
    return arguments


def loop(path, kernel_us, loading_us=0, slow_step=None):
    """Ten steps of 10 ms, or of 90 ms for the slow one. Each loads its data and then runs one kernel."""
    trace, start = Timeline(), 0
    for step in range(10):
        length = 90_000 if step == slow_step else 10_000
        trace.step(step, start, start + length)
        if loading_us:
            trace.range(
                "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", start, start + loading_us
            )
        at = start + loading_us
        trace.operator("aten::mm", at + 1, at + 9)
        trace.kernel("gemm", at + 2, at + 10, at + 10 + kernel_us)
        start += length
    return trace.write(path)


def test_a_busy_gpu_gets_the_tables_of_the_device(tmp_path):
    text = text_of(loop(tmp_path / "a.json", 9800))
    assert text.split("\n\n")[0].replace("\n", " ") == (
        "A step takes 10.0 ms (the median of 10). The GPU is busy for 98% of the time in steps. "
        "No known problem was found."
    )
    assert titles(text)[1:3] == ["Phases", "Kernels"]
    assert next_command(text)[-2:] == ["--view", "about-device"]


def test_an_idle_gpu_gets_its_finding_and_the_tables_of_the_host(tmp_path):
    text = text_of(loop(tmp_path / "a.json", 1000, loading_us=8800))
    assert text.startswith("A step takes 10.0 ms (the median of 10). The GPU is busy for 10% of")
    assert text.splitlines()[3].split()[0] == "dataloader"
    assert titles(text)[1:3] == ["Findings", "Phases"]
    assert titles(text).index("CUDA calls") < titles(text).index("Operators")
    assert next_command(text)[-2:] == ["--view", "about-host"]


def test_a_slow_step_leads_to_the_slowest_steps(tmp_path):
    text = text_of(loop(tmp_path / "a.json", 9800, slow_step=6))
    assert kernspan(*next_command(text)).stdout.splitlines()[2].split()[0] == "6"


def test_a_server_opens_with_its_usual_kind_of_step(tmp_path):
    text = text_of(EngineRun().serve([10], 20).write(tmp_path / "trace.json"))
    assert text.startswith("A decode step takes ")
    assert "Serving" in titles(text)[:3]


def test_a_failed_run_opens_with_the_failure_and_says_nothing_about_speed(tmp_path):
    snapshot = text_of(write(tmp_path / "snapshot.pickle", fragmented().data()))
    assert snapshot.splitlines()[1].split() == ["out_of_memory"]
    assert "Kernels" not in titles(snapshot)
    assert next_command(snapshot)[-1] == "about-memory"


@pytest.mark.parametrize("name", ["a b.json", "it's $(x).json", "-dash.json"])
def test_the_next_command_repeats_the_trace_and_how_to_read_it(tmp_path, name):
    loop(tmp_path / name, 9800)
    text = text_of("--steps", "2:4", "--phase", "forward=my range*", "--unit", "us", "--", name, cwd=tmp_path)
    command = next_command(text)
    assert command[2:6] == ["--steps", "2:4", "--phase", "forward=my range*"]
    tables = json.loads(kernspan(*command, "--format=json", cwd=tmp_path).stdout)["tables"]
    assert tables["kernels"][0]["calls"] == 3


def test_a_files_name_cannot_act_on_the_terminal(tmp_path):
    assert "\x1b" not in text_of(loop(tmp_path / "a\x1b[31m.json", 9800))


def test_ranks_that_are_alike_share_the_table_of_the_run(tmp_path):
    shutil.copytree(CASES / "field/pipeline", tmp_path / "job")
    (run,) = [block for block in text_of(tmp_path / "job").split("\n\n") if block.startswith("Run")]
    assert "rank" not in run


def test_markdown_has_the_same_parts(tmp_path):
    trace = loop(tmp_path / "a.json", 1000, loading_us=8800)
    text, markdown = text_of(trace), text_of(trace, "--format", "markdown")
    assert markdown.splitlines()[0] == text.split("\n\n")[0].replace("\n", " ")
    assert [line[4:].split(" (")[0] for line in markdown.splitlines() if line.startswith("### ")] == titles(
        text
    )[1:-1]
    assert next_command(markdown) == next_command(text)


@pytest.mark.parametrize("trace", [*real_traces(), *sorted(ROOT.glob("tests/fixtures/format-*/*"))])
def test_a_real_trace_fits_two_screens_and_its_next_command_shows_something(trace, tmp_path):
    narrow = text_of(trace, columns=80)
    assert len(narrow.splitlines()) <= 60
    assert "Findings (" not in narrow.partition("Notes\n")[2]
    assert "\n  none\n" not in kernspan(*next_command(narrow), cwd=tmp_path).stdout


def test_asking_for_more_rows_lifts_the_limit(demo):
    assert len(text_of(demo.trace).splitlines()) <= 60 < len(text_of(demo.trace, "--top", "20").splitlines())


@pytest.mark.parametrize(
    ("topic", "table"),
    [("about-device", "kernels"), ("about-host", "api"), ("about-memory", "memory"), ("about-ranks", "run")],
)
def test_a_topic_has_the_same_rows_as_its_tables(demo, topic, table):
    tables, everything = report(demo.trace, views=topic), report(demo.trace)
    assert tables[table]
    assert tables == {name: everything[name] for name in tables}
    assert len(tables) < len(everything) / 3


def test_a_topic_for_people_is_short_unless_a_table_is_named_too(demo):
    text = text_of(demo.trace, "--view", "about-host")
    assert "\n  none\n" not in text
    assert "CUDA calls (8 of " in text
    assert "; all with --view api)" in text
    assert "\nCUDA calls\n" in text_of(demo.trace, "--view", "about-host,api")


def test_a_topic_with_nothing_to_show_says_so(tmp_path):
    assert (
        text_of(loop(tmp_path / "a.json", 9800), "--view", "about-memory")
        == "The trace has nothing on that topic.\n"
    )


@pytest.mark.parametrize(
    ("words", "suggestion"),
    [
        ("report a --view kernals", "kernels"),
        ("report a --view steps,opertaors", "operators"),
        ("report a --view host", "about-host"),
        ("report a --view about_memory", "about-memory"),
        ("report a --view device", "devices or about-device"),
        ("report a --view about-gpu", "about-device"),
        ("report a --view phases", "model"),
        ("report a --format jsno", "json"),
        ("report a --veiw=steps", "--view"),
        ("reprot a", "report"),
    ],
)
def test_a_wrong_name_gets_a_suggestion(words, suggestion):
    assert kernspan(*words.split(), status=2).stderr.endswith(f"; did you mean {suggestion}?\n")


def test_a_name_that_is_like_none_gets_the_whole_list():
    said = kernspan("report", "a", "--view", "x" * 100, status=2).stderr
    assert said.startswith("kernspan: --view takes about-device, about-host, ")


def opening_of(trace):
    return next(block for block in text_of(trace).split("\n\n") if not block.startswith("Health")).replace(
        "\n", " "
    )


def test_copies_before_the_steps_are_not_counted_as_theirs(tmp_path):
    trace = Timeline()
    trace.call("cudaMemcpyAsync", 0, 5)
    trace.device("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 10, 900_000)
    for step in range(10):
        start = 1_000_000 + 10_000 * step
        trace.step(step, start, start + 10_000)
        trace.kernel("gemm", start + 2, start + 10, start + 9910)
    assert "The GPU is busy for 99% of the time in steps. " in opening_of(trace.write(tmp_path / "a.json"))


def test_a_damaged_trace_or_a_failed_program_is_not_called_healthy(tmp_path):
    assert "No known problem" not in text_of(CASES / "field/lost-kernels.json")
    failed = simulate(tmp_path, "/bin/sh", "-c", f"{ROOT}/build/tests/programs/train 5; exit 3", status=3)
    assert opening_of(failed.trace).startswith('The program failed, with the status "exit 3". A step takes')


def test_details_are_shown_for_a_program_without_marks(tmp_path):
    trace = record(tmp_path, "faults", "O3", "healthy")
    assert "Operators" not in titles(text_of(trace))
    assert "Operators" in titles(text_of(trace, "--detail"))

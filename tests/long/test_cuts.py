"""A long trace is analyzed a stretch at a time. The results must not depend on where it is cut."""

import gzip
import json
import random
import shutil
import sqlite3
import subprocess
from collections import Counter

import pytest
from harness import BUILD, kernspan, report, row
from long.jobs import (
    JOBS,
    command,
    finding_shares,
    in_stretches,
    only_file,
    packed_version,
    record_job,
    step_numbers,
)
from native.running import SIMULATE, run
from pytorch.running import run_python
from simulated.device import PROGRAMS
from simulated.marks import needs_nccl

GENERATOR = BUILD / "tests/bench/native_trace"
# A stretch does not know the ends of the calls that outlast it, so their average stands in for each.
OF_SINGLE_CALLS = {"min_device_ns", "max_device_ns", "min_cpu_ns", "max_cpu_ns"}
# These are estimated from samples of stacks, or from what repeats, which each stretch does by itself.
ESTIMATED = {"lines", "fusions", "fragmentation"}
# Each stretch measures its own usual delay of a launch, which may change the parts, but no total.
CALIBRATED = {
    "critical_path": ("path_ns", ["rank", "step"]),
    "idle": ("idle_ns", ["rank", "device"]),
    "idle_blame": ("idle_ns", ["rank", "device"]),
}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    trace, _ = record_job(tmp_path_factory.mktemp("marked"), "marked", 400, "--pack-every", "64K")
    assert packed_version(only_file(trace)) == 2
    return trace


def comparable(table, name, is_partly_read):
    """Shares may differ by rounding."""
    skipped = OF_SINGLE_CALLS if name in {"ranges", "operators"} else {"events"} if is_partly_read else set()
    return [
        {
            key: f"{value:.9g}" if isinstance(value, float) else value
            for key, value in entry.items()
            if key not in skipped
        }
        for entry in table
    ]


def assert_same_totals(whole, cut, name):
    column, keys = CALIBRATED[name]
    totals = [Counter(), Counter()]
    for total, table in zip(totals, (whole, cut), strict=True):
        for entry in table:
            total[tuple(entry[key] for key in keys)] += entry[column]
    assert totals[0] == totals[1], name
    same = {json.dumps(entry) for entry in whole}
    assert (
        name != "critical_path"
        or len(whole) < 100
        or sum(json.dumps(e) in same for e in cut) > 0.97 * len(whole)
    )


def assert_same(whole, cut, estimated=(), is_partly_read=False):
    for name in CALIBRATED:
        assert_same_totals(whole[name], cut[name], name)
    for name in whole.keys() - {"findings", *CALIBRATED, *estimated}:
        assert len(cut[name]) == len(whole[name]), name
        both = (comparable(tables[name], name, is_partly_read) for tables in (cut, whole))
        for found, expected in zip(*both, strict=True):
            assert found == expected, name


def assert_cuts_change_nothing(trace, *options, seed, least, estimated=()):
    whole = report(trace, *options)
    events = max(entry["events"] for entry in report(trace, views="run")["run"])
    sizes = random.Random(seed)
    for _ in range(4):
        size = sizes.randrange(least, events // 3)
        assert_same(
            whole,
            report(trace, *options, env=in_stretches(size)),
            estimated,
            bool({"--steps", "--time"} & {*options}),
        )


@pytest.mark.parametrize(
    "options", [[], ["--by", "thread,stream"], ["--steps", "120:260"], ["--time", "20ms:60ms"]]
)
def test_a_job_with_all_that_can_cross_a_cut(marked, options):
    # A stretch cannot tell whether a detached range that began before it did so in a selected step.
    assert_cuts_change_nothing(
        marked,
        *options,
        seed=1,
        least=300,
        estimated={"ranges"} if {"--steps", "--time"} & {*options} else (),
    )


@pytest.mark.parametrize("options", [["--raw"], [], ["--steps", "100:350"], ["--keep-last", "1M"]])
def test_files_that_have_no_index(tmp_path, options):
    trace, _ = record_job(tmp_path, "marked", 400, *options)
    assert_cuts_change_nothing(trace, seed=2, least=1000)


def test_graphs_and_memory_from_the_start(tmp_path):
    trace, _ = record_job(tmp_path, "holds", 600, "--pack-every", "32K")
    assert_cuts_change_nothing(trace, seed=3, least=300)


@needs_nccl
def test_ranks(tmp_path):
    run(tmp_path, *command("long-straggler", 150, "--pack-every", "16K", program=PROGRAMS / "collectives"))
    assert_cuts_change_nothing(tmp_path / "run.kspan", seed=4, least=100)


def test_pytorch(tmp_path):
    done = run_python(
        tmp_path, "long_run.py", 200, "graph", before=[SIMULATE], options=["--pack-every", "64K"]
    )
    assert_cuts_change_nothing(done.trace, seed=5, least=6000, estimated=ESTIMATED)


def test_work_that_is_queued_across_a_cut_counts_once(tmp_path):
    done = run_python(tmp_path, "long_run.py", 100, "ahead", before=[SIMULATE, "SIM_KERNELS==800us"])
    whole, cut = (
        {
            entry["kind"]: entry["device_saving_ns"]
            for entry in report(done.trace, views="findings", env=env)["findings"]
            if entry["device_saving_ns"]
        }
        for env in (None, in_stretches(3000))
    )
    # A queued product whose launch is not loaded has no shapes, and so would seem to have too small a grid.
    assert "small_grid" not in {*whole, *cut}
    assert cut["unfused"] == pytest.approx(whole["unfused"], rel=0.1)


@pytest.mark.parametrize("shape", ["training", "loop", "no-loop"])
def test_generated_traces_with_marked_inferred_and_no_steps(tmp_path, shape):
    subprocess.run([GENERATOR, shape, "60000", tmp_path / "a.kspan"], check=True)
    assert_cuts_change_nothing(tmp_path / "a.kspan", seed=6, least=10000)
    # Findings are not compared in recordings. There a busy machine makes steps slow, and which of those
    # count as unusual depends on their stretch.
    whole, cut = (finding_shares(tmp_path / "a.kspan", env) for env in (None, in_stretches(15000)))
    assert whole
    assert cut == pytest.approx(whole, rel=0.02)


def test_a_cut_trace_passes_the_gate_against_its_whole_self(marked, tmp_path):
    kernspan("summarize", marked, "-o", tmp_path / "whole.summary")
    kernspan("summarize", marked, "-o", tmp_path / "cut.summary", env=in_stretches(3000))
    assert_same(report(tmp_path / "whole.summary"), report(tmp_path / "cut.summary"))
    kernspan("gate", "--baseline", tmp_path / "whole.summary", "--candidate", tmp_path / "cut.summary")


def test_time_selects_the_steps_that_start_in_it(marked):
    steps = step_numbers(marked)
    halves = [step_numbers(marked, "--time", part) for part in (":40ms", "40ms:")]
    assert all(halves)
    assert halves[0] + halves[1] == steps
    last = step_numbers(marked, "--time=-10ms:")
    assert 0 < len(last) < len(steps)
    assert last == steps[-len(last) :]
    assert "within --time" in kernspan("report", marked, "--time", "1h:", status=2).stderr


def test_one_step_is_read_without_the_rest_of_the_file(tmp_path):
    """The end of the file is damaged, which only a reader of all of it can notice."""
    run(tmp_path, *command("flood", 600, "--pack-every", "256K", program=JOBS))
    path, cut = only_file(tmp_path / "run.kspan"), in_stretches(20000)
    expected = report(path, "--steps", "5:5")
    data = bytearray(path.read_bytes())
    for place in range(len(data) // 4096 * 3 // 4 * 4096 + 3000, len(data) // 4096 * 7 // 8 * 4096, 4096):
        data[place : place + 8] = b"\xff" * 8
    path.write_bytes(data)
    assert report(path, views="health", env=cut)["health"]
    assert_same(expected, report(path, "--steps", "5:5", env=cut), is_partly_read=True)


def exported(trace, target, path, **how):
    kernspan("export", trace, "--to", target, "-o", path, **how)
    return path


def test_sqlite_has_the_same_rows(marked, tmp_path):
    queries = [
        "select type, name, start_ns, duration_ns, step, phase from host_events",
        "select name, start_ns, duration_ns, step, phase, stream from device_events",
        "select time_ns, bytes, allocated_bytes from memory_events",
        "select d.start_ns, h.start_ns from device_events d join host_events h on h.id = d.launch_id",
        *(f"select * from {table}" for table in ("ranks", "steps", "devices", "health", "pauses")),
    ]
    whole = sqlite3.connect(exported(marked, "sqlite", tmp_path / "whole.db"))
    cut = sqlite3.connect(exported(marked, "sqlite", tmp_path / "cut.db", env=in_stretches(2500)))
    for query in queries:
        assert sorted(cut.execute(query), key=str) == sorted(whole.execute(query), key=str), query


@pytest.mark.parametrize("name", ["cut.json", "cut.json.gz", "folder/"])
def test_a_chrome_export_reads_back_the_same(marked, tmp_path, name):
    kernspan("export", marked, "--to", "chrome", "-o", f"{tmp_path}/{name}", env=in_stretches(2500))
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert json.loads(gzip.decompress(path.read_bytes()) if name.endswith("gz") else path.read_bytes())
    assert_same(report(exported(marked, "chrome", tmp_path / "whole.json")), report(path))


def test_folded_stacks_have_the_same_weights(tmp_path):
    marked, _ = record_job(tmp_path, "holds", 1000)
    whole = exported(marked, "folded", tmp_path / "whole.txt")
    cut = exported(marked, "folded", tmp_path / "cut.txt", env=in_stretches(2500))
    assert sorted(cut.read_text().splitlines()) == sorted(whole.read_text().splitlines())


def test_the_page_of_a_cut_trace_says_that_it_draws_a_part(marked, tmp_path):
    kernspan("report", marked, "-o", tmp_path / "page.html", env=in_stretches(2500))
    assert "timeline shows only" in (tmp_path / "page.html").read_text()


def copies(path, count):
    return [shutil.copy(path, f"{path}.{number}") for number in range(count)]


@pytest.fixture(scope="module")
def summaries(tmp_path_factory):
    """A loop's traces and summaries, by their number of steps."""
    folder, made = tmp_path_factory.mktemp("summaries"), {}
    for steps in (1000, 3000, 30000):
        trace, _ = record_job(folder / str(steps), "holds", steps)
        made[steps] = trace, folder / f"{steps}.summary"
        kernspan("summarize", trace, "-o", made[steps][1])
    return made


class TestSummaries:
    def test_a_thousand_steps_are_all_kept(self, summaries):
        tables = report(summaries[1000][1])
        assert len(tables["steps"]) == 1000
        assert "thinned" not in json.dumps(tables["notes"])

    def test_more_are_thinned_to_the_slowest_and_a_sample(self, summaries):
        whole, thinned = (report(path) for path in summaries[30000])
        assert "thinned" in json.dumps(thinned["notes"])
        assert len(thinned["steps"]) < 1000
        for step in sorted(whole["steps"], key=lambda step: -step["wall_ns"])[:50]:
            assert step in thinned["steps"]
            assert any(entry["step"] == step["step"] for entry in thinned["critical_path"])
        assert thinned["run"][0]["steps"] == 30000
        assert thinned["run"][0]["median_step_ns"] == pytest.approx(
            whole["run"][0]["median_step_ns"], rel=0.02
        )
        assert row(thinned["kernels"], name="spin")["calls"] == 90000

    def test_ten_times_the_steps_take_little_more_room(self, summaries):
        assert summaries[30000][1].stat().st_size < 1.5 * summaries[3000][1].stat().st_size

    def test_one_that_would_be_too_large_to_read_is_thinned_or_not_written(self, summaries, tmp_path):
        summary = summaries[1000][1]
        limit = 2 * summary.stat().st_size
        kernspan("summarize", *copies(summary, 4), "--limit", f"unpacked-bytes={limit}", "-o", tmp_path / "a")
        assert (tmp_path / "a").stat().st_size <= limit
        assert "thinned" in json.dumps(report(tmp_path / "a")["notes"])
        small = tmp_path / "small.summary"
        kernspan("summarize", record_job(tmp_path, "holds", 5)[0], "-o", small)
        limit = f"unpacked-bytes={small.stat().st_size + 100}"
        refused = kernspan("summarize", *copies(small, 4), "--limit", limit, "-o", tmp_path / "b", status=2)
        assert "none is written" in refused.stderr
        assert not (tmp_path / "b").exists()

    @needs_nccl
    def test_ranks_that_are_summarized_apart_keep_the_same_collectives(self, tmp_path):
        run(tmp_path, *command("long-straggler", 1200, program=PROGRAMS / "collectives"))
        parts = [tmp_path / f"{number}.summary" for number in range(3)]
        for path, part in zip(sorted((tmp_path / "run.kspan").glob("*.kspan")), parts, strict=True):
            kernspan("summarize", path, "-o", part)
        whole, thinned = report(tmp_path / "run.kspan"), report(*parts)
        assert "sample of its collectives" in json.dumps(thinned["notes"])
        late = [row(tables["stragglers"], rank=1) for tables in (whole, thinned)]
        assert late[1]["late_calls"] == pytest.approx(late[0]["late_calls"], rel=0.15)
        assert late[1]["late_per_step_ns"] == pytest.approx(late[0]["late_per_step_ns"], rel=0.3)
        assert row(thinned["findings"], kind="straggler")["rank"] == 1
        assert not thinned["hangs"]

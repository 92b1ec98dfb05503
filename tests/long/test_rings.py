"""A window or a ring keeps what came before it, and a ring keeps the slow steps."""

import re

import pytest
from harness import health, kernspan, report, row, rows
from long.jobs import (
    GIB,
    JOBS,
    MIB,
    command,
    in_stretches,
    only_file,
    record_job,
    released_bytes,
    step_numbers,
)
from native.running import SIMULATE, run
from pytorch.running import run_python
from simulated.device import PROGRAMS
from why.test_planted import with_retries

late = pytest.mark.parametrize("options", [["--steps", "15000:15005"], ["--keep-last", "1M"]])
# The first kept step may begin before the ring does.
AT_THE_EDGE = {"unmatched_device_events", "unmatched_frees", "misnested_ranges"}
STALL_NS = 100_000_000  # of each write under libslow_disk.so


def notes(tables):
    return " ".join(entry["note"] for entry in tables["notes"])


@late
def test_earlier_memory_is_in_the_peak_and_fails_its_budget(tmp_path, options):
    trace, _ = record_job(tmp_path, "holds", 20000, *options)
    assert row(report(trace)["memory_peaks"], place="gpu:0")["peak_allocated_bytes"] == GIB + MIB
    for budget, status in (("100MiB", 1), ("2GiB", 0)):
        (tmp_path / "rules.ini").write_text(f"[budgets]\npeak_memory = {budget}\n")
        kernspan("gate", "--candidate", trace, "--rules", tmp_path / "rules.ini", status=status)


@late
def test_an_earlier_graph_keeps_its_operators(tmp_path, options):
    tables = report(record_job(tmp_path, "holds", 20000, *options)[0])
    assert tables["run"][0]["steps"] < 20000
    replayed = row(tables["kernels"], name="spin")["total_ns"]
    assert row(tables["operators"], name="captured")["device_ns"] == pytest.approx(replayed, rel=0.01)


@pytest.mark.parametrize("options", [["--steps", "300:305"], ["--keep-last", "1M"]])
def test_pytorch_keeps_its_tensors_and_graphs(tmp_path, options):
    whole, part = (
        report(
            run_python(tmp_path / name, "long_run.py", 400, "graph", before=[SIMULATE], options=chosen).trace
        )
        for name, chosen in (("whole", []), ("part", options))
    )
    assert 0 < part["run"][0]["steps"] < 400
    peaks = [row(tables["memory_peaks"], place="gpu:0")["peak_allocated_bytes"] for tables in (whole, part)]
    assert GIB < peaks[1] == pytest.approx(peaks[0], rel=0.001)
    assert row(part["operators"], name="aten::tanh")["device_ns"] > 0


def test_the_note_the_span_and_an_enclosing_range_agree(tmp_path):
    tables = report(record_job(tmp_path, "holds", 20000, "--keep-last", "1M")[0])
    span_ns = tables["run"][0]["span_ns"]
    number, unit = re.search(r"kept the last (\S+) (m?s)", notes(tables)).groups()
    assert float(number) * (1e6 if unit == "ms" else 1e9) == pytest.approx(span_ns, rel=0.01)
    assert row(tables["ranges"], name="training")["cpu_ns"] == pytest.approx(span_ns, rel=0.01)


def test_pytorch_with_ever_new_shapes_does_not_fill_the_ring(tmp_path):
    done = run_python(tmp_path, "long_run.py", 2500, "changing", "cpu", options=["--keep-last", "1M"])
    tables = report(done.trace, "--by", "shape")
    assert health(tables).keys() <= AT_THE_EDGE
    assert tables["steps"]
    assert any("[2500, 16]" in entry["shape"] for entry in rows(tables["operators"], name="aten::linear"))


def test_a_soak_drops_nothing_and_keeps_each_slow_step(tmp_path):
    """2,000 threads, 100 new shapes in each step, and a hundred turns of the ring."""
    size, slow = 48 * MIB, [500, 2000, 3500]
    options = "--keep-last", size, "--keep-slow", 20, "--raw"
    trace, said = record_job(tmp_path, "soak", 4900, *options, env={"SLOW_STEPS": ",500,2000,3500,"})
    assert "steps were slow" in said
    assert released_bytes(only_file(trace)) > 100 * size
    assert only_file(trace).stat().st_size <= 2 * size
    assert health(report(trace, views="health")).keys() <= AT_THE_EDGE
    for step in [*slow, 4899]:
        tables = report(trace, "--steps", f"{step}:{step}", "--by", "shape")
        assert (tables["steps"][0]["wall_ns"] > 1e9) == (step in slow)
        assert (
            row(tables["ranges"], name="worker")["calls"]
            == row(tables["kernels"], name="spin")["calls"]
            == 20
        )
        shapes = {entry["shape"] for entry in rows(tables["operators"], name="aten::relu")}
        assert shapes == {f"[[{100 * step + number}, 64]]" for number in range(100)}


def test_a_saved_step_is_explained_after_the_ring_has_turned(tmp_path):
    settings = {"SLOW_STEPS": ",20,", "STEP_MS": "5"}
    trace, said = record_job(tmp_path, "steady", 400, "--keep-last", "1M", "--keep-slow", 30, env=settings)
    tables = report(trace)
    assert "of 400 steps" in said
    assert re.search(r"around steps? [\d, ]*20", notes(tables))
    assert 100 not in step_numbers(trace)
    assert health(tables).keys() <= AT_THE_EDGE
    finding = row(tables["findings"], kind="outlier_step")
    assert "Step 20 " in finding["evidence"]
    assert "nanosleep" in finding["evidence"]
    assert not rows(tables["findings"], kind="impossible_times")
    assert [path.name for path in trace.iterdir()] == [only_file(trace).name]


def test_a_saved_step_has_its_share_of_the_whole_run(tmp_path):
    settings = {"SLOW_STEPS": ",20,", "STEP_MS": "5"}

    def check(folder):
        trace, _ = record_job(folder, "steady", 600, "--keep-last", "1M", "--keep-slow", 30, env=settings)
        kernspan("summarize", trace, "-o", folder / "summary")
        kernspan("export", trace, "--to", "chrome", "-o", folder / "export.json")
        copies = [report(path) for path in (trace, folder / "summary", folder / "export.json")]
        for tables in [*copies, report(trace, env=in_stretches(8000))]:
            (kept,), finding = tables["run"], row(tables["findings"], kind="outlier_step")
            assert kept["steps"] < 200
            assert finding["share"] == pytest.approx(1e9 / (1e9 + 600 * kept["median_step_ns"]), rel=0.1)
            assert finding["saving_per_step_ns"] == pytest.approx(finding["saving_ns"] / 600, abs=1)
        around = row(report(trace, "--steps", "17:23")["findings"], kind="outlier_step")
        assert around["share"] > 0.9

    with_retries(check, tmp_path)


def test_each_cause_of_a_saved_step_is_reported_as_in_the_whole_run(tmp_path):
    def check(folder):
        whole, kept = (
            report(
                run_python(
                    folder / name, "long_run.py", 300, "pauses", before=[SIMULATE], options=chosen
                ).trace
            )
            for name, chosen in (("whole", []), ("kept", ["--keep-last", "1M", "--keep-slow", "10"]))
        )
        assert kept["run"][0]["steps"] < 250
        assert not rows(kept["findings"], kind="impossible_times")
        # A step that follows no other begins with its model's call, after the kernel that makes its input.
        assert min(step["kernels"] for step in kept["steps"]) >= whole["steps"][-1]["kernels"] - 1
        shares = [row(tables["findings"], kind="outlier_step")["share"] for tables in (whole, kept)]
        assert shares[1] == pytest.approx(shares[0], rel=0.2)
        # A fault of every step is judged in the ring, where no slow step hides it.
        assert row(kept["findings"], kind="launch_bound")["share"] > 0.15
        assert "in 300 steps" in row(kept["findings"], kind="garbage_collection")["evidence"]

    with_retries(check, tmp_path)


def test_when_there_is_no_room_that_is_said(tmp_path):
    settings = {
        "SLOW_STEPS": "," + "".join(f"{step}," for step in range(20, 140, 15)),
        "STEP_MS": "5",
        "SLOW_MS": "400",
    }
    trace, said = record_job(
        tmp_path, "steady", 300, "--keep-last", "1M", "--keep-slow", 30, "--raw", env=settings
    )
    assert "no room" in said
    tables = report(trace)
    assert "no room" in notes(tables)
    finding = row(tables["findings"], kind="outlier_step")
    assert "Of the run's 300 steps" in finding["evidence"]
    assert finding["share"] == pytest.approx(
        3.2e9 / (3.2e9 + 300 * tables["run"][0]["median_step_ns"]), rel=0.2
    )
    assert only_file(trace).stat().st_size <= 2 * MIB


def test_a_step_that_outgrows_the_ring_displaces_no_saved_one(tmp_path):
    settings = {"SLOW_STEPS": ",20,", "BUSY_STEP": "100", "STEP_MS": "5"}
    trace, _ = record_job(tmp_path, "steady", 200, "--keep-last", "1M", "--keep-slow", 30, env=settings)
    assert 20 in step_numbers(trace)
    assert "no room" in notes(report(trace))
    assert not re.search(r"around steps? [\d, ]*100", notes(report(trace)))


def test_a_step_that_is_slow_on_one_rank_is_saved_on_all(tmp_path):
    ranks = f"RANK=0 {JOBS} steady 300 & RANK=1 SLOW_STEPS=,20, {JOBS} steady 250; wait"
    options = "--keep-last", "3M", "--keep-slow", 30
    run(tmp_path, *command("-c", ranks, *options, program="sh"), env={"WORLD_SIZE": "2"})
    for rank in (0, 1):
        kept = step_numbers(tmp_path / "run.kspan", rank=rank)
        assert 25 - 3 * rank in kept
        assert 0 not in kept


def test_a_slow_disk_is_blamed_on_the_recorder(tmp_path):
    def check(folder):
        folder.mkdir()
        run(folder, "env", f"LD_PRELOAD={PROGRAMS}/libslow_disk.so", *command("holds", 20000, "--raw"))
        tables = report(folder / "run.kspan")
        stalls = row(tables["health"], problem="recorder_stalls")["count"]
        assert stalls >= 5
        assert row(tables["findings"], kind="recorder_stall")["saving_ns"] >= (stalls - 2) * STALL_NS
        # A busy machine makes some steps slow too, but by less than a stall does.
        for finding in rows(tables["findings"], kind="outlier_step"):
            slowest = int(re.match(r"Step (\d+)", finding["evidence"])[1])
            assert row(tables["steps"], step=slowest)["wall_ns"] < STALL_NS

    with_retries(check, tmp_path)

"""PyTorch's memory snapshots: real ones, and written ones for what those lack."""

import pytest
from harness import SHARED, health, kernspan, needs_shared, report, row, rows
from stopped.pickles import MIB, Snapshot, at, fragmented, write

MEMORY_VIEWS = "findings,failed_allocations,fragmentation,memory_kinds,alive_at_peak,memory_peaks"


@pytest.fixture
def snapshot(tmp_path):
    return write(tmp_path / "snapshot.pickle", fragmented().data())


def cache_of(tables):
    state = row(tables["fragmentation"])
    return [state[f"{name}_bytes"] // MIB for name in ("reserved", "allocated", "largest_free")]


def test_a_fragmented_cache_is_named_with_the_line_that_failed(snapshot):
    tables = report(snapshot)
    assert (cache_of(tables), tables["fragmentation"][0]["requested_bytes"]) == ([800, 80, 180], 400 * MIB)
    finding = row(tables["findings"], kind="out_of_memory", source="/home/me/train.py:20")
    assert "The cache is fragmented" in finding["evidence"]
    assert "expandable_segments:True" in finding["advice"]
    held = {(each["kind"], each["source"], each["bytes"] // MIB) for each in tables["alive_at_peak"]}
    assert held == {("other", "/home/me/train.py:10", 80), ("activations", "/home/me/train.py:11", 720)}


def test_the_cache_is_shown_as_it_was_at_the_failure(tmp_path):
    later = fragmented()
    later.free(0)
    assert cache_of(report(write(tmp_path / "snapshot.pickle", later.data()))) == [800, 80, 180]


@pytest.mark.parametrize("entries", [1, 5, 10])
def test_a_history_that_has_lost_its_start_gives_the_same_totals(tmp_path, entries):
    data = fragmented().data()
    del data["device_traces"][0][:-entries]
    assert cache_of(report(write(tmp_path / "snapshot.pickle", data))) == [800, 80, 180]


def test_a_list_of_segments_gives_the_last_state(tmp_path):
    tables = report(write(tmp_path / "snapshot.pickle", fragmented().data()["segments"]))
    assert (cache_of(tables), tables["findings"]) == ([800, 80, 180], [])
    assert "has no history" in row(tables["notes"])["note"]


def test_a_snapshot_that_is_cut_short_keeps_its_segments(snapshot):
    snapshot.write_bytes(snapshot.read_bytes()[:-200])
    tables = report(snapshot)
    assert (cache_of(tables), health(tables)) == ([800, 80, 180], {"truncated_files": 1})


def test_a_failure_that_the_program_got_past_is_not_fatal(tmp_path):
    run = Snapshot()
    run.segment(0, 1000)
    run.fail(2000, free=10, frames=at(5))
    for _ in range(100):
        run.allocate(0, 500, at(5))
        run.free(0)
    tables = report(write(tmp_path / "snapshot.pickle", run.data()))
    assert row(tables["failed_allocations"])["outcome"] == "caught"


def test_a_folder_of_snapshots_has_a_rank_for_each(tmp_path):
    healthy = Snapshot()
    healthy.segment(0, 20)
    healthy.allocate(0, 10, at(1))
    write(tmp_path / "rank0_memory_snapshot.pickle", healthy.data())
    write(tmp_path / "rank1_memory_snapshot.pickle", fragmented().data())
    write(tmp_path / "vocabulary.pickle", {"word": 1})
    tables = report(tmp_path)
    assert [each["rank"] for each in tables["run"]] == [0, 1]
    assert row(tables["findings"], kind="out_of_memory")["rank"] == 1


def test_a_summary_and_an_export_give_the_same_tables(snapshot, tmp_path):
    kernspan("summarize", snapshot, "-o", tmp_path / "run.summary")
    kernspan("export", snapshot, "--to", "chrome", "-o", tmp_path / "run.json")
    wanted = report(snapshot, views=MEMORY_VIEWS)
    for path in "run.summary", "run.json":
        assert report(tmp_path / path, views=MEMORY_VIEWS) == wanted


def test_a_name_in_a_snapshot_stays_text(tmp_path):
    run = fragmented()
    run.fail(400, free=200, frames=[{"filename": "/home/\x1b[2Jme.py", "line": 1, "name": "\x1b[2J"}])
    text = kernspan("report", write(tmp_path / "snapshot.pickle", run.data())).stdout
    assert "me.py:1" in text
    assert "\x1b" not in text


@needs_shared
def test_the_real_snapshots_get_an_answer():
    healthy = report(SHARED / "traces/memory/training-snapshot.pickle")
    assert rows(healthy["findings"], kind="out_of_memory") == []
    kinds = row(healthy["memory_kinds"])
    assert sum(value for name, value in kinds.items() if name.endswith("_bytes")) == 2 * kinds["peak_bytes"]

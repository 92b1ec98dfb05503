"""The Nsight Systems importer. Each test writes an export with the tables and columns of a real one."""

import gzip
import sqlite3
from contextlib import closing

import pytest
from harness import health, kernspan, report, row
from nsys_export import call, export, nvtx, work


def two_processes(path):
    return export(
        path,
        RUNTIME=[call(21, 110, 1), call(20, 110, 1), call(20, 310, 2), call(20, 400, 3, result=2)],
        KERNEL=[
            work(pid, 200, end, id, demangledName=2)
            for pid, end, id in [(21, 270, 1), (20, 230, 1), (20, 209, 9)]
        ],
        MEMCPY=[work(20, 320, 340, 2, bytes=4096, copyKind=2)],
        NVTX_EVENTS=[
            nvtx(20, 100, 150, "aten::mm, seq = 4, op_id = 7, sizes = [[2, 3]]"),
            nvtx(21, 100, 150, None, text_id=3, domain=1),
            nvtx(20, 300, None, "epoch"),
            nvtx(20, 305, None, "a mark", kind=34),
        ],
    )


def test_processes_are_ranks_with_their_own_correlation_ids(tmp_path):
    tables = report(two_processes(tmp_path / "a b?#%.sqlite"))
    assert [(entry["rank"], entry["device"], entry["busy_ns"]) for entry in tables["utilization"]] == [
        (0, 0, 50),
        (1, 1, 70),
    ]
    assert row(tables["operators"], name="aten::mm")["device_ns"] == 30
    assert row(tables["communication"], rank=1)["device_ns"] == 70
    assert (row(tables["collectives"])["calls"], row(tables["collectives"])["total_ns"]) == (1, 70)
    assert row(tables["transfers"], direction="d2h")["bytes"] == 4096
    launches = row(tables["api"], name="cudaLaunchKernel")
    assert (launches["calls"], launches["errors"]) == (4, 1)
    assert row(tables["errors"], name="cudaLaunchKernel", calls=1)["error"].startswith("cudaError")
    assert (row(tables["ranges"])["name"], row(tables["ranges"])["cpu_ns"]) == ("epoch", 105)
    assert health(tables) == {"unfinished_calls": 1, "unmatched_device_events": 1}
    assert "hush" not in str(tables)


def test_a_compressed_export_reads_the_same_and_leaves_no_file(tmp_path, monkeypatch):
    plain = two_processes(tmp_path / "plain")
    (tmp_path / "packed").write_bytes(gzip.compress(plain.read_bytes()))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert report(tmp_path / "packed") == report(plain)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["packed", "plain"]


def test_a_process_without_device_work_joins_the_only_rank(tmp_path):
    path = export(
        tmp_path / "x", KERNEL=[work(20, 5, 9, 1, shortName=2)], NVTX_EVENTS=[nvtx(7, 1, 3, "decode")]
    )
    tables = report(path)
    assert {entry["rank"] for entry in tables["overview"]} == {0}
    assert (row(tables["kernels"])["name"], row(tables["ranges"])["cpu_ns"]) == ("gemm<float>()", 2)


def test_whole_graphs_and_allocations_are_read(tmp_path):
    allocation = work(20, 112, None, 2, bytes=512, address=4096, memKind=2, memoryOperationType=0)
    path = export(
        tmp_path / "x",
        RUNTIME=[call(20, 10, 1), call(20, 110, 2, name=4)],
        GRAPH_TRACE=[work(20, 20, 90, 1, graphId=3)],
        NVTX_EVENTS=[nvtx(20, 100, 150, "grow")],
        CUDA_GPU_MEMORY_USAGE_EVENTS=[allocation],
    )
    tables = report(path)
    assert row(tables["kernels"], name="CUDA graph 3")["total_ns"] == 70
    assert row(tables["memory"], place="gpu:0", pool="reserved", owner="grow")["allocated_bytes"] == 512


def test_a_truncated_export_gives_its_complete_rows(tmp_path):
    path = export(
        tmp_path / "x",
        KERNEL=[work(20, start, start + 3, 0, demangledName=2) for start in range(9, 40000, 9)],
    )
    path.write_bytes(path.read_bytes()[:50000])
    tables = report(path)
    assert row(tables["kernels"])["total_ns"] == 3 * row(tables["kernels"])["calls"] > 1000
    assert health(tables)["truncated_files"] == 1


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE people (name)", "none of Nsight Systems' tables"),
        ("CREATE TABLE StringTable (value); CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start)", "nvprof"),
        ("CREATE TABLE NVTX_EVENTS (text)", "table NVTX_EVENTS has no column start"),
        ("CREATE TABLE NVTX_EVENTS (start, [end] AS (start + 1))", "table NVTX_EVENTS has no column end"),
        (
            "CREATE VIEW NVTX_EVENTS AS WITH n(a) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT 1 FROM n",
            "none of",
        ),
    ],
)
def test_another_database_is_refused(tmp_path, script, message):
    with closing(sqlite3.connect(tmp_path / "x")) as database:
        database.executescript(script)
    assert message in kernspan("report", tmp_path / "x", status=2).stderr


def test_rows_count_against_the_limit_on_events(tmp_path):
    path = two_processes(tmp_path / "x")
    assert "--limit events=" in kernspan("report", path, "--limit", "events=9", status=2).stderr

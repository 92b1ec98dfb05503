"""Migrations, faults and prefetches, from the recorder and from an export of Nsight Systems."""

from harness import kernspan, report, row, rows
from nsys_export import call, export, global_id, work
from plain.plain_programs import line_of, record

ALL_BYTES = 20 * (16 << 20)


def test_faults_are_a_finding_with_the_kernels_line(tmp_path):
    trace = record(tmp_path, "managed", "O3", "on-demand", faults=1, kernels="smooth=2ms")
    tables = report(trace)
    assert row(tables["unified_memory"], kind="migration", direction="h2d")["bytes"] == ALL_BYTES
    assert row(tables["unified_memory"], kind="gpu_fault")["count"] > 0
    first = tables["findings"][0]
    assert (first["kind"], first["source"]) == ("page_faults", line_of("managed", "smooth<<<"))
    assert tables["health"] == []
    kernspan("export", trace, "--to", "chrome", "-o", tmp_path / "export.json")
    assert report(tmp_path / "export.json")["unified_memory"] == tables["unified_memory"]


def test_prefetches_are_no_faults(tmp_path):
    tables = report(record(tmp_path, "managed", "O3", "prefetched", faults=1, kernels="smooth=2ms"))
    assert [(entry["kind"], entry["bytes"]) for entry in tables["unified_memory"]] == [
        ("prefetch", ALL_BYTES)
    ]
    assert rows(tables["findings"], kind="page_faults") == []


def test_a_device_without_these_records_is_recorded_all_the_same(tmp_path):
    tables = report(record(tmp_path, "managed", "O3", "on-demand", faults=1, quirks="no-unified"))
    assert (tables["unified_memory"], tables["kernels"][0]["calls"], tables["health"]) == ([], 20, [])


def test_an_export_of_nsight(tmp_path):
    def migration(start, end, kind, cause):
        return work(
            1, start, end, 0, bytes=4096, copyKind=kind, srcKind=None, dstKind=None, migrationCause=cause
        )

    process = {"globalPid": global_id(1)}
    path = export(
        tmp_path / "run.sqlite",
        RUNTIME=[call(1, 900, 1)],
        KERNEL=[work(1, 1000, 11_000, 1, demangledName=2)],
        MEMCPY=[
            migration(100, 400, 11, 1),
            migration(2000, 3000, 11, 2),
            migration(5000, 7000, 11, 3),
            migration(12_000, 12_500, 12, 2),
        ],
        CUDA_UM_GPU_PAGE_FAULT_EVENTS=[
            {"start": 1500, "end": 3000, "deviceId": 1, "numberOfPageFaults": 7} | process
        ],
        CUDA_UM_CPU_PAGE_FAULT_EVENTS=[{"start": 11_900} | process],
    )
    tables = report(path, views="unified_memory,findings")
    assert {tuple(entry.values()) for entry in tables["unified_memory"]} == {
        ("prefetch", "h2d", 1, 4096, 300),
        ("migration", "h2d", 2, 8192, 3000),
        ("migration", "d2h", 1, 4096, 500),
        ("gpu_fault", None, 7, None, 1500),
        ("cpu_fault", None, 1, None, None),
    }
    assert row(tables["findings"], kind="page_faults")["saving_ns"] == 1500 + 2000 + 500

"""Start/end ranges, page migrations, NCCL's payloads, ranks and diagnostics in Nsight Systems exports."""

import json
import struct

import pytest
from harness import health, kernspan, report, row
from nsys_export import call, export, global_id, nvtx, work

US = 1000
JOB, GROUP = 0xF234_5678_9ABC_DEF1, 0x77
COMMUNICATOR, SIZE = "NCCL communicator ID", "Message size [bytes]"

# The layouts of NCCL's src/include/nvtx_payload_schemas.h: each entry's name and its code for `struct`.
SCHEMAS = {
    "ncclCommInitRank": [(COMMUNICATOR, "Q"), ("No. of ranks", "i"), ("Rank", "i"), ("CUDA device", "i")],
    "ncclCommSplit": [
        (COMMUNICATOR, "Q"),
        ("Parent NCCL communicator ID", "Q"),
        ("No. of ranks", "i"),
        ("Rank", "i"),
    ],
    "ncclAllReduce": [(COMMUNICATOR, "Q"), (SIZE, "Q"), ("Reduction operation", "i")],
    "ncclSend": [(COMMUNICATOR, "Q"), (SIZE, "Q"), ("Peer rank", "i")],
}
SCHEMA_IDS = {name: 2**24 + number for number, name in enumerate(SCHEMAS)}


def schema_entries():
    for call_name, entries in SCHEMAS.items():
        for index, (name, _) in enumerate(entries):
            offset = struct.calcsize("<" + "".join(code for _, code in entries[:index]))
            where = {"domainId": 1, "schemaId": SCHEMA_IDS[call_name], "idx": index}
            yield where | {"name": name, "offset": offset or None}


def nccl(pid, start, name, *values, form="jsonText"):
    names, codes = zip(*SCHEMAS[name], strict=True)
    packed = struct.pack("<" + "".join(codes), *values)
    forms = {
        "jsonText": json.dumps(dict(zip(names, values, strict=True))),
        "binaryData": struct.pack("<4Q", 1, SCHEMA_IDS[name], len(packed), 32 + len(packed)) + packed,
    }
    return nvtx(pid, start, start + 50, name, domain=1) | {form: forms[form]}


def ranks_by_device(path):
    return {entry["device"]: entry["rank"] for entry in report(path, views="utilization")["utilization"]}


def two_processes(path, pids=(20, 21), **tables):
    return export(
        path,
        RUNTIME=[call(pid, 1010, 1) for pid in pids],
        KERNEL=[work(pid, 1100, 1200, 1, demangledName=6) for pid in pids],
        NVTX_PAYLOAD_SCHEMA_ENTRIES=list(schema_entries()),
        **tables,
    )


def chrome_arguments(path, name):
    """Return what a Chrome export says about each event with this name."""
    kernspan("export", path, "--to", "chrome", "-o", path.with_suffix(".json"), "--force")
    events = json.loads(path.with_suffix(".json").read_text())["traceEvents"]
    return [event["args"]["kernspan"] for event in events if event.get("name") == name]


@pytest.mark.parametrize("form", ["jsonText", "binaryData"])
def test_nccl_payloads_give_communicators_sizes_and_ranks(tmp_path, form):
    ranges = []
    for pid, rank in ((20, 1), (21, 0)):
        ranges += [
            nccl(pid, 100, "ncclCommInitRank", JOB, 2, rank, pid % 10, form=form),
            nccl(pid, 1000, "ncclAllReduce", JOB, 4096, 0, form=form),
        ]
    path = two_processes(tmp_path / "x", NVTX_EVENTS=ranges)
    assert ranks_by_device(path) == {0: 1, 1: 0}
    collective = row(report(path)["collectives"])
    assert (collective["ranks"], collective["matched_calls"], collective["bytes"]) == (2, 1, 4096)
    assert {found["communicator"] for found in chrome_arguments(path, "ncclAllReduce")} == {hex(JOB)}


@pytest.mark.parametrize("form", ["jsonText", "binaryData"])
def test_a_send_has_its_peer_and_a_split_does_not_give_its_size(tmp_path, form):
    ranges = [
        nccl(20, 100, "ncclCommSplit", GROUP, JOB, 8, 5, form=form),
        nccl(20, 1000, "ncclSend", GROUP, 512, 1, form=form),
    ]
    (send,) = chrome_arguments(two_processes(tmp_path / "x", NVTX_EVENTS=ranges), "ncclSend")
    assert (send["communicator"], send["peer"], send["message_bytes"]) == ("0x77", 1, 512)
    assert "group_size" not in send


@pytest.mark.parametrize("length", [0, 31, 40, 51])
def test_a_cut_payload_is_ignored(tmp_path, length):
    cut = nccl(20, 1000, "ncclSend", GROUP, 512, 1, form="binaryData")
    cut["binaryData"] = cut["binaryData"][:length]
    (send,) = chrome_arguments(two_processes(tmp_path / "x", NVTX_EVENTS=[cut]), "ncclSend")
    assert "communicator" not in send


def test_a_group_is_not_taken_for_the_job(tmp_path):
    ranges = []
    for pid, rank in ((20, 1), (21, 0)):
        ranges += [
            nccl(pid, 100, "ncclCommInitRank", GROUP, 2, rank, 0),
            nccl(pid, 1000, "ncclAllReduce", JOB, 4096, 0),
        ]
    assert ranks_by_device(two_processes(tmp_path / "x", NVTX_EVENTS=ranges)) == {0: 0, 1: 1}


@pytest.mark.parametrize(
    ("stated", "expected"),
    [({20: 9, 21: 8}, {0: 9, 1: 8}), ({20: 3, 21: 3}, {0: 0, 1: 1}), ({20: 1}, {0: 0, 1: 1})],
)
def test_mpi_ranks_are_used_if_they_tell_the_processes_apart(tmp_path, stated, expected):
    ranks = [{"globalTid": global_id(pid, pid), "rank": rank} for pid, rank in stated.items()]
    assert ranks_by_device(two_processes(tmp_path / "x", MPI_RANKS=ranks)) == expected


def test_messages_about_lost_events_are_counted_and_not_shown(tmp_path):
    messages = [
        (20, "Not all CUDA events might have been collected."),
        (99, "Not all CUDA events might have been collected."),
        (20, "Not all NVTX events might have been collected."),
        (21, "Number of incomplete CUPTI events dropped: 3,923. hush"),
        (20, "Number of CUDA events collected: 17."),
    ]
    diagnostics = [{"text": text, "globalPid": global_id(pid)} for pid, text in messages]
    tables = report(two_processes(tmp_path / "x", DIAGNOSTIC_EVENT=diagnostics))
    assert health(tables) == {"loss_warnings": 1, "dropped_events": 3923}
    assert "hush" not in str(tables)


def test_a_failed_launch_is_not_lost(tmp_path):
    calls = [call(20, 2000 * US * number, number, result=int(number == 2)) for number in range(1, 5)]
    kernels = [work(20, 2001 * US * number, 2002 * US * number, number) for number in (1, 4)]
    tables = report(export(tmp_path / "x", RUNTIME=calls, KERNEL=kernels))
    assert health(tables) == {"unmatched_launches": 1}


def test_page_migrations_need_no_launch_and_are_not_pageable_copies(tmp_path):
    copies = [
        work(20, 50 * kind, 50 * kind + 9, 0, bytes=kind, copyKind=kind, srcKind=0) for kind in (11, 12, 13)
    ]
    path = two_processes(tmp_path / "x", pids=[20], MEMCPY=copies)
    sizes = {entry["direction"]: entry["bytes"] for entry in report(path)["transfers"]}
    assert sizes == {"h2d": 11, "d2h": 12, "d2d": 13}
    assert chrome_arguments(path, "Memcpy HtoD") == [{"direction": "h2d", "migration": True}]


def test_start_end_ranges_cross_steps_and_threads(tmp_path):
    def span(start, end, text, kind=60, ending_thread=None):
        return nvtx(20, start * US, end * US, text, kind) | {"endGlobalTid": ending_thread}

    worker = global_id(20, 30)
    calls = [call(20, start * US, number) for number, start in enumerate((20, 60, 120, 160, 170), 1)]
    calls[4]["globalTid"] = worker
    kernels = [work(20, 500 * US * number, 500 * US * number + 2**number, number) for number in range(1, 6)]
    ranges = [span(0, 100, "step 0", 59), span(100, 200, "step 1", 59), span(50, 150, "own")]
    ranges += [span(110, 190, "handed over", ending_thread=worker), span(155, 195, "inside")]
    path = export(tmp_path / "x", RUNTIME=calls, KERNEL=kernels, NVTX_EVENTS=ranges)
    tables = report(path)
    held = {entry["name"]: entry["device_ns"] for entry in tables["ranges"]}
    assert held == {"own": 4 + 8, "handed over": 8 + 16 + 32, "inside": 16}
    assert [entry["device_ns"] for entry in tables["steps"]] == [2 + 4, 8 + 16 + 32]
    assert health(tables) == {}
    kernspan("export", path, "--to", "chrome", "-o", tmp_path / "export.json")
    assert report(tmp_path / "export.json")["ranges"] == tables["ranges"]

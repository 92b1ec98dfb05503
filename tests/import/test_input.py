"""Compression, encodings, pipes and folders; files that are not traces; and input that exceeds each limit."""

import gzip
import json
import os
import resource
import struct
import subprocess
import zlib

import pytest
from harness import CHECKED_KERNSPAN, KERNSPAN, health, kernspan, report, row
from timeline import US, Timeline

KERNELS = 3000


def trace_text(rank=None):
    timeline = Timeline()
    for index in range(KERNELS):
        timeline.kernel("gémm😀", 10 + 10 * index, 12 + 10 * index, 17 + 10 * index)
    document = {"schemaVersion": 1, "traceEvents": timeline.events, "distributedInfo": {"rank": rank}}
    return json.dumps(document, ensure_ascii=False)


TEXT = trace_text()
PLAIN = TEXT.encode()


def zstd(content, *flags):
    return subprocess.run(["zstd", "-c", *flags], input=content, capture_output=True, check=True).stdout


def gzip_with_every_header_field(content):
    extra = b"BC" + struct.pack("<H", 60000) + bytes(60000)
    header = (
        b"\x1f\x8b\x08\x1e" + bytes(6) + struct.pack("<H", len(extra)) + extra + b"n" * 9000 + b"\0note\0"
    )
    return header + struct.pack("<H", zlib.crc32(header) & 0xFFFF) + gzip.compress(content)[10:]


ENCODINGS = {
    "gzip": gzip.compress,
    "gzip, stored": lambda plain: gzip.compress(plain, 0),
    "gzip in members": lambda plain: b"".join(
        map(gzip.compress, [plain[:7], b"", plain[7:99999], plain[99999:]])
    ),
    "gzip with a long header": gzip_with_every_header_field,
    "gzip, padded": lambda plain: gzip.compress(plain) + bytes(10240),
    "gzip twice": lambda plain: gzip.compress(gzip.compress(plain)),
    "zstd": zstd,
    "zstd with a long window": lambda plain: zstd(plain, "--long=28"),
    "zstd in frames": lambda plain: b"\x50\x2a\x4d\x18\4\0\0\0skip" + zstd(plain[:999]) + zstd(plain[999:]),
    "UTF-8 with a BOM": lambda _: TEXT.encode("utf-8-sig"),
    "UTF-16": lambda _: TEXT.encode("utf-16"),
    "UTF-16, big-endian, no BOM": lambda _: TEXT.encode("utf-16-be"),
    "UTF-32": lambda _: TEXT.encode("utf-32"),
    "UTF-16 in gzip": lambda _: gzip.compress(TEXT.encode("utf-16-le")),
}


def assert_complete(tables, ranks=1, **problems):
    assert row(tables["kernels"], name="gémm😀")["total_ns"] == ranks * KERNELS * 5 * US
    assert health(tables) == problems


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_compression_and_encoding_are_detected_from_the_content(tmp_path, encoding):
    (tmp_path / "trace.txt").write_bytes(ENCODINGS[encoding](PLAIN))
    assert_complete(report(tmp_path / "trace.txt", views="kernels,health"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_pipe_is_read(name, pack):
    command = [CHECKED_KERNSPAN, "report", name, "--format", "json", "--view", "kernels,health"]
    run = subprocess.run(command, input=pack(PLAIN), capture_output=True, check=True)
    assert_complete(json.loads(run.stdout)["tables"])


@pytest.mark.parametrize("threads", ["1", "3", "16"])
def test_the_number_of_threads_changes_nothing(tmp_path, monkeypatch, threads):
    monkeypatch.setenv("KERNSPAN_THREADS", threads)
    (tmp_path / "trace").write_bytes(PLAIN * 3)
    assert_complete(report(tmp_path / "trace", views="kernels,health"), ranks=3)


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_a_truncated_compressed_file_gives_its_complete_events(tmp_path, pack):
    packed = pack(PLAIN)
    (tmp_path / "trace").write_bytes(packed[: len(packed) * 3 // 4])
    tables = report(tmp_path / "trace", views="kernels,health")
    kernel = row(tables["kernels"])
    assert KERNELS // 2 < kernel["calls"] < KERNELS
    assert kernel["total_ns"] == kernel["calls"] * 5 * US
    assert health(tables) == {"truncated_files": 1}


def test_damaged_gzip_is_refused_and_not_misread(tmp_path):
    (tmp_path / "trace.gz").write_bytes(gzip.compress(PLAIN, 0).replace(b'"dur": 5', b'"dur": 9', 1))
    assert "trace.gz: the gzip data is damaged" in kernspan("report", tmp_path / "trace.gz", status=2).stderr


def test_a_folder_gives_each_trace_once_and_skips_other_files(tmp_path):
    (tmp_path / "node1").mkdir()
    (tmp_path / "rank0.json").write_text(trace_text(0))
    (tmp_path / "node1/rank1").write_text(trace_text(1))
    (tmp_path / "rank2.json").touch()
    (tmp_path / "latest.json").symlink_to("rank0.json")
    (tmp_path / "node1/up").symlink_to("..")
    (tmp_path / "._rank0.json").write_text(TEXT)
    (tmp_path / "config.json").write_text('{"name": "x", "layers": [')
    (tmp_path / "train.log").write_text("[12:00:01] step 1\n[12:00:02] step 2\n")
    (tmp_path / "README.md").write_text("It looks like this:\n" + TEXT)
    os.mkfifo(tmp_path / "pipe")
    assert_complete(report(tmp_path, views="kernels,health"), ranks=2, empty_files=1)
    assert "rank2.json is empty" in " ".join(kernspan("report", tmp_path).stdout.split())


@pytest.mark.parametrize("tasks", [0, 1, 3])
def test_empty_files_are_counted_once_for_the_run(tmp_path, monkeypatch, tasks):
    """The files that sort first are not traces, and the first trace holds two ranks."""
    run = tmp_path / "run"
    run.mkdir()
    (run / "config.json").write_text('{"layers": 12}')
    (run / "data.jsonl").write_text('{"a": 1}\n' * 400000)
    (run / "rank0.json").write_text(trace_text(0) + trace_text(1))
    (run / "rank2.json").write_text(trace_text(2))
    for name in ("rank3.json", "rank4.json.gz", "stderr.txt"):
        (run / name).touch()
    for task in range(tasks):
        monkeypatch.setenv("PMI_RANK", str(task))
        monkeypatch.setenv("PMI_SIZE", str(tasks))
        kernspan("summarize", run, "-o", tmp_path / "parts")
    tables = report(tmp_path / "parts" if tasks else run, views="kernels,health,notes")
    assert_complete(tables, ranks=3, empty_files=2)
    assert "rank3.json and 1 more are empty" in row(tables["notes"])["note"]


OTHER_FILES = {
    "empty": b"",
    "plain text": b"epoch,loss\n1,0.5\n",
    "HTML": b"\n<!DOCTYPE html><title>Sign in</title>",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\n",
    "zip archive": b"PK\x03\x04" + bytes(40),
    "tar archive": gzip.compress(bytes(257) + b"ustar" + bytes(300)),
    "xz -dc": b"\xfd7zXZ\0\0",
    "kernspan record": b"\x7fELF\2\1\1",
    "pickle": b"\x80\x04\x95",
    "zeros": bytes(9000),
    'no "traceEvents"': b'[{"name": "a"}, {"name": "b"}]',
    "not a list of events": gzip.compress(b'{"text": "a line of a data set"}\n' * 200000)[:-8] + b"bad sum!",
    "cut short": b'{"a": [1, ',
    "nsys export --type sqlite": b"NVIDIA Tegra Profiler Report 2025@1",
}


@pytest.mark.parametrize("seems", OTHER_FILES)
def test_the_error_says_what_a_foreign_file_seems_to_be(tmp_path, seems):
    (tmp_path / "file").write_bytes(OTHER_FILES[seems])
    message = kernspan("report", "file", status=2, cwd=tmp_path).stderr
    assert message.startswith("kernspan: file: ")
    assert seems in message
    assert message.count("\n") == 1


EVENT = b'{"ph": "X", "name": "n", "ts": 1, "dur": 1},'
ENDLESS = {
    "nesting": (b'[{"ph": "X", "args": {"a": ', b"[", []),
    "nesting beside the events": (b'{"a": ', b'{"a": ', []),
    "string-bytes": (b'[{"ph": "X", "name": "', b"x", []),
    "string-bytes as a number": (b'[{"ph": "X", "ts": ', b"1", []),
    "string-bytes as one event": (b'[{"ph": "X", "args": {"a": [', b"1,", []),
    "events": (b"[", EVENT, ["--limit", "events=1M"]),
    "unpacked-bytes": (b'{"a": [', b"1,", ["--limit", "unpacked-bytes=1G"]),
}


@pytest.mark.parametrize("limit", ENDLESS)
def test_a_decompression_bomb_is_refused_in_little_memory(tmp_path, limit):
    """Each file expands to 8 GiB. This uses the plain build, because ASan cannot start under RLIMIT_AS."""
    start, unit, flags = ENDLESS[limit]
    block = zstd(unit * ((16 << 20) // len(unit)))
    (tmp_path / "bomb").write_bytes(zstd(start) + block * 512)
    run = subprocess.run(
        [KERNSPAN, "report", tmp_path / "bomb", *flags],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20)),
        env=os.environ | {"KERNSPAN_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert run.returncode == 2
    assert f"--limit {limit.split()[0]}=" in run.stderr


@pytest.mark.parametrize(("limit", "needed"), [("nesting", 6), ("string-bytes", 100), ("events", 3)])
def test_a_limit_is_exact_and_can_be_raised(tmp_path, limit, needed):
    events = [{"ph": "X", "name": "n" * size, "ts": 1, "dur": 1, "args": {"a": [[]]}} for size in (1, 1, 100)]
    (tmp_path / "trace").write_text(json.dumps({"traceEvents": events}))
    kernspan("report", tmp_path / "trace", "--limit", f"{limit}={needed}")
    refusal = kernspan("report", tmp_path / "trace", "--limit", f"{limit}={needed - 1}", status=2)
    assert f"--limit {limit}=" in refusal.stderr


@pytest.mark.parametrize("setting", ["events", "depth=3", "events=0", "events=1x", "events=99999999999T"])
def test_a_wrong_limit_is_refused(setting):
    assert "--limit" in kernspan("report", "trace", "--limit", setting, status=2).stderr

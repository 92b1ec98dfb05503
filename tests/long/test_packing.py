"""`record` packs a trace while its process writes it."""

import os
import random
import signal
import struct
import subprocess
import time

import pytest
from harness import KERNSPAN, health, kernspan, report, row
from long.jobs import MIB, only_file, packed_version, record_job, released_bytes, running_job, wait_for
from native.raw_trace import RUNNING, RawTrace
from native.running import SIMULATE, background, record, run, run_with_small_disk
from recorder.recording import SUBJECT, kernels, launches

SEGMENTS, SEGMENT = 1 << 16, 129


def has_segments(path):
    with path.open("rb") as file:
        return struct.unpack("<16xI", file.read(20).ljust(20, b"\0"))[0] & SEGMENTS


def ranges_and_steps(trace):
    tables = report(trace, views="run,ranges,health")
    assert health(tables).keys() <= {"truncated_files", "unfinished_calls"}
    return sum(entry["calls"] for entry in tables["ranges"]), tables["run"][0]["steps"]


def test_the_file_grows_at_the_packed_rate_and_reads_whole_meanwhile(tmp_path):
    with running_job(tmp_path, "flood", "--pack-every", "256K") as job:
        path = only_file(tmp_path / "run.kspan")
        wait_for(lambda: released_bytes(path) > 200 * MIB)
        assert path.stat().st_size < released_bytes(path) / 3
        ranges, steps = ranges_and_steps(path)
        assert 1000 * (steps - 1) <= ranges <= 1000 * steps
        job.communicate()
    assert packed_version(path) == 2
    ranges, later_steps = ranges_and_steps(path)
    assert ranges == 1000 * later_steps > 1000 * steps


def share_in_segments(path):
    offset, packed, size = 4096, 0, path.stat().st_size
    with path.open("rb") as file:
        while offset < size:
            magic, length, kind = struct.unpack("<8sI2xH", os.pread(file.fileno(), 16, offset))
            packed += length if magic == b"KSPNCHNK" and kind == SEGMENT else 0
            offset += length if magic == b"KSPNCHNK" else 4096
    return packed / size


def test_a_large_file_is_finished_in_place(tmp_path):
    with running_job(tmp_path, "noise", "--pack-every", "256K") as job:
        path = only_file(tmp_path / "run.kspan")
        wait_for(lambda: share_in_segments(path) > 0.93, 120)
        before = path.stat()
        job.communicate()
    assert (packed_version(path), path.stat().st_ino) == (2, before.st_ino)
    assert path.stat().st_blocks * 512 < path.stat().st_size
    assert [entry.name for entry in path.parent.iterdir()] == [path.name]
    tables = report(path, views="run,health")
    assert not health(tables)
    assert tables["run"][0]["status"] == "exit 0"
    assert tables["run"][0]["events"] * 1032 >= released_bytes(path) * 0.98
    path.unlink()


@pytest.mark.parametrize("victim", ["both", "program", "record"])
def test_a_kill_at_any_moment_of_packing_loses_no_call(tmp_path, victim):
    """Set KILLS=1000 for a thorough run."""
    moments = random.Random(victim)
    for _ in range(int(os.environ.get("KILLS", "6"))):
        (tmp_path / "progress").write_bytes(bytes(4096))
        options = "--force", "--pack-every", "16K"
        with background(tmp_path, SIMULATE, KERNSPAN, "record", *options, SUBJECT, "until-killed") as job:
            job.stdout.readline()
            path = only_file(tmp_path / "run.kspan")
            wait_for(lambda path=path: has_segments(path))
            time.sleep(moments.uniform(0, 0.15))
            if victim == "program":
                os.kill(int(path.stem.rpartition("-")[2]), signal.SIGKILL)
                time.sleep(moments.uniform(0, 0.05))
            elif victim == "record":
                job.kill()
                time.sleep(moments.uniform(0, 0.05))
            subprocess.run(["kill", "-KILL", "--", f"-{job.pid}"], capture_output=True, check=False)
            job.communicate()
        threads = list(struct.iter_unpack("64Q", (tmp_path / "progress").read_bytes()))[:4]
        returned = sum(thread[0] for thread in threads)
        tables = report(path, views="api,kernels,health")
        assert returned <= launches(tables) <= returned + 4
        assert health(tables).keys() <= {"truncated_files", "unfinished_calls"}
        kernspan("pack", path)
        packed = report(path, views="api,kernels,health")
        assert (packed_version(path), launches(packed), kernels(packed)) == (
            2,
            launches(tables),
            kernels(tables),
        )


def test_a_file_whose_process_was_killed_while_it_grew_is_packed(tmp_path):
    trace = RawTrace(state=RUNNING)
    trace.host(trace.launch("kernel", 10, 20, 1))
    path = trace.write(tmp_path)
    path.write_bytes(path.read_bytes() + bytes(2240))
    kernspan("pack", path)
    assert "truncated_files" in health(report(path))


def test_raw_leaves_the_file_alone_and_pack_gives_the_same_tables(tmp_path):
    trace, _ = record_job(tmp_path, "marked", 300, "--raw", "--pack-every", "16K")
    assert not has_segments(only_file(trace))
    before = report(trace)
    kernspan("pack", trace, env=os.environ | {"KERNSPAN_PACK_EVERY": "16K"})
    assert packed_version(only_file(trace)) == 2
    assert report(trace) == before


def test_a_short_trace_has_no_index(tmp_path):
    trace, _ = record_job(tmp_path, "marked", 20)
    assert packed_version(only_file(trace)) == 1


def test_a_truncated_file_gives_what_it_has_and_says_so(tmp_path):
    trace, _ = record_job(tmp_path, "marked", 300, "--pack-every", "64K")
    path = only_file(trace)
    os.truncate(path, path.stat().st_size // 2)
    tables = report(path)
    assert "truncated_files" in health(tables)
    assert 0 < row(tables["run"], rank=0)["steps"] < 300


class TestClosingLine:
    WORK = f"{SUBJECT} work 5"

    @pytest.mark.parametrize("removal", ["rm run.kspan/*.kspan", "rm -r run.kspan", "mv run.kspan/*.kspan ."])
    def test_deleted_files_are_not_the_programs_fault(self, tmp_path, removal):
        said = run(tmp_path, SIMULATE, KERNSPAN, "record", "sh", "-c", f"{self.WORK}; {removal}").stderr
        assert "deleted or moved" in said
        assert "CUDA call" not in said

    def test_some_deleted_files_are_counted(self, tmp_path):
        script = f"{self.WORK}; rm run.kspan/*.kspan; {self.WORK}"
        said = run(tmp_path, SIMULATE, KERNSPAN, "record", "sh", "-c", script).stderr
        assert "1 trace file was deleted" in said
        assert "recorded 1 process" in said

    @pytest.mark.parametrize(
        ("room", "words"), [("0", "cannot write in disk/run"), ("100k", "the trace lacks")]
    )
    def test_nor_is_a_full_disk(self, tmp_path, room, words):
        fill = f"cat /dev/zero > disk/filler; truncate -s -{room} disk/filler"
        job = f"{SIMULATE} {KERNSPAN} record -o disk/run {SUBJECT} four-threads 5000"
        said = run_with_small_disk(tmp_path, f"{fill}; {job}").stderr
        assert any(words in line and "No space left" in line for line in said.splitlines())
        assert "CUDA call" not in said

    def test_an_inner_record_takes_the_events_but_not_the_options(self, tmp_path):
        inner = KERNSPAN, "record", "--", SUBJECT, "work", 5
        said = run(
            tmp_path, SIMULATE, KERNSPAN, "record", "-o", "outer", "--paused", "--raw", "-q", "--", *inner
        ).stderr
        assert f"its own 'kernspan record', which took the events to {tmp_path}/run.kspan" in said
        assert "recorded 1 process in run.kspan" in said
        assert launches(report(tmp_path / "run.kspan")) == 5
        assert packed_version(only_file(tmp_path / "run.kspan"))

    def test_a_variable_that_is_set_for_the_inner_record_counts(self, tmp_path):
        inner = "env", "KERNSPAN_OUTPUT=inner", KERNSPAN, "record", "--", SUBJECT, "work", 5
        run(tmp_path, SIMULATE, KERNSPAN, "record", "--", *inner)
        assert launches(report(tmp_path / "inner")) == 5

    def test_keep_slow_needs_a_ring_and_steps(self, tmp_path):
        assert "needs --keep-last" in record(tmp_path, "--keep-slow", "2", "true", status=125).stderr
        assert "above 1" in record(tmp_path, "--keep-slow", "1", "true", status=125).stderr
        options = "--keep-last", "1M", "--keep-slow", "2"
        assert (
            "marks no steps"
            in run(tmp_path, SIMULATE, KERNSPAN, "record", *options, SUBJECT, "work", 5).stderr
        )

"""The recorder does not change how a program behaves, and its trace is correct whatever the program does."""

import os
import random
import resource
import signal
import struct
import time

import pytest
from harness import BUILD, health, report, row, rows
from native.running import background, run, run_with_small_disk
from recorder.recording import (
    SUBJECT,
    SUBJECTS,
    assert_complete,
    files,
    header,
    kernels,
    launches,
    settings,
    subject,
    total,
)

TIMINGS = ["cupti", "events"]


@pytest.mark.parametrize("timing", TIMINGS)
def test_children_of_fork_vfork_and_spawn_write_their_own_files_or_none(tmp_path, timing):
    tables = subject(tmp_path, "children", env=settings(device_timing=timing))
    assert_complete(tables, 5 + 3 + 3)
    assert (total(tables["ranges"], "parent"), total(tables["ranges"], "forked")) == (1, 2)
    assert len(files(tmp_path)) == 5


@pytest.mark.parametrize("way", range(3))
def test_exec_ends_one_file_and_begins_another(tmp_path, way):
    assert_complete(subject(tmp_path, "replaced", way), 2 + 1 + 3)
    assert sorted(header(path)["state"] for path in files(tmp_path)) == [1, 2]


def test_a_shell_that_changes_folder_still_writes_to_the_first(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    run(tmp_path, "bash", "-c", f"cd elsewhere; {SUBJECT} work 2; ({SUBJECT} work 3) | cat", env=settings())
    assert_complete(report(tmp_path / "run.kspan"), 5)


@pytest.mark.parametrize(
    ("way", "status"), [(0, 5), (1, 6), (2, 7), (3, 0)], ids=["_exit", "quick", "handler", "thread"]
)
def test_an_exit_without_exit_handlers_gives_a_complete_trace(tmp_path, way, status):
    assert_complete(subject(tmp_path, "ends", way, status=status), 3)
    assert header(*files(tmp_path))["exit_status"] == status


@pytest.mark.parametrize(("way", "cause"), [(4, "SIGABRT"), (5, "SIGSEGV"), (6, "SIGKILL"), (7, "SIGINT")])
def test_a_fatal_signal_keeps_every_call_and_marks_the_file_as_truncated(tmp_path, way, cause):
    def allow_signals():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    tables = subject(tmp_path, "ends", way, status=-signal.Signals[cause], preexec_fn=allow_signals)
    assert launches(tables) == 3
    assert health(tables)["truncated_files"] == 1


@pytest.mark.parametrize(("quirks", "problem"), [("", "untimed_events"), ("invalid", "dropped_events")])
def test_work_that_is_still_running_at_the_exit_is_counted_and_not_awaited(tmp_path, quirks, problem):
    tables = subject(tmp_path, "leaves-running", 5, env=settings() | {"SIM_QUIRKS": quirks})
    assert (launches(tables), health(tables)) == (2 + 5, {problem: 5})
    assert row(tables["kernels"], name="tick()")["total_ns"] == 2000


def test_ten_thousand_short_threads_cost_a_page_each(tmp_path):
    assert_complete(subject(tmp_path, "short-threads", 10_000), 10_000)
    assert files(tmp_path)[0].stat().st_size < 10_000 * os.sysconf("SC_PAGESIZE") + (2 << 20)


def test_closing_descriptors_and_changing_directory_harm_neither_program_nor_trace(tmp_path):
    done = run(tmp_path, SUBJECT, "descriptors", 3000, env=settings())
    assert done.stderr == ""
    assert_complete(report(tmp_path / "run.kspan"), 6000)


def test_errno_is_kept(tmp_path):
    assert_complete(subject(tmp_path, "errno", 5000), 5001)


def test_the_recorders_thread_receives_no_signal(tmp_path):
    assert_complete(subject(tmp_path, "blocked-signal"), 1)


def test_exceptions_and_a_pending_cancellation_pass_through(tmp_path):
    tables = subject(tmp_path, "unwinding", 500)
    assert_complete(tables, 502)
    assert (total(tables["ranges"], "thrown"), total(tables["ranges"], "cancelled")) == (1, 1)


def test_a_longjmp_out_of_a_call_does_not_hide_the_next_call(tmp_path):
    tables = subject(tmp_path, "jumps-out")
    assert launches(tables) == 2
    assert "unfinished_calls" not in health(tables)


def test_a_library_that_reuses_an_address_gets_its_own_names(tmp_path):
    run(
        tmp_path,
        SUBJECTS / "host",
        *(SUBJECTS / name for name in ("first.so", "second.so", "first.so")),
        env=settings(),
    )
    memory = report(tmp_path / "run.kspan")["memory"]
    owners = {entry["owner"]: entry["allocations"] for entry in rows(memory, pool="reserved")}
    assert owners == {"first_plugin": 2, "second_plugin": 1}


def test_a_program_and_a_library_built_with_address_sanitizer_run(tmp_path):
    env = settings() | {"ASAN_OPTIONS": "detect_leaks=0"}
    done = run(tmp_path, SUBJECTS / "sanitized-host", SUBJECTS / "sanitized.so", env=env)
    assert (done.stdout, done.stderr) == ("0\n0\n", "")
    assert row(report(tmp_path / "run.kspan")["api"], name="cudaMalloc")["calls"] == 1


@pytest.mark.parametrize("options", [{}, {"keep_last": "1M"}, {"device_timing": "events"}], ids=str)
def test_the_writer_is_clean_under_thread_sanitizer(tmp_path, options):
    env = settings(**options) | {"LD_PRELOAD": str(BUILD / "tsan/lib/libkernspan.so")}
    assignments = [f"{name}={value}" for name, value in env.items()]
    # Older sanitizer runtimes crash with the address randomization of recent kernels.
    done = run(tmp_path, "setarch", "--addr-no-randomize", "env", *assignments, SUBJECTS / "racing")
    assert done.stderr == ""
    assert launches(report(tmp_path / "run.kspan", views="api")) > 1000


def test_an_unwritable_folder_gets_one_message_and_the_program_runs(tmp_path):
    (tmp_path / "file").touch()
    done = run(tmp_path, SUBJECT, "errno", 100, env=settings(output="file/run.kspan"))
    assert done.stderr.count("\n") == 1
    assert "Not a directory; this process is not recorded" in done.stderr


def assert_all_counted(folder, launched, waits):
    tables, counts = report(folder / "run.kspan"), header(*files(folder))
    kept_calls = sum(entry["calls"] for entry in tables["api"])
    assert 0 < kept_calls < launched
    assert kept_calls + counts["dropped_host"] == launched + waits
    assert sum(entry["calls"] for entry in tables["kernels"]) + counts["dropped_device"] == launched
    assert health(tables)["dropped_events"] == counts["dropped_host"] + counts["dropped_device"]


@pytest.mark.parametrize("timing", TIMINGS)
def test_under_a_file_size_limit_kept_and_dropped_add_up(tmp_path, timing):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    done = run(
        tmp_path, SUBJECT, "four-threads", 5000, env=settings(device_timing=timing), preexec_fn=limited
    )
    assert done.stderr.count("\n") == 1
    assert_all_counted(tmp_path, 20_000, 4)


def test_on_a_full_disk_kept_and_dropped_add_up(tmp_path):
    assignments = " ".join(f"{name}='{value}'" for name, value in settings(output="disk/run.kspan").items())
    done = run_with_small_disk(tmp_path, f"{assignments} {SUBJECT} four-threads 5000 && cp -r disk/* .")
    assert "No space left on device" in done.stderr
    assert_all_counted(tmp_path, 20_000, 4)


def kill_after(folder, seconds):
    """Returns how many launches had returned, and how many kernels had ended a second before the kill."""
    (folder / "progress").write_bytes(bytes(4096))
    with background(folder, SUBJECT, "until-killed", env=settings()) as process:
        start_ns = int(process.stdout.readline())
        time.sleep(seconds)
        tenths = (time.monotonic_ns() - start_ns) // 10**8
        process.kill()
        process.wait()
    threads = list(struct.iter_unpack("64Q", (folder / "progress").read_bytes()))[:4]
    finished = sum(max(thread[1 : max(tenths - 8, 2)]) for thread in threads)
    return sum(thread[0] for thread in threads), finished


def test_a_kill_at_any_moment_loses_no_call_and_no_kernel_older_than_a_second(tmp_path):
    """Set KILLS=1000 for a thorough run."""
    moments = random.Random(1)
    for attempt in range(int(os.environ.get("KILLS", "12"))):
        returned, finished = kill_after(
            tmp_path, moments.uniform(*(1.1, 1.4) if attempt % 10 == 0 else (0, 0.03))
        )
        tables = report(tmp_path / "run.kspan", views="api,kernels,health")
        assert returned <= launches(tables) <= returned + 4
        assert finished <= kernels(tables) <= returned + 4
        assert health(tables).keys() <= {"truncated_files", "unfinished_calls"}
        files(tmp_path)[0].unlink()

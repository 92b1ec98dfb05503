"""`record` as a command: its statuses, its folder, its messages and its signals."""

import os
import resource
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, KERNSPAN, health, kernspan, report, rows
from native.raw_trace import RawTrace, span
from native.running import SUBJECT, ask, background, range_names, record, run


def test_a_run_is_packed_and_the_next_command_is_named(tmp_path):
    done = record(tmp_path, "-o", "my run", SUBJECT, "work", "exit=3", status=3)
    assert done.stdout == ""
    assert done.stderr.endswith("next: kernspan report 'my run'\n")
    (file,) = (tmp_path / "my run").iterdir()
    assert file.read_bytes().startswith(b"KSPNPACK")
    tables = report(tmp_path / "my run")
    assert (tables["run"][0]["status"], tables["run"][0]["command"]) == ("exit 3", f"{SUBJECT} work exit=3")
    assert health(tables) == {}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_record_is_killed_by_its_commands_signal_and_keeps_the_trace(tmp_path, number):
    record(tmp_path, "--", SUBJECT, "work", f"signal={number.value}", status=-number)
    tables = report(tmp_path / "run.kspan")
    assert (tables["run"][0]["status"], tables["ranges"][0]["name"]) == (number.name, "work")
    assert health(tables) == {"truncated_files": 1}


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 125, "needs a command"),
        (["--bogus", "true"], 125, "unknown option --bogus"),
        (["--stacks", "maybe", "true"], 125, "auto, on or off"),
        (["--delay", "soon", "true"], 125, "--delay takes a time"),
        (["--duration", "0", "true"], 125, "above 0"),
        (["--steps", "5:2", "true"], 125, "FIRST:LAST"),
        (["--keep-last", "10K", "true"], 125, "from 1M up"),
        (["--force", "--append", "true"], 125, "one of them"),
        (["-o", "plain/run", "true"], 125, "cannot make plain/run"),
        (["./plain"], 126, "Permission denied"),
        (["./absent"], 127, "No such file"),
        (["orphan"], 127, "did you mean ./orphan?"),
        (["./orphan"], 127, "interpreter"),
    ],
)
def test_what_cannot_be_recorded_gets_one_line_and_leaves_nothing(tmp_path, arguments, status, words):
    (tmp_path / "plain").write_text("text")
    (tmp_path / "orphan").write_text("#!/no/such/interpreter\n")
    (tmp_path / "orphan").chmod(0o755)
    message = record(tmp_path, *arguments, status=status).stderr
    assert words in message
    assert message.count("\n") == 1
    assert sorted(os.listdir(tmp_path)) == ["orphan", "plain"]


def test_options_are_variables_too_and_flags_win(tmp_path):
    variables = {
        "KERNSPAN_OUTPUT": "a/b",
        "KERNSPAN_STACKS": "ON",
        "KERNSPAN_RAW": "yes",
        "KERNSPAN_DEVICE_TIMING": "cupti",
    }
    record(tmp_path, "--device-timing", "none", SUBJECT, "work", env=variables)
    assert next((tmp_path / "a/b").iterdir()).read_bytes().startswith(b"KERNSPAN")
    assert report(tmp_path / "a/b")["run"][0]["recording_options"] == "device-timing=none stacks=on"
    assert "KERNSPAN_LIGHT takes" in record(tmp_path, "true", env={"KERNSPAN_LIGHT": "2"}, status=125).stderr


def test_only_force_replaces_a_trace_and_other_files_are_never_replaced(tmp_path):
    trace = tmp_path / "run.kspan"
    record(tmp_path, SUBJECT, "first")
    (trace / "notes.kspan").write_text("mine")
    assert "pass --force" in record(tmp_path, SUBJECT, "second", status=125).stderr
    record(tmp_path, "--force", "./mistyped", status=127)
    assert range_names(trace) == ["first"]
    record(tmp_path, "--append", SUBJECT, "third")
    assert range_names(trace) == ["first", "third"]
    record(tmp_path, "--force", SUBJECT, "fourth")
    assert range_names(trace) == ["fourth"]
    assert (
        "not a trace" in record(tmp_path, "--force", "-o", trace / "notes.kspan", "true", status=125).stderr
    )
    assert (trace / "notes.kspan").read_text() == "mine"


def test_a_trace_that_is_being_written_is_never_replaced(tmp_path):
    with background(tmp_path, KERNSPAN, "record", SUBJECT, "serve") as server:
        ask(server, "first")
        assert "being recorded" in record(tmp_path, "--force", "true", status=125).stderr
        assert range_names(tmp_path / "run.kspan") == ["first"]


def test_an_empty_trace_is_explained(tmp_path):
    assert "made no CUDA call" in record(tmp_path, "true").stderr
    subprocess.run(
        ["cc", "-static", "-xc", "-", "-o", tmp_path / "static"], input=b"int main(){}", check=True
    )
    assert "linked statically" in record(tmp_path, "./static").stderr
    assert os.listdir(tmp_path) == ["static"]
    assert "window" in record(tmp_path, "--paused", SUBJECT, "work").stderr


def test_the_command_gets_its_input_its_preloads_and_its_ignored_signals(tmp_path):
    script = 'read line; echo "$line $LD_PRELOAD"; grep -E "SigIgn|SigBlk" /proc/self/status'
    options = {
        "input": "typed\n",
        "env": {"LD_PRELOAD": "libm.so.6"},
        "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    }
    alone = run(tmp_path, "sh", "-c", script, **options).stdout
    recorded = record(tmp_path, "sh", "-c", script, **options).stdout
    assert recorded.replace(f":{(BUILD / 'lib/libkernspan.so').resolve()}", "") == alone


def test_the_recorder_is_found_beside_a_moved_command(tmp_path):
    for part in ("bin/kernspan", "lib/libkernspan.so"):
        (tmp_path / "my tools" / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, tmp_path / "my tools" / part)
    (tmp_path / "link").symlink_to("my tools/bin/kernspan")
    run(tmp_path, "./link", "record", SUBJECT, "work")
    assert range_names(tmp_path / "run.kspan") == ["work"]
    (tmp_path / "my tools/lib/libkernspan.so").unlink()
    assert "cannot find the recorder" in run(tmp_path, "./link", "record", "true", status=125).stderr


def test_a_signal_arrives_once_whether_sent_to_record_or_to_its_group(tmp_path):
    with background(tmp_path, KERNSPAN, "record", SUBJECT, "count-signals") as process:
        assert process.stdout.readline() == "ready\n"
        os.kill(process.pid, signal.SIGRTMIN)
        os.kill(process.pid, signal.SIGRTMIN + 1)
        assert process.communicate()[0] == "1\n"
    with background(tmp_path, KERNSPAN, "record", SUBJECT, "count-signals") as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGRTMIN)
        os.kill(process.pid, signal.SIGRTMIN + 1)
        assert process.communicate()[0] == "1\n"


def test_as_process_1_record_forwards_signals_and_reaps_orphans(tmp_path):
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*container, "true"], check=False).returncode:
        pytest.skip("process namespaces cannot be made here")
    script = f"orphan=$(true & echo $!); while kill -0 $orphan; do sleep 0.01; done; exec {SUBJECT} serve"
    with background(tmp_path, *container, KERNSPAN, "record", "sh", "-c", script) as outer:
        ask(outer, "work")
        with open(f"/proc/{outer.pid}/task/{outer.pid}/children") as children:
            os.kill(int(children.read()), signal.SIGTERM)
        assert outer.wait() == 128 + signal.SIGTERM
    assert report(tmp_path / "run.kspan")["run"][0]["status"] == "SIGTERM"


def test_a_killed_helper_does_not_mark_the_run_as_truncated(tmp_path):
    assert "2 processes" in record(tmp_path, SUBJECT, "work", "helper").stderr
    tables = report(tmp_path / "run.kspan")
    assert [(r["rank"], r["calls"]) for r in rows(tables["overview"], type="range")] == [(0, 2)]
    assert health(tables) == {}


def record_ranks(folder, variables, ranks, name, *flags, status=0):
    """Starts one `record` for each rank, all at once, as a launcher does."""
    script = "; ".join(
        f'{{ {variables[0]}={rank} {variables[1]}={ranks} "$@" {name}{rank}; echo $?; }} & :'
        for rank in range(ranks)
    )
    done = run(folder, "sh", "-c", script + "; wait", "sh", KERNSPAN, "record", *flags, SUBJECT)
    assert done.stdout.split() == [str(status)] * ranks, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "variables",
    [
        ("RANK", "WORLD_SIZE"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
    ],
)
def test_ranks_share_a_folder_and_replace_a_whole_earlier_run(tmp_path, variables):
    trace = tmp_path / "run.kspan"
    assert record_ranks(tmp_path, variables, 4, "a").count("next:") == 1
    assert sorted(r["rank"] for r in report(trace)["run"]) == [0, 1, 2, 3]
    record_ranks(tmp_path, variables, 4, "b", status=125)
    assert range_names(trace) == ["a0", "a1", "a2", "a3"]
    record_ranks(tmp_path, variables, 4, "c", "--force")
    assert range_names(trace) == ["c0", "c1", "c2", "c3"]
    record_ranks(tmp_path, variables, 2, "d", "--force")
    assert range_names(trace) == ["d0", "d1"]


def test_a_pack_that_runs_out_of_disk_space_loses_nothing(tmp_path):
    trace = RawTrace()
    trace.host(*(span(os.urandom(8).hex(), 10 * i + 1, 10 * i + 5) for i in range(2000)))
    path = trace.write(tmp_path)
    before = path.read_bytes()
    done = kernspan(
        "pack", path, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    )
    assert "was not packed: File too large" in done.stderr
    assert (os.listdir(tmp_path), path.read_bytes()) == ([path.name], before)


def test_the_temporary_file_of_a_killed_pack_is_ignored_and_then_reused(tmp_path):
    record(tmp_path, "--raw", SUBJECT, "work")
    (path,) = (tmp_path / "run.kspan").iterdir()
    path.with_name(f".{path.name}.packing").write_bytes(b"KSPNPACK" + bytes(100_000))
    assert range_names(path.parent) == ["work"]
    kernspan("pack", path.parent)
    assert (os.listdir(path.parent), range_names(path.parent)) == ([path.name], ["work"])

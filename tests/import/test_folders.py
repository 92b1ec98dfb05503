"""Lost ranks, exports and copies in a run's folder, and outputs that would replace or spoil an input."""

import gzip
import lzma
import os
import shutil
import sqlite3
import subprocess

import pytest
from harness import CHECKED_KERNSPAN, ROOT, health, kernspan, report, row
from native import raw_trace as raw
from native.raw_trace import RawTrace, span
from native.running import record
from timeline import US, Timeline

FIELD = ROOT / "tests/cases/field"


@pytest.fixture
def run(tmp_path):
    """A folder with two ranks, each with two steps of one kernel."""
    (tmp_path / "run").mkdir()
    for rank in range(2):
        trace = Timeline(rank)
        for step in range(2):
            trace.step(step, 1000 * step, 1000 * step + 1000)
            trace.kernel("gemm", 1000 * step + 10, 1000 * step + 20, 1000 * step + 520)
        trace.write(tmp_path / f"run/rank{rank}.json")
    return tmp_path / "run"


def assert_run_is_whole(folder, **problems):
    tables = report(folder)
    assert (row(tables["kernels"])["total_ns"], len(tables["run"])) == (2000 * US, 2)
    assert health(tables) == problems
    return " ".join(each["note"] for each in tables["notes"])


LOST = {
    "all zeros": ("x.json", bytes(5000)),
    "Git LFS pointer": ("x.json.gz", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
    "HTML": ("x.xplane.pb", b"\n<!DOCTYPE html><html>403</html>"),
    "plain text": ("x.sqlite", b"404: Not Found"),
    "binary data": ("x.kspan.gz", gzip.compress(b"\1\2\3" * 99)),
    "compressed with xz": ("x.json.xz", lzma.compress(b"[]")),
    "it is JSON": ("rank2.json", b'{"error": "no such key"}'),
    "cut short": ("w.1.pt.trace.json", b'{"sche'),
    "nsys export": ("x.nsys-rep", b"NVIDIA Tegra Profiler Report"),
    "broken link": ("x.json", None),
}


@pytest.mark.parametrize("seems", LOST)
def test_a_file_that_is_only_named_like_a_trace_is_a_lost_rank(run, seems):
    name, content = LOST[seems]
    if content:
        (run / name).write_bytes(content)
    else:
        (run / name).symlink_to("gone")
    note = assert_run_is_whole(run, unreadable_files=1)
    assert name in note
    assert seems in note
    gate = ["gate", "--baseline", run, "--candidate", run]
    refusal = kernspan(*gate, status=2).stderr
    assert name in refusal
    assert "--allow unreadable_files" in refusal
    kernspan(*gate, "--allow", "unreadable_files")


def test_a_file_that_may_not_be_opened_is_a_lost_rank(run):
    (run / "rank2.json").write_text("[]")
    (run / "rank2.json").chmod(0)
    without_override = (
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    )
    command = [*without_override, CHECKED_KERNSPAN, "report", run, "--view", "notes", "--format", "csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.stderr.startswith("setpriv"):
        pytest.skip("root cannot give up its right to read every file here")
    assert "rank2.json is left out: it cannot be opened" in done.stdout


def test_a_folder_with_only_a_lost_rank_says_what_it_is(tmp_path):
    (tmp_path / "README").write_text("hello")
    (tmp_path / "a.json").write_bytes(bytes(100))
    assert "a.json seems to be all zeros" in kernspan("report", tmp_path, status=2).stderr


def test_other_files_are_not_lost_ranks(run):
    (run / "config.json").write_text('{"layers": 12}')
    shutil.copy(run / "config.json", run / "config_copy.json")
    (run / "weights.bin").write_bytes(bytes(100))
    (run / "latest").symlink_to("gone")
    database = sqlite3.connect(run / "study.sqlite")
    database.execute("CREATE TABLE trials(x)")
    database.close()
    kernspan("report", run, "--format", "json", "-o", run / "rank9.json")
    kernspan("report", run, "-o", run / "page.html")
    with (run / "out.json").open("w") as redirected:
        subprocess.run([CHECKED_KERNSPAN, "report", run, "--format", "json"], stdout=redirected, check=True)
    assert '"empty_files"' not in (run / "out.json").read_text()
    assert assert_run_is_whole(run) == ""


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("chrome", "all.json"),
        ("chrome", "a.json.gz"),
        ("chrome", "hta/"),
        ("sqlite", "a.sqlite"),
        ("perfetto", "a.json"),
    ],
)
def test_an_export_in_the_folder_is_left_out_and_can_be_replaced(run, target, name):
    for flags in ([], ["--force"]):
        kernspan("export", run, "--to", target, "-o", f"{run}/{name}", *flags)
        assert "is an export" in assert_run_is_whole(run)


def test_a_summary_in_the_folder_is_left_out_and_can_be_replaced(run):
    for flags in ([], ["--force"]):
        kernspan("summarize", run, "-o", run / "all.summary", *flags)
        assert "all.summary is left out: it is a summary" in assert_run_is_whole(run)


def test_copies_count_once(run):
    shutil.copytree(run, run / "backup")
    (run / "z.gz").write_bytes(gzip.compress((run / "rank1.json").read_bytes()))
    note = assert_run_is_whole(run)
    assert f"z.gz is left out: it is a copy of {run}/rank1.json. In all, 3 copies" in note


def test_equal_files_without_a_rank_are_ranks_only_if_their_names_say_so(tmp_path):
    trace = Timeline()
    trace.kernel("k", 0, 2, 3)
    for name in ("backup.json", "rank0.json", "rank0_old.json", "rank1.json"):
        trace.write(tmp_path / name)
    assert row(report(tmp_path)["kernels"])["calls"] == 2


def test_the_two_forms_of_an_xla_profile_count_once(tmp_path):
    first = tmp_path / "plugins/profile/2026_01_01_00_00_00"
    first.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fuzz/xplane/jax", first / "box.1.xplane.pb")
    tables = report(first / "box.1.xplane.pb")
    for name in ("box.1.trace.json.gz", "perfetto_trace.json.gz"):
        (first / name).write_bytes(gzip.compress((FIELD / "overrun.json").read_bytes()))
    (first / "box.1.memory_profile.json.gz").write_bytes(gzip.compress(b'{"numHosts": 1}'))
    assert report(tmp_path) == tables
    names = ("box.1.xplane.pb", "box.1.trace.json.gz", "perfetto_trace.json.gz")
    assert report(*names, cwd=first) == report(names[0], cwd=first)


def test_files_that_differ_only_near_their_end_are_not_copies(tmp_path):
    for name, last_us in (("a.json", 1), ("b.json", 2)):
        trace = Timeline()
        for index in range(999):
            trace.kernel("k", 10 * index, 10 * index + 2, 10 * index + 2 + (last_us if index == 998 else 1))
        trace.write(tmp_path / name)
    assert row(report(tmp_path)["kernels"])["total_ns"] == (2 * 999 + 1) * US


@pytest.mark.parametrize("export", ["a.sqlite", "renamed.sqlite"])
def test_an_nsight_report_beside_its_export_is_not_lost(tmp_path, export):
    shutil.copy(FIELD / "managed-memory.sqlite", tmp_path / export)
    (tmp_path / "a.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    assert report(tmp_path) == report(tmp_path / export)
    (tmp_path / "b.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    assert health(report(tmp_path))["unreadable_files"] == 1


def test_another_programs_database_is_not_the_export_of_a_lost_report(tmp_path):
    shutil.copy(FIELD / "managed-memory.sqlite", tmp_path / "rank0.sqlite")
    for name in ("rank0.nsys-rep", "rank1.nsys-rep"):
        (tmp_path / name).write_bytes(b"NVIDIA Tegra Profiler Report")
    database = sqlite3.connect(tmp_path / "study.sqlite")
    database.execute("CREATE TABLE trials (loss)")
    database.close()
    assert health(report(tmp_path))["unreadable_files"] == 1


def recording(folder):
    """Two ranks, of which the first has a helper."""
    for pid in (10, 20):
        trace = RawTrace(pid=pid)
        trace.host(trace.launch("k", 10, 20, 1), thread=pid)
        trace.device(trace.kernel("k", 1, 30, 30 + pid))
        trace.write(folder)
    helper = RawTrace(pid=11, parent_pid=10, flags=raw.FORKED | raw.WINDOW_OPEN)
    helper.host(span("load", 10, 15), thread=11)
    helper.write(folder)
    return folder


@pytest.mark.parametrize("compressor", [["gzip"], ["zstd", "-q", "--rm"]])
@pytest.mark.parametrize("packed", [False, True])
def test_compressed_recordings_group_as_plain_ones_do(tmp_path, compressor, packed):
    tables = report(recording(tmp_path))
    assert len(tables["run"]) == 2
    if packed:
        kernspan("pack", tmp_path)
    for path in sorted(tmp_path.iterdir()):
        subprocess.run([*compressor, path], check=True)
        assert report(tmp_path) == tables
    assert "--force" in record(tmp_path, "-o", tmp_path, "true", status=125).stderr
    record(tmp_path, "-f", "-o", tmp_path, "true")
    assert list(tmp_path.iterdir()) == []


def test_a_compressed_recording_that_lacks_its_end_is_truncated(tmp_path):
    path = recording(tmp_path) / "host-0.kspan"
    path.write_bytes(gzip.compress(path.read_bytes())[:-8])
    assert health(report(tmp_path)) == {"truncated_files": 1}


def test_raw_packed_and_compressed_copies_of_a_recording_count_once(tmp_path):
    kernels = report(recording(tmp_path / "a"))["kernels"]
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    kernspan("pack", tmp_path / "b")
    subprocess.run(["gzip", "-k", tmp_path / "a/host-0.kspan"], check=True)
    for folder in (tmp_path, tmp_path / "a"):
        tables = report(folder)
        assert tables["kernels"] == kernels
        assert "is a copy of" in row(tables["notes"])["note"]


WRITERS = {
    "report": lambda source: ["report", source],
    "page": lambda source: ["report", source, "--format", "html"],
    "diff": lambda source: ["diff", source, source],
    "gate": lambda source: ["gate", "--baseline", source, "--candidate", source],
    "summarize": lambda source: ["summarize", source],
    "chrome": lambda source: ["export", source, "--to", "chrome"],
    "sqlite": lambda source: ["export", source, "--to", "sqlite"],
}


@pytest.mark.parametrize("verb", WRITERS)
def test_no_output_replaces_an_input(run, tmp_path, verb):
    trace = run / "rank0.json"
    (tmp_path / "soft").symlink_to(trace)
    (tmp_path / "hard").hardlink_to(trace)
    content = trace.read_bytes()
    for source in (trace, run):
        for output in (trace, tmp_path / "soft", tmp_path / "hard"):
            refusal = kernspan(*WRITERS[verb](source), "-o", output, "--force", status=2).stderr
            assert f"would overwrite the input {trace}" in refusal
    assert trace.read_bytes() == content


def test_standard_streams_rules_and_parts_are_protected_too(run, tmp_path):
    trace, rules = run / "rank0.json", tmp_path / "rules.ini"
    with trace.open() as source:
        kernspan("report", "-", "-o", trace, "--force", stdin=source, status=2)
    with trace.open("a") as end:
        assert subprocess.run([CHECKED_KERNSPAN, "report", trace], stdout=end, check=False).returncode == 2
    rules.write_text("[budgets]\nstep_time = 1s\n")
    gate = ["gate", "--candidate", run, "--rules", rules]
    assert "overwrite" in kernspan(*gate, "-o", rules, "--force", status=2).stderr
    kept = ["--baseline-command", "true", "--keep", run / "kept"]
    assert "outside the run" in kernspan(*gate, *kept, status=2).stderr
    kernspan("summarize", run, "-o", f"{tmp_path}/parts/")
    kernspan("summarize", tmp_path / "parts/part-00001.summary", "-o", tmp_path / "parts", "--force")
    assert (tmp_path / "parts/part-00001.summary").exists()
    assert_run_is_whole(run)


def test_no_output_spoils_its_folder(run, tmp_path):
    assert "lost a rank" in kernspan("report", run, "--format", "text", "-o", run / "r.json", status=2).stderr
    exports, parts = f"{tmp_path}/exports/", f"{tmp_path}/parts/"
    kernspan("export", run, "--to", "chrome", "-o", exports)
    kernspan("summarize", run, "-o", parts)
    for command, problem in (
        (["export", exports, "--to", "chrome", "-o", exports, "--force"], "would overwrite"),
        (["export", exports, "--to", "chrome", "-o", exports + "all.json"], "would be added"),
        (["summarize", parts, "-o", parts + "all.summary"], "would be added"),
    ):
        assert problem in kernspan(*command, status=2).stderr
    for folder in (run, exports, parts):
        assert assert_run_is_whole(folder) == ""


@pytest.mark.parametrize(("content", "problem"), [(b"", "empty_files"), (bytes(9), "unreadable_files")])
def test_a_part_is_out_of_date_when_a_lost_rank_comes_or_goes(run, tmp_path, content, problem):
    summarize = ["summarize", run, "-o", f"{tmp_path}/parts/"]
    kernspan(*summarize)
    lost = run / "rank2.json"
    for change, problems in ((lambda: lost.write_bytes(content), {problem: 1}), (lost.unlink, {})):
        change()
        assert "--force" in kernspan(*summarize, status=2).stderr
        assert "1 parts written, 1 already there" in kernspan(*summarize, "--force").stderr
        assert_run_is_whole(tmp_path / "parts", **problems)


def test_a_gate_refuses_a_run_that_lost_many_kernels():
    gate = ["gate", "--baseline", FIELD / "lost-kernels.json", "--candidate", FIELD / "lost-kernels.json"]
    assert "--allow unmatched_launches" in kernspan(*gate, status=2).stderr
    kernspan(*gate, "--allow", "unmatched_launches")


def test_a_gate_refuses_device_work_that_it_cannot_read(tmp_path):
    trace = Timeline()
    trace.kernel("gemm", 5, 30, 130)
    trace.device("new_node", "Conditional", 130, 131)
    gate = ["gate", "--baseline", trace.write(tmp_path / "t.json"), "--candidate", tmp_path / "t.json"]
    refusal = kernspan(*gate, status=2).stderr
    assert "new_node" in refusal
    assert "--allow unread_device_events" in refusal
    kernspan(*gate, "--allow", "unread_device_events")

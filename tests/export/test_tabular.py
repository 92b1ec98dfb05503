"""The SQLite, folded and scopes-csv exports, and how every export handles its output file."""

import csv
import re
import resource
import sqlite3
import statistics

import pytest
from harness import ROOT, kernspan
from pytorch.running import PACKAGE, printed, run_python
from simulated.device import duration_ns
from timeline import US, Timeline

FILE_TARGETS = ["perfetto", "chrome", "sqlite", "folded"]


def two_layers(path):
    """Three steps. The first one's forward kernels take 500 µs, and the others' 100 and 200."""
    timeline = Timeline()
    timeline.range("epoch", 0, 9001)
    for step in range(3):
        at = 1 + 3000 * step
        first, second = (100, 200) if step else (500, 500)
        timeline.step(step, at, at + 3000)
        timeline.range("forward", at, at + 40)
        timeline.operator("linear", at, at + 10)
        timeline.kernel("gemm", at + 1, at + 10, at + 10 + first)
        timeline.operator("linear", at + 20, at + 30)
        timeline.kernel("gemm", at + 21, at + 10 + first, at + 10 + first + second)
        timeline.range("backward", at + 2000, at + 2100)
        timeline.operator("linear_grad", at + 2000, at + 2070)
        timeline.operator("linear_grad", at + 2070, at + 2100)
    return timeline.write(path)


def scope_files(trace, folder, *flags):
    kernspan("export", trace, "--to", "scopes-csv", "-o", folder, *flags)
    names = "profile_summary.csv", "profile_detail.csv"
    return [{row["scope"]: row for row in csv.DictReader((folder / name).open())} for name in names]


def test_scopes_around_sleeps_give_those_times_in_both_files(tmp_path):
    run = run_python(tmp_path, "sleeps.py", PYTHONPATH=PACKAGE)
    summary, detail = scope_files(run.trace, tmp_path / "scopes")
    assert list(summary["load"]) == ["scope", "time", "scale", "num"]
    (slept_ms,) = printed(run)
    means = {name: statistics.mean(times[1:]) for name, times in slept_ms.items()}
    for name, mean in means.items():
        # Each scope lasts at least as long as its sleep, and both lie within the outer scope.
        assert mean <= float(summary[name]["time"]) < means["load"] + means["solve"]
        assert detail[f"{name}_0"][f"time_{name}"] == summary[name]["time"]
        assert (summary[name]["scale"], summary[name]["num"]) == ("ms", "3")
    assert float(summary["outer"]["time"]) >= float(summary["load"]["time"]) + float(summary["solve"]["time"])


def test_an_operator_is_timed_on_the_device_and_shares_its_row_with_its_backward(tmp_path):
    summary, detail = scope_files(two_layers(tmp_path / "trace.json"), tmp_path / "scopes")
    times = {name: (float(row["time_forward"]), float(row["time_backward"])) for name, row in detail.items()}
    assert times == {"linear_0": (0.11, 0.03), "linear_1": (0.2, 0.07)}
    assert (detail["linear_1"]["original_key"], detail["linear_1"]["num_forward"]) == ("linear", "2")
    assert (float(summary["forward"]["time"]), summary["epoch"]["num"]) == (0.31, "1")


def test_the_first_iteration_counts_when_asked(tmp_path):
    summary, _ = scope_files(two_layers(tmp_path / "trace.json"), tmp_path / "scopes", "--warmup", "0")
    assert float(summary["forward"]["time"]) == pytest.approx((1.01 + 0.31 + 0.31) / 3, abs=1e-6)


def test_folded_stacks_are_weighted_by_device_time_and_merge_steps(tmp_path):
    lines = kernspan("export", two_layers(tmp_path / "trace.json"), "--to", "folded", "-o", "-").stdout
    assert lines == f"epoch;step;forward;linear;cudaLaunchKernel;gemm {1600 * US}\n"


@pytest.fixture(scope="module")
def database(demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("database") / "demo.sqlite"
    kernspan("export", demo.trace, "--to", "sqlite", "-o", path)
    return sqlite3.connect(path)


def test_the_database_links_each_piece_of_work_to_its_call(demo, database):
    joined = """SELECT work.duration_ns FROM device_events work
                JOIN host_events call ON call.id = work.launch_id
                WHERE call.type = 'runtime' AND call.start_ns <= work.start_ns"""
    assert sorted(ns for (ns,) in database.execute(joined)) == sorted(map(duration_ns, demo.log.work))


def test_the_manual_has_each_column_and_its_queries_give_rows(database):
    manual = (ROOT / "docs/exports.md").read_text()
    for (view,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall():
        (line,) = re.findall(rf"^\| `{view}` \|.*", manual, re.MULTILINE)
        columns = [column[1] for column in database.execute(f"PRAGMA table_info({view})")]
        assert [column for column in columns if f"`{column}`" not in line] == []
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert len(queries) >= 3
    for query in queries:
        assert database.execute(query).fetchall(), query


@pytest.mark.parametrize("target", FILE_TARGETS)
def test_a_file_is_replaced_only_when_asked_and_never_by_a_partial_one(demo, tmp_path, target):
    path = tmp_path / "out"
    path.write_text("mine")
    command = "export", demo.trace, "--to", target, "-o", path
    assert "--force" in kernspan(*command, status=2).stderr

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

    assert str(path) in kernspan(*command, "--force", status=2, preexec_fn=fill_the_disk).stderr
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "mine")
    kernspan(*command, "--force")
    assert path.stat().st_size > 512

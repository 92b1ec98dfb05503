"""Paths and helpers for the end-to-end tests, which run the command and read its tables."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
# Under WSL, the GPU's device file is /dev/dxg.
HAS_GPU = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()
BUILD = ROOT / "build"
SHARED = ROOT.parent / "shared"

# `record` needs the build that has the recorder beside it. Everything else runs under ASan and UBSan.
KERNSPAN = BUILD / "bin/kernspan"
CHECKED_KERNSPAN = Path(os.environ.get("KERNSPAN", BUILD / "sanitized/bin/kernspan")).absolute()

in_full_run_only = pytest.mark.skipif(
    not os.environ.get("FULL_RUN"), reason="only `make test-full` has the time for this"
)
needs_shared = pytest.mark.skipif(
    not (SHARED / "traces").is_dir(), reason="the real traces in ../shared are absent"
)


def kernspan(*arguments, status=0, **options):
    """Run the sanitized command, and check its exit status."""
    options.setdefault("timeout", 300)
    command = [CHECKED_KERNSPAN, *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert run.returncode == status, run.stderr
    return run


def report(*arguments, views="all", **options):
    """Run `kernspan report`, and return its tables by name."""
    run = kernspan("report", *arguments, "--format", "json", "--view", views, **options)
    return json.loads(run.stdout)["tables"]


def rows(table, /, **where):
    """Return the rows that have these values."""
    return [row for row in table if all(row[column] == value for column, value in where.items())]


def row(table, /, **where):
    """Return the row that has these values, and check that there is exactly one."""
    found = rows(table, **where)
    assert len(found) == 1, f"{len(found)} rows match {where} in {table}"
    return found[0]


def real_traces():
    """Return a pytest parameter for each real trace in ../shared/traces, or one that is skipped."""
    kinds = ("pytorch", "nsys", "field", "busy", "serving")
    found = [path for kind in kinds for path in (SHARED / "traces" / kind).glob("*")]
    paths = sorted(path for path in found if path.name != "expected.json")
    absent = [pytest.param(None, marks=needs_shared)]
    return [
        pytest.param(path, id=path.name.removesuffix(".gz").removesuffix(".json")) for path in paths
    ] or absent


def health(tables):
    """Return the table `health` as {problem: count}, without the stalls, which any busy machine causes."""
    return {e["problem"]: e["count"] for e in tables["health"] if e["problem"] != "recorder_stalls"}

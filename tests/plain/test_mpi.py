"""A Jacobi solver under real MPI libraries, on the simulated device."""

import itertools
import sqlite3
import subprocess

import pytest
from harness import BUILD, KERNSPAN, kernspan, report, row, rows
from plain.plain_programs import line_of
from simulated.device import SIMULATE, clean_environment
from why.test_planted import with_retries

# The ranks talk through shared memory, and the launchers through loopback.
LAUNCHERS = {
    "openmpi": "mpirun.openmpi --allow-run-as-root --oversubscribe "
    "--mca btl self,vader --mca oob_tcp_if_include lo",
    "mpich": "env UCX_TLS=self,sm mpirun.mpich -launcher fork -hosts 127.0.0.1",
}


@pytest.fixture(params=LAUNCHERS)
def solve(request):
    program = BUILD / f"tests/plain/jacobi-{request.param}"
    if not program.exists():
        pytest.skip(f"{request.param} is not installed")

    def run(trace, *arguments):
        recorder = [KERNSPAN, "record", "-o", trace, "--"] if trace else []
        launcher = LAUNCHERS[request.param].split()
        command = [SIMULATE, "SIM_KERNELS=sweep=5ms", *recorder, *launcher, "-n", "3", program, *arguments]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, env=clean_environment(), check=False
        )

    return run


@pytest.mark.parametrize(
    ("exchange", "slow"),
    [("blocking", 2), ("nonblocking", 1), ("probing", 0), ("testall", 2), ("test", 1), ("iprobe", 0)],
)
@pytest.mark.one_in(5)
def test_the_slow_rank_is_named_and_the_results_are_unchanged(tmp_path, solve, exchange, slow):
    bare = solve(None, exchange, "0", "none")
    assert (bare.returncode, len(bare.stdout.split())) == (0, 3 * 1024 + 1)

    def check(trace):
        recorded = solve(trace, exchange, str(slow), "slow")
        assert (recorded.returncode, recorded.stdout) == (0, bare.stdout)
        tables = report(trace)
        assert [rank["steps"] for rank in tables["run"]] == [40] * 3
        assert row(tables["findings"], kind="straggler")["rank"] == tables["findings"][0]["rank"] == slow
        code = row(tables["findings"], kind="host_code")
        assert (code["rank"], code["source"]) == (slow, line_of("jacobi", "usleep(15000)"))
        return trace, tables

    trace, tables = with_retries(check, tmp_path)
    # A loop of polls makes thousands of calls, and is recorded as one.
    assert sum(path.stat().st_size for path in trace.iterdir()) < 100_000
    messages = {
        entry["communicator"].split()[1]: (entry["matched_calls"], entry["bytes"])
        for entry in rows(tables["collectives"], operation="send_recv")
    }
    assert messages == dict.fromkeys(["0>1", "1>0", "1>2", "2>1"], (40, 40 * 4 * 8))
    others = {
        entry["operation"]: (entry["matched_calls"], entry["bytes"])
        for entry in rows(tables["collectives"], ranks=3)
    }
    assert others == {"broadcast": (1, 8), "all_reduce": (4, 32), "gather": (1, 8192)}
    kernspan("summarize", trace, "-o", tmp_path / "summary")
    kernspan("export", trace, "--to", "chrome", "-o", tmp_path / "export.json")
    for copy in ("summary", "export.json"):
        again = report(tmp_path / copy, views="collectives,findings")
        assert (again["collectives"], again["findings"]) == (tables["collectives"], tables["findings"])


@pytest.mark.parametrize("exchange", ["blocking", "nonblocking", "probing", "testall", "iprobe", "chores"])
@pytest.mark.one_in(5)
def test_a_hang_names_the_rank_that_stopped_and_not_those_that_it_holds_up(tmp_path, solve, exchange):
    assert solve(tmp_path / "run", exchange, "2", "hang").returncode != 0
    hang = row(report(tmp_path / "run", views="findings")["findings"], kind="hang")
    assert (hang["rank"], hang["source"]) == (2, line_of("jacobi", "sleep(1)"))
    assert "rank 1 waiting in" in hang["evidence"]


def test_work_between_polls_is_no_wait(tmp_path, solve):
    assert solve(tmp_path / "run", "working", "1", "slow").returncode == 0
    kernspan("export", tmp_path / "run", "--to", "sqlite", "-o", tmp_path / "run.sqlite")
    query = """SELECT name, start_ns, start_ns + duration_ns FROM host_events
               WHERE rank = 0 AND name LIKE 'MPI%' ORDER BY start_ns"""
    calls = sqlite3.connect(tmp_path / "run.sqlite").execute(query).fetchall()
    between_ns = sum(
        start_ns - end_ns
        for (_, _, end_ns), (name, start_ns, _) in itertools.pairwise(calls)
        if name in ("MPI_Testall", "MPI_Waitall")
    )
    # Each of 40 iterations computes for 1 ms before each of its 4 polls.
    assert between_ns >= 40 * 4 * 1_000_000


def test_much_work_between_polls_is_no_wait_even_after_a_long_one(tmp_path, solve):
    solve(tmp_path / "run", "busy", "2", "hang")
    waiting = row(report(tmp_path / "run", views="communication")["communication"], rank=1)
    # It waits for a second, and polls for a tenth of that.
    assert 50e6 < waiting["host_ns"] < 700e6

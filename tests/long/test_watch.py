"""`watch` follows a running job: in a pipe, in tmux, and through real Prometheus and node_exporter."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import CHECKED_KERNSPAN, KERNSPAN, ROOT, kernspan, report
from long.jobs import GIB, MIB, command, only_file, record_job, released_bytes, running_job, wait_for
from native.raw_trace import RawTrace
from native.running import SIMULATE, background
from pytorch.running import run_python
from simulated.device import PROGRAMS
from simulated.marks import needs_nccl

FAST = "--interval", "300ms"


def needs(*programs):
    absent = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(absent), reason=f"{', '.join(absent)} is not installed")


def watching(folder, *options):
    return background(folder, CHECKED_KERNSPAN, "watch", *FAST, *options)


def fields(line):
    return dict(part.split(": ", 1) for part in line.strip().split("  ")[1:] if ": " in part)


def next_line(watch, having):
    """A watch that never prints such a line is killed, so the test fails instead of hanging."""
    timer = threading.Timer(60, watch.kill)
    timer.start()
    try:
        return next(found for found in map(fields, watch.stdout) if having in found)
    finally:
        timer.cancel()


def metrics(path):
    """Maps each series, without the label `trace`, to its value."""
    lines = (line.rpartition(" ") for line in path.read_text().splitlines() if not line.startswith("#"))
    return {re.sub(r'trace="[^"]*",?', "", name).removesuffix("{}"): float(value) for name, _, value in lines}


@pytest.mark.parametrize("options", [["--raw"], ["--pack-every", "64K"], ["--keep-last", "8M"]])
def test_a_pipe_gets_a_line_at_a_time_and_each_step_once(tmp_path, options):
    with (
        running_job(tmp_path, "steady", *options) as job,
        watching(tmp_path, "--prometheus", "a.prom") as watch,
    ):
        lines = [next_line(watch, "step") for _ in range(5)]
        job.communicate()
        rest, said = watch.stdout.read(), watch.stderr.read()
        assert watch.wait() == 0
    assert "next: kernspan report run.kspan" in said
    assert "\033" not in rest
    lines += map(fields, rest.splitlines())
    for before, line in itertools.pairwise(lines):
        assert int(line["step"]) - int(before["step"]) == int(line["new steps"])
    for line in lines:
        assert float(line["median step"].removesuffix(" ms")) >= 20
        assert (line["peak memory"], line["top kernel"]) == ("1.00 GiB", "spin")
        assert 0 < float(line["gpu busy"].removesuffix("%")) <= 100
    steps = report(tmp_path / "run.kspan", views="steps")["steps"]
    assert int(lines[-1]["step"]) == steps[-1]["step"]
    last = metrics(tmp_path / "a.prom")
    assert last["kernspan_step_duration_seconds_count"] == steps[-1]["step"] + 1
    assert (last["kernspan_running_ranks"], last["kernspan_gpu_memory_peak_bytes"]) == (0, GIB)


@pytest.mark.parametrize("options", [["--raw"], [], ["--keep-last", "512M"]])
@pytest.mark.one_in(3)
def test_an_update_reads_only_what_is_new(tmp_path, options):
    """The job floods its trace and is then stopped. The sanitized build would fall behind it."""

    def bytes_read():
        return int(Path(f"/proc/{watch.pid}/io").read_text().split()[1])

    def await_updates(count):
        for _ in range(count):
            before = (tmp_path / "a.prom").stat().st_mtime_ns
            wait_for(lambda before=before: (tmp_path / "a.prom").stat().st_mtime_ns != before)

    watcher = KERNSPAN, "watch", *FAST, "--prometheus", "a.prom", "--quiet"
    with running_job(tmp_path, "flood", *options) as job, background(tmp_path, *watcher) as watch:
        path = only_file(tmp_path / "run.kspan")
        wait_for(lambda: released_bytes(path) > 600 * MIB)
        os.killpg(job.pid, signal.SIGSTOP)
        await_updates(3)
        before = bytes_read()
        await_updates(3)
        assert (bytes_read() - before) / 3 < released_bytes(path) / 3
        assert metrics(tmp_path / "a.prom")["kernspan_step_duration_seconds_count"] > 100
    path.unlink()


def test_a_job_that_has_no_marked_steps_shows_its_loop(tmp_path):
    with running_job(tmp_path, "unmarked"):
        line = fields(kernspan("watch", tmp_path / "run.kspan", "--once", *FAST).stdout)
    assert line["top kernel"] == "spin"
    assert "gpu busy" in line


def test_the_set_up_of_a_job_gives_no_finding(tmp_path):
    with running_job(tmp_path, "prepares") as job, watching(tmp_path) as watch:
        lines = [next_line(watch, "gpu busy") for _ in range(4)]
        job.communicate()
    assert not [line for line in lines if "findings" in line]
    assert report(tmp_path / "run.kspan", views="findings")["findings"]


def test_a_step_that_does_not_end_is_shown(tmp_path):
    settings = {"SLOW_STEPS": ",80,", "SLOW_MS": "4000"}
    with (
        running_job(tmp_path, "steady", env=settings),
        background(tmp_path, CHECKED_KERNSPAN, "watch", "--interval", "100ms") as watch,
    ):
        assert float(next_line(watch, "no step for")["gpu busy"].removesuffix("%")) < 20
        assert int(next_line(watch, "step")["step"]) >= 80


def test_steps_that_keep_slow_has_saved_are_not_taken_for_the_newest(tmp_path):
    kernspan("watch", ROOT / "tests/fixtures/format-2/ring", "--prometheus", tmp_path / "a.prom")
    assert metrics(tmp_path / "a.prom")['kernspan_step_duration_seconds{quantile="1"}'] < 0.1


@needs_nccl
def test_the_slowest_rank_is_named(tmp_path):
    job = command("long-straggler", 100000, program=PROGRAMS / "collectives")
    with (
        background(tmp_path, *job),
        watching(tmp_path, "--interval", "1s", "--prometheus", "a.prom") as watch,
    ):
        assert next_line(watch, "slowest rank")["slowest rank"].startswith("1, by ")
        assert "straggler" in next_line(watch, "findings")["findings"]
        found = metrics(tmp_path / "a.prom")
    assert found["kernspan_running_ranks"] == 3
    assert found['kernspan_rank_step_duration_seconds{rank="2"}'] >= 0.004


def test_pytorch_has_an_mfu(tmp_path):
    trace = run_python(tmp_path, "long_run.py", 50, "fixed", before=[SIMULATE]).trace
    kernspan("watch", trace, "--prometheus", tmp_path / "a.prom")
    assert metrics(tmp_path / "a.prom")["kernspan_mfu_ratio"] == pytest.approx(report(trace)["mfu"][0]["mfu"])


def test_what_cannot_be_watched_is_refused(tmp_path):
    assert "No such file" in kernspan("watch", tmp_path / "absent", status=2).stderr
    assert "holds no kernspan trace" in kernspan("watch", tmp_path, status=2).stderr
    summary = ROOT / "tests/fixtures/summary-2/ranks.summary"
    assert "try 'kernspan report'" in kernspan("watch", summary, status=2).stderr
    assert "100ms" in kernspan("watch", "--interval", "0", status=2).stderr


def test_only_its_own_file_is_replaced(tmp_path):
    trace, _ = record_job(tmp_path, "steady", 3)
    path = tmp_path / "a.prom"
    path.write_text("mine")
    assert "--force" in kernspan("watch", trace, "--prometheus", path, status=2).stderr
    assert path.read_text() == "mine"
    kernspan("watch", trace, "--prometheus", path, "--force")
    assert kernspan("watch", trace, "--prometheus", path, "--quiet").stdout == ""
    kernspan("watch", trace, "--prometheus", only_file(trace), "--force", status=2)


@needs("promtool")
def test_any_names_give_a_valid_file_with_a_bounded_number_of_series(tmp_path):
    for rank in range(70):
        trace = RawTrace(pid=100 + rank, rank=rank, world_size=70)
        names = [f'{number}"\\\n\033[2J' + "x" * 300 for number in range(40)]
        trace.host(*(trace.launch(name, 100 * n + 10, 100 * n + 20, n + 1) for n, name in enumerate(names)))
        trace.device(*(trace.kernel(name, n + 1, 100 * n + 30, 100 * n + 90) for n, name in enumerate(names)))
        trace.write(tmp_path / "run")
    shown = kernspan("watch", tmp_path / "run", "--prometheus", tmp_path / "a.prom", "--name", 'a"b').stdout
    assert shown.count("\n") == 1
    assert "\033" not in shown
    with (tmp_path / "a.prom").open() as file:
        subprocess.run(["promtool", "check", "metrics"], stdin=file, check=True)
    series = list(metrics(tmp_path / "a.prom"))
    assert sum("kernel=" in name for name in series) == 10
    assert sum("rank_gpu_busy" in name for name in series) == 64


def free_address():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{listener.getsockname()[1]}"


def query(address, expression):
    url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    with (
        contextlib.suppress(OSError),
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer,
    ):
        return json.load(answer)["data"]["result"]
    return []


@needs("prometheus", "prometheus-node-exporter", "promtool")
def test_prometheus_returns_the_step_time(tmp_path):
    exporter, server = free_address(), free_address()
    (tmp_path / "metrics").mkdir()
    scraping = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [exporter]}]}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scraping]}))
    only_files = (
        "--collector.disable-defaults",
        "--collector.textfile",
        "--collector.textfile.directory=metrics",
    )
    with (
        background(tmp_path, "prometheus-node-exporter", f"--web.listen-address={exporter}", *only_files),
        background(
            tmp_path,
            "prometheus",
            f"--web.listen-address={server}",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
        ),
        running_job(tmp_path, "steady", env={"STEP_MS": "100"}),
        watching(tmp_path, "--prometheus", "metrics/job.prom", "--name", "train", "--quiet"),
    ):
        (found,) = wait_for(
            lambda: query(server, 'kernspan_step_duration_seconds{trace="train",quantile="0.5"}')
        )
        assert 0.1 <= float(found["value"][1]) < 0.2
        assert query(server, "node_textfile_scrape_error")[0]["value"][1] == "0"
        with (tmp_path / "metrics/job.prom").open() as file:
            subprocess.run(["promtool", "check", "metrics"], stdin=file, check=True)


@needs("tmux")
def test_in_tmux_the_page_is_redrawn_in_place_and_the_terminal_is_restored(tmp_path, tmp_path_factory):
    server = tmp_path_factory.mktemp("t") / "s"

    def tmux(*arguments):
        done = subprocess.run(
            ["tmux", "-f", "/dev/null", "-S", server, *arguments], capture_output=True, text=True, check=True
        )
        return done.stdout

    def page(*having):
        shown = tmux("capture-pane", "-p")
        return shown if all(words in shown for words in having) else None

    def step():
        return re.search(r"  step: (\d+)", wait_for(lambda: page("Kernels", "  step: ")))[1]

    watch = f"{CHECKED_KERNSPAN} watch {' '.join(FAST)}"
    script = f"stty -g > before; {watch}; echo status $?; stty -g > after; exec cat"
    with running_job(tmp_path, "steady"):
        tmux("new-session", "-d", "-x", "100", "-y", "24", "-c", tmp_path, "sh", "-c", script)
        try:
            first = step()
            wait_for(lambda: step() != first)
            shown = wait_for(
                lambda: page("running", "median step: 2", "gpu busy", "peak memory: 1.00 GiB", "spin")
            )
            assert shown.count("Kernels") == 1
            tmux("resize-window", "-x", "60", "-y", "4")
            wait_for(lambda: page("run.kspan", "median step") and not page("Kernels"))
            tmux("send-keys", "q")
            wait_for(lambda: page("status 0"))
            assert (
                wait_for(lambda: (tmp_path / "after").exists() and (tmp_path / "after").read_text())
                == (tmp_path / "before").read_text()
            )
        finally:
            tmux("kill-server")

"""Runs `kernspan record`, in the foreground or in the background."""

import contextlib
import os
import signal
import subprocess

import pytest
from harness import BUILD, KERNSPAN, ROOT, report

SUBJECT = BUILD / "tests/native/subject"
SIMULATE = ROOT / "scripts/simulate"


def environment(**more):
    """Return the environment without the variables that a launcher or an outer recording may have set."""
    prefixes = ("KERNSPAN_", "RANK", "WORLD_SIZE", "NODE_RANK", "SLURM_", "OMPI_", "PMI")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)} | more


def run(folder, *command, status=0, env=None, **options):
    done = subprocess.run(
        [*map(str, command)],
        cwd=folder,
        env=environment(**env or {}),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def record(folder, *arguments, **options):
    return run(folder, KERNSPAN, "record", *arguments, **options)


def run_with_small_disk(folder, script):
    """Run a shell script that has 300 KiB of room in the subfolder `disk`."""
    private = "unshare", "--map-root-user", "--mount", "sh", "-c"
    mount = "mount -t tmpfs -o size=300k none disk"
    (folder / "disk").mkdir()
    if subprocess.run([*private, mount], cwd=folder, capture_output=True, check=False).returncode:
        pytest.skip("no small file system can be mounted here")
    return run(folder, *private, f"{mount} && {{ {script}; }}")


@contextlib.contextmanager
def background(folder, *command, env=None):
    with subprocess.Popen(
        [*map(str, command)],
        cwd=folder,
        env=environment(**env or {}),
        text=True,
        start_new_session=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def ask(server, name):
    """Tell a running `subject serve` to mark a range with this name, and wait until it has done so."""
    print(name, file=server.stdin, flush=True)
    assert server.stdout.readline() == name + "\n"


def range_names(trace):
    return sorted(entry["name"] for entry in report(trace, views="ranges")["ranges"])

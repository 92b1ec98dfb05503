"""Runs the programs of this folder, with or without the recorder. It needs only the standard library."""

import json
import os
import subprocess
import sys
from pathlib import Path

from simulated.device import KERNSPAN, ROOT, Run, clean_environment

PROGRAMS = Path(__file__).with_name("programs")
# `make test-older-torch` sets this to another interpreter.
PYTHON = os.environ.get("PYTHON_UNDER_TEST", sys.executable)
PACKAGE = ROOT / "build/lib/kernspan/python"


def run_python(
    folder, program, *arguments, recorded=True, options=(), before=(), launcher=(), status=0, **variables
):
    folder.mkdir(parents=True, exist_ok=True)
    run = Run(folder)
    recorder = [KERNSPAN, "record", "-o", run.trace, *options, "--"] if recorded else []
    environment = clean_environment() | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    environment["KERNSPAN_CACHE"] = os.environ.get("KERNSPAN_CACHE", ROOT / "build/cache/adapter")
    environment["TORCHINDUCTOR_CACHE_DIR"] = ROOT / "build/cache/inductor"
    ended = subprocess.run(
        list(map(str, [*before, *recorder, PYTHON, *launcher, PROGRAMS / program, *arguments])),
        cwd=folder,
        env={name: str(value) for name, value in (environment | variables).items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert ended.returncode == status, ended.stderr
    run.stdout, run.stderr = ended.stdout, ended.stderr
    return run


def printed(run):
    """Returns the JSON lines that the processes printed."""
    return [json.loads(line) for line in sorted(run.stdout.splitlines())]

"""Runs programs on the simulated device, and reads the device's own log.

It needs only the standard library, since tests/gpu uses it on machines that have no pytest.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/tests/programs"
SIMULATE = ROOT / "scripts/simulate"
KERNSPAN = ROOT / "build/bin/kernspan"
RECORDER = ROOT / "build/lib/libkernspan.so"


class Log:
    """The calls and the work that the device logged, in all processes. Each entry also has its `pid`."""

    def __init__(self, folder):
        self.entries = []
        for path in sorted(folder.glob("*.jsonl")):
            # The last piece is blank, or is a line that was truncated by a kill.
            lines = path.read_text().split("\n")[:-1]
            self.entries += [json.loads(line) | {"pid": int(path.stem.split("-")[0])} for line in lines]

    def of(self, *events, **where):
        chosen = (entry for entry in self.entries if entry["event"] in events)
        return [entry for entry in chosen if all(entry[key] == value for key, value in where.items())]

    @property
    def work(self):
        return self.of("kernel", "transfer")


def duration_ns(entry):
    return entry["end_ns"] - entry["start_ns"]


@dataclass
class Run:
    folder: Path
    stdout: str = ""
    stderr: str = ""

    @property
    def trace(self):
        return self.folder / "run.kspan"

    @property
    def log(self):
        return Log(self.folder / "log")


def prepare(folder, program, *arguments, how="record", options=(), simulated=True, **settings):
    """Returns a Run and its command. `how` is record, preload or bare; `devices=2` sets SIM_DEVICES."""
    (folder / "log").mkdir(parents=True)
    run = Run(folder)
    variables = [f"SIM_{name.upper()}={value}" for name, value in {"log": folder / "log", **settings}.items()]
    recorder = {
        "record": [KERNSPAN, "record", "-o", run.trace, *options, "--"],
        "preload": ["env", f"LD_PRELOAD={RECORDER}", f"KERNSPAN_OUTPUT={run.trace}", *options],
        "bare": [],
    }[how]
    device = [SIMULATE, *variables] if simulated else []
    return run, [str(word) for word in [*device, *recorder, PROGRAMS / program, *arguments]]


def clean_environment():
    ours = ("SIM_", "KERNSPAN_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours) and name != "RANK"}


def simulate(folder, *program, status=0, stdin=None, **how):
    """Runs a program of build/tests/programs to its end, under the recorder unless `how="bare"`."""
    run, command = prepare(folder, *program, **how)
    ended = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=240,
        env=clean_environment(),
        check=False,
    )
    assert ended.returncode == status, f"status {ended.returncode}: {ended.stderr}"
    run.stdout, run.stderr = ended.stdout, ended.stderr
    return run

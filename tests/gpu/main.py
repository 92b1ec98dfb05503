"""Runs each function check_*(machine) of the groups below, in the order of their definitions.

A check fails by raising an exception, and may return a remark. The checks need only the standard library.
"""

import argparse
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from gpu import archive, check_clients, check_recording, check_slowdown
from gpu.machine import Machine, OutOfTime, Skipped
from gpu.processes import TimedOut
from simulated.device import ROOT

MINUTES = 8
# Each group must end by this fraction of the total time, so that hangs in one leave time for the next. The
# remaining time is for writing the archive.
GROUPS = (check_recording, 0.35), (check_clients, 0.8), (check_slowdown, 0.95)


def checks_of(group, words):
    checks = {name.removeprefix("check_"): f for name, f in vars(group).items() if name.startswith("check_")}
    return {name: check for name, check in checks.items() if any(word in name for word in words or [""])}


def attempt(check, machine):
    try:
        return "ok", check(machine) or ""
    except Skipped as reason:
        return "skipped", str(reason)
    except OutOfTime:
        return "UNDONE", "out of time; run this check by its name"
    except TimedOut as reason:
        return "FAILED", str(reason)
    except Exception:
        return "FAILED", "\n" + traceback.format_exc()[-3000:]


class Results:
    """Collects the results. Every line that is printed also goes into the archive's summary."""

    def __init__(self, evidence, target):
        self.evidence, self.target, self.verdicts = evidence, target, {}

    def say(self, line):
        with open(self.evidence / "summary.txt", "a") as summary:
            print(line, file=summary)
        print(line, flush=True)

    def add(self, name, check, machine):
        started = time.monotonic()
        self.verdicts[name] = "UNDONE"
        self.verdicts[name], remark = attempt(check, machine)
        self.say(f"{self.verdicts[name]:8}{name:38}{time.monotonic() - started:4.0f} s  {remark}".rstrip())

    def failed(self):
        return [name for name, verdict in self.verdicts.items() if verdict not in ("ok", "skipped")]

    def save(self):
        archive.write(self.evidence, self.target, self.failed())


def run_checks(machine, results, options):
    started = time.monotonic()
    results.add("machine", Machine.examine, machine)
    if not machine.gpus:
        results.say("This machine has no GPU that CUDA can use, so nothing was checked.")
        return 2
    for group, share in GROUPS:
        # Save now, so that there is an archive even if this process is killed.
        results.save()
        for name, check in checks_of(group, options.words).items():
            machine.begin(name, started + share * 60 * options.minutes)
            results.add(name, check, machine)
    results.say(", ".join(f"{n} {verdict}" for verdict, n in Counter(results.verdicts.values()).items()))
    if machine.simulated:
        results.say("This ran on the simulated device, and says nothing about a GPU.")
    return 1 if results.failed() else 0


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/gpu/check", description="Checks the recorder on a real GPU.")
    add = parser.add_argument
    add("-o", "--output", type=Path, default=ROOT / "build", metavar="FOLDER", help="where the archive goes")
    add("--minutes", type=float, default=MINUTES, help=f"the total time limit (default {MINUTES})")
    add("--simulated", action="store_true", help="test the checks themselves, without a GPU")
    add("words", nargs="*", metavar="WORD", help="run only the checks whose name contains a WORD")
    options = parser.parse_args()
    for word in options.words:
        if not any(checks_of(group, [word]) for group, _ in GROUPS):
            parser.error(f"no check has '{word}' in its name")
    if not 0 < options.minutes < 1e6:
        parser.error("--minutes takes a positive number")
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        prefix = time.strftime("gpu-check-%Y%m%d-%H%M%S-")
        with tempfile.NamedTemporaryFile(dir=options.output, prefix=prefix, suffix=".zip") as trial:
            options.archive = Path(trial.name)
    except OSError as error:
        parser.error(f"cannot write in {options.output}: {error.strerror}")
    return options


def main():
    options = parse_options()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    endings = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    for number in endings:
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="kernspan-gpu-check-", ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder), options.simulated, timeout_factor=max(1, options.minutes / MINUTES))
        results = Results(machine.evidence, options.archive)
        try:
            return run_checks(machine, results, options)
        except KeyboardInterrupt:
            results.say("Interrupted.")
            return 1
        finally:
            for number in endings:
                signal.signal(number, signal.SIG_IGN)
            results.save()
            print(f"The outputs, traces and logs are in {options.archive}.")


if __name__ == "__main__":
    sys.exit(main())

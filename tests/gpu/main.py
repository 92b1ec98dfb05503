"""Runs each function check_*(machine) of each file check_*.py in this folder.

A check fails by raising, and may return a remark. All of it needs only the standard library.
"""

import argparse
import importlib
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from gpu.machine import Machine, Skipped


def find_checks():
    for path in sorted(Path(__file__).parent.glob("check_*.py")):
        for name, function in vars(importlib.import_module(f"gpu.{path.stem}")).items():
            if name.startswith("check_"):
                yield name.removeprefix("check_"), function


def attempt(check, machine):
    try:
        return "ok", check(machine) or ""
    except Skipped as reason:
        return "skipped", str(reason)
    except Exception:
        return "FAILED", "\n" + traceback.format_exc()


def main():
    parser = argparse.ArgumentParser(prog="tests/gpu/check", description="Checks the recorder on a real GPU.")
    parser.add_argument("--simulated", action="store_true", help="try the checks themselves, with no GPU")
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="run only the checks with such a word in their name"
    )
    options = parser.parse_args()
    checks = [pair for pair in find_checks() if any(word in pair[0] for word in options.words or [""])]
    if not checks:
        parser.error("no check has such a name")

    folder = Path(tempfile.mkdtemp(prefix="kernspan-gpu-check-"))
    machine = Machine(folder, options.simulated)
    if not machine.gpus:
        folder.rmdir()
        parser.exit(2, "gpu-check: this machine has no GPU that CUDA can use, so nothing was checked\n")
    verdicts = Counter()
    for name, check in checks:
        verdict, remark = attempt(check, machine)
        verdicts[verdict] += 1
        print(f"{verdict:8}{name.replace('_', ' '):40}{remark}".rstrip(), flush=True)
    print(", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()))
    if machine.simulated:
        print("This ran on the simulated device, and says nothing about a GPU.")
    if verdicts["FAILED"]:
        print(f"The traces are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Runs programs that were built for Arm, under qemu-user."""

import json
import platform
import subprocess

import pytest
from harness import BUILD
from simulated.device import Run, clean_environment

ARM = BUILD / "aarch64"
needs_emulator = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 builds for Arm too")


def emulated(*command, page_bytes=4096, libraries=BUILD / "debian-arm64/lib", **variables):
    """`-cpu max` has pointer authentication, and `pauth-impdef` makes emulating it fast."""
    settings = [f"{name}={value}" for name, value in {"LD_LIBRARY_PATH": libraries, **variables}.items()]
    qemu = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu", "-p", page_bytes]
    return [str(word) for word in [*qemu, *(word for one in settings for word in ("-E", one)), *command]]


def run(command, **options):
    options.setdefault("env", clean_environment())
    return subprocess.run(command, capture_output=True, timeout=600, check=False, **options)


def record(folder, build="signed", steps=20, options=(), prefix=ARM, page_bytes=4096, **how):
    """Records tests/arm/app.c with Arm's `record`. The kernel cannot start a program for Arm, so `record`
    starts a second emulator, which passes LD_PRELOAD on."""
    (folder / "log").mkdir()
    device = {"libraries": ARM / "tests/simulator", "SIM_LOG": folder / "log"}
    app = emulated(ARM / f"tests/arm/app-{build}", steps, page_bytes=page_bytes, **device)
    recording = Run(folder)
    command = prefix / "bin/kernspan", "record", "-o", recording.trace, *options, "--", *app
    ended = run(emulated(*command, page_bytes=page_bytes, **how), text=True)
    assert (ended.returncode, ended.stdout) == (0, f"{page_bytes}\n"), ended.stderr
    return recording


def report(trace, prefix=ARM, **how):
    ended = run(emulated(prefix / "bin/kernspan", "report", trace, "--format=json", "--view=all", **how))
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)["tables"]

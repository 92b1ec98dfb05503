"""Hatchling's build hook: builds a portable installation, and makes it the content of the wheel."""

from __future__ import annotations

import importlib.metadata
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MOST_JOBS = 16  # a cluster's login node has many cores, and many users


def _run(command: list[str], **options: Any) -> str:
    """Exits with the status of a command that fails. Unless it was killed, it has printed its error."""
    ended = subprocess.run(command, text=True, check=False, **options)
    if ended.returncode < 0:
        sys.exit(f"kernspan: signal {-ended.returncode} ended the build's command: {' '.join(command)}")
    if ended.returncode != 0:
        sys.exit(ended.returncode)
    return str(ended.stdout or "")


def _cuda_headers() -> Path:
    """NVIDIA's wheels, which pyproject.toml requires for the build, all unpack into one folder."""
    return Path(str(importlib.metadata.distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13")))


def _make_portable(root: str, build: Path, arch: str) -> None:
    cuda = Path(root, build, "cuda")
    cuda.unlink(missing_ok=True)
    cuda.symlink_to(_cuda_headers())
    # Drop CFLAGS, CPATH and the like, which conda or a cluster's modules may have set for other compilers.
    environment = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
    environment["CFLAGS"] = os.environ.get("KERNSPAN_CFLAGS", "-O2")
    jobs = min(len(os.sched_getaffinity(0)), MOST_JOBS)
    settings = [f"ARCH={arch}", f"BUILD={build}", f"TOOLCHAIN={build}/toolchain", f"CUDA_ROOT={build}/cuda"]
    make = str(Path(root, build, "toolchain/bin/make"))
    _run([make, "--silent", f"--jobs={jobs}", *settings, "portable"], cwd=root, env=environment)


def _files(folder: Path, place: str) -> dict[str, str]:
    """Maps each file in the folder to its path in the wheel."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path): str(place / path.relative_to(folder)) for path in files}


def _target() -> str:
    """The architecture to build for. Exits if this machine cannot build for it."""
    machine = platform.machine()
    if (sys.platform, platform.libc_ver()[0]) != ("linux", "glibc") or machine not in ("x86_64", "aarch64"):
        sys.exit("kernspan: packages are only for Linux with glibc, on x86-64 or Arm; see docs/install.md")
    arch = os.environ.get("KERNSPAN_ARCH") or machine
    if arch != machine and not shutil.which(f"qemu-{arch}"):
        sys.exit(f"kernspan: building for {arch} on this machine needs qemu-{arch} (on Debian: qemu-user)")
    return arch


class WheelHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("kernspan: there is no editable install; run `make`, and use build/bin/kernspan")
        arch = _target()
        build = Path(os.environ.get("KERNSPAN_BUILD") or "build/portable")
        install_toolchain = [sys.executable, "packaging/toolchain.py", str(build / "toolchain"), arch]
        glibc = _run(install_toolchain, cwd=self.root, stdout=subprocess.PIPE).strip()
        _make_portable(self.root, build, arch)

        prefix = Path(self.root, build, f"kernspan-{self.metadata.version}")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{glibc.replace('.', '_')}_{arch}"
        # The command goes straight into the environment's bin, and the other files keep their relative paths.
        build_data["shared_data"] = _files(prefix, "")
        build_data["force_include"] = _files(prefix / "lib/kernspan/python/kernspan", "kernspan")

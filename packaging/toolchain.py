"""usage: toolchain.py FOLDER

Installs the compiler and libraries that packages are built with, from conda-forge and without root. Prints
the version of glibc that they build for.
"""

from __future__ import annotations

import asyncio
import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

import rattler
from rattler.exceptions import GatewayError, InstallerError, InvalidChannelError, SolverError

GLIBC = "2.17"
GCC = "13.4.0"
TOOLS = [f"gcc_impl_linux-64={GCC}", "make=4.4.1", f"sysroot_linux-64={GLIBC}"]
# The code of these libraries goes into the packages.
LIBRARIES = {
    "bzip2": "1.0.8",
    "elfutils": "0.194",
    "isa-l": "2.32.1",
    "liblzma": "5.8.3",
    "libsqlite": "3.54.1",
    "libunwind": "1.8.3",
    "libzlib": "1.3.2",
    "xxhash": "0.8.3",
    "zstd": "1.5.7",
}
SPECS = TOOLS + [f"{name}={version}" for name, version in LIBRARIES.items()]


def _exit(status: int) -> NoReturn:
    """Skips the interpreter's shutdown. Rattler's threads cannot be joined, and would crash in it."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


async def _download(folder: Path, channel: str) -> None:
    # Solve for the oldest system that must run the packages, not for this machine.
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), "0")
        for name, version in (("__glibc", GLIBC), ("__linux", "3.10"), ("__unix", "0"))
    ]
    records = await rattler.solve([channel], SPECS, platforms=["linux-64", "noarch"], virtual_packages=system)
    await rattler.install(records, folder, show_progress=False)


def _gather_licences(folder: Path) -> None:
    """Copies the licences from the download cache, because they are not among the installed files."""
    licences = folder / "licences"
    records = map(rattler.PrefixRecord.from_path, (folder / "conda-meta").glob("*.json"))
    about = {record.name.normalized: Path(str(record.extracted_package_dir), "info") for record in records}
    for name in LIBRARIES.keys() - {"libsqlite"}:  # SQLite is in the public domain
        shutil.copytree(about[name] / "licenses", licences / name)
    shutil.copytree(about["elfutils"] / "recipe", licences / "elfutils/recipe")
    # The LGPL extends the GPL, but elfutils' package lacks the GPL's text.
    shutil.copy(about["make"] / "licenses/COPYING", licences / "GPL-3.0")
    notice = Path(__file__).with_name("NOTICE.in").read_text()
    (licences / "NOTICE").write_text(notice.format_map({"gcc": GCC, **LIBRARIES}))


def install(folder: Path) -> None:
    """Does nothing if the folder already holds this toolchain."""
    stamp, wanted = folder / "installed", "\n".join([str(folder), *SPECS])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(folder, ignore_errors=True)
    channel = os.environ.get("KERNSPAN_CONDA_CHANNEL") or "conda-forge"
    try:
        asyncio.run(_download(folder, channel))
    except (GatewayError, InstallerError, InvalidChannelError, SolverError) as error:
        cause = " ".join(str(error).split())
        print(
            f"kernspan: cannot get the compiler and libraries from {channel}: {cause}. "
            "Set KERNSPAN_CONDA_CHANNEL to a mirror of conda-forge, or install a wheel that `make dist` "
            "built on another machine",
            file=sys.stderr,
        )
        _exit(1)
    _gather_licences(folder)
    stamp.write_text(wanted)


if __name__ == "__main__":
    install(Path(sys.argv[1]).resolve())
    print(GLIBC)
    _exit(0)

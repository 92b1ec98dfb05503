"""usage: toolchain.py FOLDER [ARCH]

Installs the compiler and libraries that packages are built with, without root. The compiler is conda-forge's.
The libraries are conda-forge's for x86-64, and Debian's for Arm.
Prints the version of glibc that they build for.
"""

from __future__ import annotations

import asyncio
import os
import platform
import shutil
import sys
from pathlib import Path
from typing import NoReturn

import debian_libraries
import rattler
from rattler.exceptions import GatewayError, InstallerError, InvalidChannelError, SolverError

GLIBC = {"x86_64": "2.17", "aarch64": debian_libraries.GLIBC}
GCC = {"x86_64": "13.4.0", "aarch64": "15.2.0"}
CONDA_PLATFORM = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
# The code of these libraries goes into the packages for x86-64.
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


def _specs(arch: str) -> list[str]:
    target = CONDA_PLATFORM[arch]
    tools = [f"gcc_impl_{target}={GCC[arch]}", "make=4.4.1", f"sysroot_{target}={GLIBC[arch]}"]
    return tools + [f"{name}={version}" for name, version in LIBRARIES.items() if arch == "x86_64"]


def _exit(status: int) -> NoReturn:
    """Skips the interpreter's shutdown. Rattler's threads cannot be joined, and would crash in it."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


async def _download(folder: Path, channel: str, arch: str) -> None:
    # Solve for the oldest system that must run the packages, not for this machine.
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), "0")
        for name, version in (
            ("__glibc", GLIBC[arch]),
            ("__linux", "3.10" if arch == "x86_64" else "5.14"),
            ("__unix", "0"),
        )
    ]
    platforms = [rattler.Platform(name) for name in (CONDA_PLATFORM[platform.machine()], "noarch")]
    records = await rattler.solve([channel], _specs(arch), platforms=platforms, virtual_packages=system)
    await rattler.install(records, folder, show_progress=False)


def _package_info(folder: Path, name: str) -> Path:
    """A conda package's licences are in the download cache, and not among its installed files."""
    records = map(rattler.PrefixRecord.from_path, (folder / "conda-meta").glob("*.json"))
    record = next(record for record in records if record.name.normalized == name)
    return Path(str(record.extracted_package_dir), "info")


def _conda_libraries(folder: Path) -> dict[str, str]:
    """Gathers their licences, and returns the values for NOTICE.in."""
    for name in LIBRARIES.keys() - {"libsqlite"}:  # SQLite is in the public domain
        shutil.copytree(_package_info(folder, name) / "licenses", folder / "licences" / name)
    shutil.copytree(_package_info(folder, "elfutils") / "recipe", folder / "licences/elfutils/recipe")
    return {
        **LIBRARIES,
        "libiberty": f"GCC {GCC['x86_64']}",
        "builder": "conda-forge",
        "recipe": "elfutils/recipe",
    }


def _debian_libraries(folder: Path) -> dict[str, str]:
    """Installs them in a folder of their own, because a cross compiler has its own libraries in `lib`."""
    versions = debian_libraries.install(folder / "debian", [])
    (folder / "debian/licences").rename(folder / "licences")
    return {**versions, "builder": "Debian", "recipe": "Debian's source package of that version"}


def _write_notice(folder: Path, values: dict[str, str]) -> None:
    # The LGPL extends the GPL, but elfutils' package lacks the GPL's text.
    shutil.copy(_package_info(folder, "make") / "licenses/COPYING", folder / "licences/GPL-3.0")
    lines = Path(__file__).with_name("NOTICE.in").read_text().splitlines(keepends=True)
    notice = "".join(line for line in lines if "libunwind" in values or "{libunwind}" not in line)
    (folder / "licences/NOTICE").write_text(notice.format_map(values))


def _fail(message: object) -> NoReturn:
    print(f"kernspan: {message}", file=sys.stderr)
    _exit(1)


def install(folder: Path, arch: str) -> None:
    """Does nothing if the folder already holds this toolchain."""
    stamp, wanted = folder / "installed", "\n".join([str(folder), *_specs(arch)])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(folder, ignore_errors=True)
    channel = os.environ.get("KERNSPAN_CONDA_CHANNEL") or "conda-forge"
    try:
        asyncio.run(_download(folder, channel, arch))
        values = _conda_libraries(folder) if arch == "x86_64" else _debian_libraries(folder)
    except (GatewayError, InstallerError, InvalidChannelError, SolverError) as error:
        cause = " ".join(str(error).split())
        _fail(
            f"cannot get the compiler and libraries from {channel}: {cause}. "
            "Set KERNSPAN_CONDA_CHANNEL to a mirror of conda-forge, or install a wheel that `make dist` "
            "built on another machine"
        )
    except debian_libraries.DownloadError as error:
        _fail(error)
    _write_notice(folder, values)
    stamp.write_text(wanted)


if __name__ == "__main__":
    target = sys.argv[2] if len(sys.argv) > 2 else platform.machine()
    install(Path(sys.argv[1]).resolve(), target)
    print(GLIBC[target])
    _exit(0)

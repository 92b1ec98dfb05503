"""usage: debian_libraries.py FOLDER [PACKAGE...]

Unpacks Debian's arm64 builds of the libraries that kernspan links, and any other PACKAGEs, into
FOLDER/include, FOLDER/lib and FOLDER/licences. It needs no root, and no tool of Debian's.
"""

from __future__ import annotations

import hashlib
import io
import lzma
import os
import re
import sys
import tarfile
import urllib.request
from pathlib import Path

RELEASE = "bookworm"
GLIBC = "2.34"  # the newest that these builds need
# The first package of each library has its licence.
LIBRARIES = {
    "bzip2": ["libbz2-1.0"],
    "elfutils": ["libelf1", "libelf-dev", "libdw1", "libdw-dev"],
    "isa-l": ["libisal2", "libisal-dev"],
    "libiberty": ["libiberty-dev"],
    "liblzma": ["liblzma5"],
    "libsqlite": ["libsqlite3-0", "libsqlite3-dev"],
    "libzlib": ["zlib1g"],
    "xxhash": ["libxxhash0", "libxxhash-dev"],
    "zstd": ["libzstd1", "libzstd-dev"],
}
PLACES = {
    r"\./usr/include/(?:aarch64-linux-gnu/)?(.+)": "include",
    r"\.(?:/usr)?/lib/aarch64-linux-gnu/([^/]+)": "lib",
}


class DownloadError(Exception):
    def __init__(self, cause: object) -> None:
        super().__init__(
            f"cannot get the libraries for Arm from {_mirror()}: {cause}. Set KERNSPAN_DEBIAN_MIRROR to a "
            "mirror of Debian, or install a wheel that `make dist` built on another machine"
        )


def _mirror() -> str:
    return (os.environ.get("KERNSPAN_DEBIAN_MIRROR") or "https://deb.debian.org/debian").rstrip("/")


def _download(path: str) -> bytes:
    try:
        with urllib.request.urlopen(f"{_mirror()}/{path}", timeout=120) as response:
            return bytes(response.read())
    except (OSError, ValueError) as error:
        raise DownloadError(f"{path}: {error}") from error


def _find(index: str, package: str) -> dict[str, str]:
    """Returns the fields of the package's paragraph in the index."""
    start = index.find(f"\nPackage: {package}\n")
    if start < 0:
        raise DownloadError(f"Debian {RELEASE} has no package {package}")
    return dict(re.findall(r"^([\w-]+): (.*)", index[start : index.find("\n\n", start)], re.MULTILINE))


def _open_files(fields: dict[str, str]) -> tarfile.TarFile:
    """A .deb is an ar archive: after 8 bytes, each member has a header of 60 bytes with its name and size."""
    archive, at = _download(fields["Filename"]), 8
    if hashlib.sha256(archive).hexdigest() != fields["SHA256"]:
        raise DownloadError(f"{fields['Filename']} does not have the checksum that the index lists")
    while True:
        name, size = archive[at : at + 16], int(archive[at + 48 : at + 58])
        if name.startswith(b"data.tar"):
            return tarfile.open(fileobj=io.BytesIO(archive[at + 60 : at + 60 + size]))
        at += 60 + size + size % 2


def _unpack(files: tarfile.TarFile, folder: Path, licence: Path | None) -> None:
    for member in files:
        found = ((re.fullmatch(pattern, member.name), place) for pattern, place in PLACES.items())
        path = next((folder / place / match[1] for match, place in found if match), None)
        path = licence if member.name.endswith("/copyright") else path
        if path is None or member.isdir() or ".." in Path(member.name).parts:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if member.issym():
            path.symlink_to(Path(member.linkname).name)
        elif content := files.extractfile(member):
            path.write_bytes(content.read())


def install(folder: Path, others: list[str]) -> dict[str, str]:
    """Returns the version of each library."""
    try:
        index = f"\n{lzma.decompress(_download(f'dists/{RELEASE}/main/binary-arm64/Packages.xz')).decode()}\n"
    except lzma.LZMAError as error:
        raise DownloadError(f"its index is damaged: {error}") from error
    for name, packages in [*LIBRARIES.items(), ("", others)]:
        for package in packages:
            licence = folder / "licences" / name / "LICENSE" if name and package == packages[0] else None
            with _open_files(_find(index, package)) as files:
                _unpack(files, folder, licence)
    return {name: _find(index, packages[0])["Version"] for name, packages in LIBRARIES.items()}


if __name__ == "__main__":
    try:
        install(Path(sys.argv[1]), sys.argv[2:])
    except DownloadError as failure:
        sys.exit(f"kernspan: {failure}")

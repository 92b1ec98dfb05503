"""`make dist ARCH=aarch64` builds packages that run on Arm."""

import hashlib
import lzma
import sys
import zipfile

import pytest
from arm import emulator
from harness import ROOT, in_full_run_only, report
from packages.running import copy_checkout, files_in, run

pytestmark = emulator.needs_emulator


@in_full_run_only
def test_the_tarball_records_with_only_its_own_libraries_and_the_wheel_has_the_same_files(tmp_path):
    checkout = copy_checkout(tmp_path / "checkout")
    run("make", "dist", "ARCH=aarch64", f"VENV={sys.prefix}", cwd=checkout, KERNSPAN_CFLAGS="-O0")
    (tarball,) = checkout.glob("build/dist/kernspan-*-linux-aarch64.tar.gz")
    (wheel,) = checkout.glob("build/dist/kernspan-*-py3-none-manylinux_2_34_aarch64.whl")
    run("tar", "xf", tarball, cwd=tmp_path)
    (prefix,) = tmp_path.glob("kernspan-*")
    installed = {"prefix": prefix, "libraries": "/no-such-folder"}
    trace = emulator.record(tmp_path, page_bytes=65536, **installed).trace
    assert emulator.report(trace, **installed) == report(trace)
    assert report(trace)["kernels"][0]["calls"] == 20 * 150

    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/data/", 1)[1] for name in names if "/data/" in name} == files_in(prefix)
    said = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    assert 'consistent with the following platform tag: "manylinux_2_34_aarch64"' in said
    for binary in prefix / "bin/kernspan", *prefix.glob("lib/**/*.so*"):
        segments = run("readelf", "--segments", "--wide", binary).stdout.splitlines()
        assert {line.split()[-1] for line in segments if line.startswith("  LOAD")} == {"0x10000"}, binary
    assert "as Debian builds it" in (prefix / "share/doc/kernspan/licences/NOTICE").read_text()


@pytest.mark.parametrize(
    ("index", "words"),
    [
        (None, "Packages.xz: "),
        (b"a login page", "its index is damaged"),
        (lzma.compress(b""), "has no package libbz2-1.0"),
        (
            lzma.compress(
                f"Package: libbz2-1.0\nFilename: a.deb\nSHA256: {hashlib.sha256().hexdigest()}\n".encode()
            ),
            "a.deb does not have the checksum that the index lists",
        ),
    ],
    ids=["absent", "damaged", "empty", "checksum"],
)
def test_a_bad_mirror_of_debian_is_named_in_one_line(tmp_path, index, words):
    folder = tmp_path / "dists/bookworm/main/binary-arm64"
    folder.mkdir(parents=True)
    (tmp_path / "a.deb").write_text("not what the index lists")
    if index is not None:
        (folder / "Packages.xz").write_bytes(index)
    command = sys.executable, ROOT / "packaging/debian_libraries.py", tmp_path / "out"
    (line,) = run(*command, status=1, KERNSPAN_DEBIAN_MIRROR=tmp_path.as_uri()).stderr.splitlines()
    assert line.startswith(f"kernspan: cannot get the libraries for Arm from {tmp_path.as_uri()}")
    assert words in line


def test_an_architecture_that_cannot_be_built_is_refused():
    assert "use ARCH=x86_64 or ARCH=aarch64" in run("make", "ARCH=riscv64", cwd=ROOT, status=2).stderr

"""The tarball, the wheel and an install from git, each used after its checkout was deleted."""

import json
import re
import shutil
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, ROOT, row
from packages.running import copy_checkout, run
from simulated.device import PROGRAMS, SIMULATE, Log
from simulated.expected import assert_equals_log

PIP_INSTALLS = ["git", "wheel"]
every_install = pytest.mark.parametrize("install", ["moved tarball", *PIP_INSTALLS])


def record(prefix, folder, *command, device=(SIMULATE,), **variables):
    """The tables of a run, as the installed command reports them."""
    (folder / "log").mkdir()
    kernspan = prefix / "bin/kernspan"
    run(*device, kernspan, "record", "--", *command, cwd=folder, SIM_LOG=folder / "log", **variables)
    return json.loads(run(kernspan, "report", "run.kspan", "--format=json", cwd=folder).stdout)["tables"]


@every_install
def test_it_records_a_cuda_program_and_reports_it(packages, install, tmp_path):
    tables = record(packages / install, tmp_path, PROGRAMS / "workloads", "everything")
    assert_equals_log(tables, Log(tmp_path / "log"))
    assert tables["run"][0]["device_timing"] == "cupti"


@every_install
def test_it_loads_only_glibc_and_its_own_libraries(packages, install, tmp_path):
    prefix = packages / install
    watched = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": tmp_path / "loader"}
    tables = record(prefix, tmp_path, PROGRAMS / "workloads", "everything", **watched)
    said = "".join(path.read_text() for path in tmp_path.glob("loader.*"))
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.+)", said)}
    for name in (
        "libunwind",
        "libdw",
        "libelf",
        "libzstd",
        "libsqlite3",
        "libisal",
        "libz.",
        "liblzma",
        "libbz2",
    ):
        assert {path.is_relative_to(prefix) for path in loaded if path.name.startswith(name)} == {True}, name
    # This program names no operator, so each comes from a stack, a symbol table and the demangler.
    assert any(operator["kernel_ns"] for operator in tables["operators"])


@pytest.mark.parametrize("install", PIP_INSTALLS)
def test_the_recorder_finds_the_cupti_of_our_extra(packages, install, tmp_path):
    """NVIDIA's CUPTI cannot drive the simulated device, so the simulated CUPTI is put where pip put NVIDIA's.
    It is named as version 12, because this machine has no other CUPTI 12 that the recorder could find."""
    nvidias = next((packages / install).rglob("libcupti.so.1[23]"))
    assert nvidias.name == {"git": "libcupti.so.13", "wheel": "libcupti.so.12"}[install]
    prefix = shutil.copytree(
        packages / install, tmp_path / "venv [1]", True, shutil.ignore_patterns("nvidia")
    )
    place = prefix / nvidias.parent.relative_to(packages / install)
    place.mkdir(parents=True)
    doubles = shutil.copytree(BUILD / "tests/simulator", tmp_path / "doubles")
    (doubles / "libcupti.so.13").rename(place / "libcupti.so.12")
    program = PROGRAMS / "workloads-12", "everything"
    tables = record(prefix, tmp_path, *program, device=(), LD_LIBRARY_PATH=doubles)
    assert tables["run"][0]["device_timing"] == "cupti"
    assert_equals_log(tables, Log(tmp_path / "log"))


@pytest.mark.parametrize("install", PIP_INSTALLS)
def test_pip_puts_the_program_itself_on_the_path(packages, install):
    assert (packages / install / "bin/kernspan").read_bytes().startswith(b"\x7fELF")
    version = "import importlib.metadata as m; print('kernspan', m.version('kernspan'))"
    said = run("kernspan", "--version", PATH=packages / install / "bin").stdout
    assert said == run(packages / install / "bin/python", "-c", version).stdout


def test_auditwheel_agrees_with_the_wheels_tag(packages):
    (wheel,) = packages.glob("dist/*-py3-none-manylinux_2_17_x86_64.whl")
    said = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    assert 'consistent with the following platform tag: "manylinux_2_17_x86_64"' in said


def test_the_recorder_and_the_analyzer_run_on_the_oldest_glibc(packages, tmp_path):
    old, prefix = packages / "old", packages / "wheel"
    assert (
        "version 2.17" in run(old / "ld-linux-x86-64.so.2", "--library-path", old, old / "libc.so.6").stdout
    )
    run(old / "program", cwd=tmp_path, LD_PRELOAD=prefix / "lib/libkernspan.so")
    # When that loader is run as a command, it mishandles the program's copy relocations. So the test patches
    # the loader's path inside the program instead.
    loader, command = b"/lib64/ld-linux-x86-64.so.2", tmp_path / "bin/kernspan"
    command.parent.mkdir()
    shutil.copy(prefix / "bin/kernspan", command)
    command.write_bytes(command.read_bytes().replace(loader, b"old/" + loader[7:] + bytes(3), 1))
    (tmp_path / "old").symlink_to(old)
    (tmp_path / "lib").symlink_to(prefix / "lib")
    said = run(command, "report", "run.kspan", "--format=json", cwd=tmp_path, LD_LIBRARY_PATH=old).stdout
    tables = json.loads(said)["tables"]
    assert (row(tables["operators"], name="old")["calls"], tables["steps"][0]["step"]) == (1, 7)


def test_both_packages_carry_the_licence_of_each_library(packages):
    with tarfile.open(next(packages.glob("dist/*.tar.gz"))) as tarball:
        in_tarball = {member.name.split("/", 1)[1] for member in tarball if member.isfile()}
    with zipfile.ZipFile(next(packages.glob("dist/*.whl"))) as wheel:
        assert {name.split("/data/", 1)[1] for name in wheel.namelist() if "/data/" in name} == in_tarball
    owners = {
        "libbz2": "bzip2",
        "libdw": "elfutils",
        "libelf": "elfutils",
        "libisal": "isa-l",
        "liblzma": "liblzma",
        "libunwind": "libunwind",
        "libz": "libzlib",
        "libzstd": "zstd",
    }
    libraries = {Path(name).name.split(".")[0] for name in in_tarball if ".so." in name}
    assert libraries == {*owners, "libsqlite3"}
    licences = packages / "moved tarball/share/doc/kernspan/licences"
    for owner in {*owners.values(), "xxhash"}:
        assert [path for path in (licences / owner).iterdir() if path.name.startswith(("COPYING", "LICENSE"))]
    assert "GNU GENERAL PUBLIC LICENSE" in (licences / "GPL-3.0").read_text()
    assert "cp-demangle.c" in (licences / "NOTICE").read_text()


def test_a_build_that_cannot_get_its_toolchain_says_so_in_one_line(tmp_path):
    checkout = copy_checkout(tmp_path / "checkout")
    (tmp_path / "mirror").mkdir()
    build = sys.executable, "-m", "hatchling", "build", "--target=wheel"
    said = run(*build, cwd=checkout, status=1, KERNSPAN_CONDA_CHANNEL=tmp_path / "mirror").stderr
    (line,) = said.splitlines()
    assert line.startswith(f"kernspan: cannot get the compiler and libraries from {tmp_path}/mirror")
    assert line.endswith("install a wheel that `make dist` built on another machine")


def test_a_failed_download_does_not_crash_on_a_busy_machine(tmp_path):
    """Without a free core, the downloader's threads are often still running when Python exits."""

    def fail(number):
        install = sys.executable, ROOT / "packaging/toolchain.py", tmp_path / str(number)
        return run(*install, status=1, KERNSPAN_CONDA_CHANNEL=tmp_path).stderr

    with ThreadPoolExecutor(4) as pool:
        assert [len(said.splitlines()) for said in pool.map(fail, range(16))] == [1] * 16


def test_a_build_whose_command_is_killed_says_so(tmp_path):
    checkout = copy_checkout(tmp_path / "checkout")
    (checkout / "packaging/toolchain.py").write_text("import signal\nsignal.raise_signal(signal.SIGKILL)\n")
    said = run(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=checkout, status=1).stderr
    assert said.startswith("kernspan: signal 9 ended the build's command: ")
    assert "packaging/toolchain.py" in said

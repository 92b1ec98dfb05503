"""Builds the packages once, installs each, and deletes the checkout that they came from."""

import fcntl
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from packages.running import copy_checkout, run

DEVELOPER_TOOLS = [
    "*cc",
    "*cc-*",
    "*++*",
    "c89*",
    "c99*",
    "clang*",
    "*make",
    "ld",
    "ld.*",
    "as",
    "ar",
    "pkg*",
]
OLD_PROGRAM = """
#include <kernspan.h>
int main(void) { kernspan_step_begin(7); kernspan_operator_begin("old"); kernspan_end(); kernspan_end(); }
"""


def path_without_compilers(folder):
    folder.mkdir()
    for tool in Path("/usr/bin").iterdir():
        if not any(tool.match(pattern) for pattern in DEVELOPER_TOOLS):
            (folder / tool.name).symlink_to(tool)
    return folder


def pip_install(venv, requirement, **variables):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", requirement, **variables)
    # This makes the tests' own PyTorch importable, after the packages that were just installed.
    (next(venv.glob("lib/python*/site-packages")) / "tests.pth").write_text(sysconfig.get_path("purelib"))


def build_for_old_glibc(folder, toolchain):
    """Puts the oldest supported glibc in the folder, with a program that runs on it."""
    shutil.copytree(toolchain / "x86_64-conda-linux-gnu/sysroot/lib64", folder, ignore=only_the_c_library)
    (folder / "program.c").write_text(OLD_PROGRAM)
    loader = f"-Wl,--dynamic-linker={folder}/ld-linux-x86-64.so.2,-rpath,{folder},--disable-new-dtags"
    compiler = [toolchain / "bin/x86_64-conda-linux-gnu-gcc", "-specs=builtin.specs", "-I../checkout/include"]
    run(*compiler, loader, "program.c", "-o", "program", cwd=folder)


def only_the_c_library(_, names):
    wanted = ("ld-linux", "libc.so.", "libdl.so.", "libm.so.", "libpthread.so.", "librt.so.")
    return [name for name in names if not name.startswith(wanted)]


def install_all(folder):
    checkout, build = copy_checkout(folder / "checkout"), folder / "build"
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "--message=Everything"]:
        run("git", *command, cwd=checkout)
    # `make dist` reuses the objects that the install from git builds, which saves a second build.
    bare = {"PATH": path_without_compilers(folder / "tools"), "CFLAGS": "--no-such-flag"}
    url = f"kernspan[cuda13] @ git+file://localhost{checkout}"
    pip_install(folder / "git", url, KERNSPAN_BUILD=build, KERNSPAN_CFLAGS="-O0", **bare)
    run("make", "dist", f"PORTABLE={build}", f"VENV={sys.prefix}", cwd=checkout, KERNSPAN_CFLAGS="-O0")
    dist = (checkout / "build/dist").rename(folder / "dist")
    build_for_old_glibc(folder / "old", build / "toolchain")
    shutil.rmtree(checkout)
    shutil.rmtree(build)

    pip_install(folder / "wheel", f"{next(dist.glob('*.whl'))}[cuda12]")
    run("tar", "xf", next(dist.glob("*.tar.gz")), cwd=folder)
    next(folder.glob("kernspan-*")).rename(folder / "moved tarball")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """A folder with installations in `git`, `wheel` and `moved tarball`, and the files in `dist`."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    folder = shared / "packages"
    with open(shared / "packages.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            folder.mkdir()
            install_all(folder)
    assert (folder / "moved tarball").exists(), "building the packages failed, as another test has shown"
    return folder

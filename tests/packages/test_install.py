"""`make install` and `make uninstall`."""

import json
import re
import shutil

from harness import BUILD, ROOT, row
from packages.running import copy_checkout, files_in, run
from simulated.device import PROGRAMS, SIMULATE

PROGRAM = """
#include <kernspan.h>
int main(void) { kernspan_operator_begin("mine"); kernspan_end(); }
"""


def tables_of(prefix, trace):
    return json.loads(run(prefix / "bin/kernspan", "report", trace, "--format=json").stdout)["tables"]


def test_a_staged_installation_works_wherever_it_is_moved(tmp_path):
    run("make", "install", f"DESTDIR={tmp_path}/the stage", "PREFIX=/opt/kernspan", cwd=ROOT)
    assert [path.name for path in tmp_path.glob("the stage/*/*")] == ["kernspan"]
    prefix = (tmp_path / "the stage/opt/kernspan").rename(tmp_path / "moved")
    kernspan = prefix / "bin/kernspan"

    run(SIMULATE, kernspan, "record", "-o", tmp_path / "cuda", "--", PROGRAMS / "workloads", "everything")
    assert tables_of(prefix, tmp_path / "cuda")["kernels"]

    def pkg_config(flag):
        return run("pkg-config", flag, "kernspan", PKG_CONFIG_PATH=prefix / "share/pkgconfig").stdout.strip()

    assert run(kernspan, "--version").stdout == f"kernspan {pkg_config('--modversion')}\n"
    (tmp_path / "mine.c").write_text(PROGRAM)
    run("cc", pkg_config("--cflags"), "mine.c", "-o", "mine", cwd=tmp_path)
    run("./mine", cwd=tmp_path, LD_PRELOAD=pkg_config("--variable=recorder"))
    assert row(tables_of(prefix, tmp_path / "run.kspan")["operators"], name="mine")["calls"] == 1
    for header in (prefix / "include").iterdir():
        assert header.name.startswith("kernspan"), "internal headers must not be installed"
        run("cc", "-fsyntax-only", header)


def test_uninstall_removes_what_was_installed_and_nothing_else(tmp_path):
    others = {"bin/other", "include/other.h", "lib/libother.so", "share/man/man1/other.1"}
    for name in others:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    run("sh", "-c", 'umask 077 && exec make install PREFIX="$0"', tmp_path, cwd=ROOT)
    installed = files_in(tmp_path) - others
    assert {"bin/kernspan", "lib/libkernspan.so", "share/man/man1/kernspan.1"} < installed
    assert all(path.stat().st_mode & 0o044 == 0o044 for path in tmp_path.rglob("*kernspan*"))
    run("make", "uninstall", f"PREFIX={tmp_path}", cwd=ROOT)
    assert files_in(tmp_path) == others


def test_the_analyzer_builds_and_runs_where_there_is_no_cuda(tmp_path):
    checkout, prefix = copy_checkout(tmp_path / "checkout"), tmp_path / "prefix"
    # The objects are reused to save time, so first check that building them does not use the toolkit.
    commands = run("make", "--dry-run", "CUDA_ROOT=", cwd=checkout).stdout
    assert run("make", "--dry-run", "analyzer", cwd=checkout).stdout in commands
    assert not re.search(r"obj/preload/|-isystem", commands)
    for source in [*checkout.glob("analyzer/**/*.[ch]"), *checkout.glob("include/*.h")]:
        assert not re.search(r'#include [<"](cu(?!rsor)|nv|nccl|driver_|vector_)', source.read_text()), source
    shutil.copytree(BUILD / "obj/analyzer", checkout / "build/obj/analyzer", copy_function=shutil.copy)

    built = run("make", "install", "CUDA_ROOT=", f"PREFIX={prefix}", cwd=checkout)
    assert "The recorder was not built: it needs CUDA's headers" in built.stderr
    assert not (prefix / "lib").exists()
    assert not re.search(r"lib(cu|nv)", run("ldd", prefix / "bin/kernspan").stdout)
    assert tables_of(prefix, ROOT / "tests/cases/odd/graph-launch.json")["kernels"]
    refusal = run(prefix / "bin/kernspan", "record", "--", "true", cwd=tmp_path, status=125)
    assert "cannot find the recorder" in refusal.stderr

"""Tests the operators and memory owners that come from stacks, on the simulated device."""

import json
import subprocess

import pytest
from harness import BUILD, KERNSPAN, health, kernspan, report, row, rows
from native.running import SIMULATE, run

PROGRAM = """\
#include "kernspan.h"
extern "C" int cudaMalloc(void **, size_t), cudaMemset(void *, int, size_t), cudaDeviceSynchronize();
#define NOT_INLINED __attribute__((noinline, noipa))
static void *memory;
static volatile int failures, rounds = 3;
namespace net {
NOT_INLINED void allocate(size_t bytes) { failures += cudaMalloc(&memory, bytes); }
__attribute__((always_inline)) inline void clear() { failures += cudaMemset(memory, 0, 64); }
template <int N> NOT_INLINED void layer() {
    clear();
    failures += cudaMemset(memory, 1, N);
}
}
NOT_INLINED static void train() { net::layer<8>(); failures += 0; }
int main() {
    net::allocate(4096);
    for (int i = 0; i < rounds; i++) {
        kernspan_step_begin(i);
        train();
        kernspan_end();
    }
    kernspan_operator_begin("named");
    net::layer<16>();
    kernspan_end();
    return failures + cudaDeviceSynchronize();
}
"""


def build(folder, *flags, source=PROGRAM):
    (folder / "app.cpp").write_text(source)
    libraries = BUILD / "tests/simulator"
    command = ["c++", "-O2", f"-I{BUILD.parent}/include", "app.cpp", "-o", "app", *flags]
    subprocess.run(
        [*command, libraries / "libcudart.so.13", f"-Wl,-rpath-link,{libraries}"], cwd=folder, check=True
    )


def record(folder, *arguments):
    run(folder, SIMULATE, KERNSPAN, "record", *arguments)
    return folder / "run.kspan"


def operators(tables):
    return {entry["name"]: entry for entry in tables["operators"]}


def test_functions_become_operators_and_their_names_are_stored_in_the_trace(tmp_path):
    build(tmp_path, "-g")
    trace = record(tmp_path, "./app")
    (tmp_path / "app").unlink()
    tables = report(trace)
    found = operators(tables)
    assert {name: entry["calls"] for name, entry in found.items()} == {
        "net::allocate": 1,
        "train": 3,
        "net::layer<8>": 3,
        "net::clear": 3,
        "named": 1,
        "main": 1,
    }
    each = row(tables["transfers"], direction="memset")["total_ns"] // 8
    assert (found["train"]["device_ns"], found["train"]["self_device_ns"]) == (6 * each, 0)
    assert (found["net::layer<8>"]["self_device_ns"], found["net::clear"]["device_ns"]) == (
        3 * each,
        3 * each,
    )
    assert found["net::allocate"]["source"] == f"{tmp_path}/app.cpp:7"
    assert found["net::clear"]["source"] == f"{tmp_path}/app.cpp:8"
    assert row(tables["memory"], pool="allocated", owner="net::allocate")["allocated_bytes"] == 4096
    assert health(tables) == {}


def test_stacks_under_a_named_operator_are_its_inner_ranges(tmp_path):
    build(tmp_path)
    tables = report(record(tmp_path, "--stacks", "on", "./app"))
    # With --stacks on, the cudaDeviceSynchronize() in main has a stack too.
    assert operators(tables).keys() == {"net::allocate", "train", "net::layer<8>", "named", "main"}
    assert rows(tables["overview"], type="operator_inner")[0]["calls"] == 1
    assert operators(tables)["named"]["self_device_ns"] == operators(tables)["named"]["device_ns"]


def exported_stacks(trace, exported):
    """Returns the stack of each exported cudaMemset, as (function, line, is the user's), outermost first."""
    kernspan("export", trace, "--to", "chrome", "-o", exported)
    events = json.loads(exported.read_text())["traceEvents"]
    arguments = [(event["name"], event.get("args", {}).get("kernspan", {})) for event in events]
    frames = [entry for _, entry in arguments if entry.get("record") == "frame"]
    stacks = []
    for site in (entry for _, entry in arguments if entry.get("record") == "call_site"):
        frame = frames[site["frame"]]
        callers = stacks[site["caller"]] if "caller" in site else []
        stacks.append([*callers, (frame["function"], frame["line"], frame["user"])])
    return [stacks[entry["call_site"]] for name, entry in arguments if name == "cudaMemset"]


def test_native_stacks_fill_the_stack_tables_and_survive_export_and_import(tmp_path):
    build(tmp_path, "-g")
    stacks = exported_stacks(record(tmp_path, "--stacks", "on", "./app"), tmp_path / "first.json")
    assert stacks[:2] == [
        [("main", 19, True), ("train", 14, True), ("net::layer<8>", 10, True), ("net::clear", 8, True)],
        [("main", 19, True), ("train", 14, True), ("net::layer<8>", 11, True)],
    ]
    assert exported_stacks(tmp_path / "first.json", tmp_path / "second.json") == stacks


def assert_only_offsets(tables):
    names = operators(tables).keys() - {"named"}
    assert names
    assert all(name.startswith("app+0x") for name in names)
    assert health(tables) == {"unresolved_modules": 1}
    assert "stripped, missing or rebuilt" in json.dumps(tables["notes"])


def test_a_stripped_binary_gives_offsets(tmp_path):
    build(tmp_path, "-s")
    assert_only_offsets(report(record(tmp_path, "./app")))


def test_a_separate_debug_file_gives_a_stripped_binary_its_names(tmp_path):
    build(tmp_path, "-g")
    script = "objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    assert operators(report(record(tmp_path, "./app")))["net::allocate"]["source"].endswith("app.cpp:7")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_rebuilt_binary_gives_offsets_and_never_its_new_names(tmp_path, build_id):
    build(tmp_path, f"-Wl,--build-id={build_id}")
    trace = record(tmp_path, "--raw", "./app")
    assert "train" in operators(report(trace))
    build(
        tmp_path,
        f"-Wl,--build-id={build_id}",
        source=PROGRAM.replace("train", "wrong").replace("4096", "8192"),
    )
    assert_only_offsets(report(trace))

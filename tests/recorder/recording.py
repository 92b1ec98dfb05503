"""Runs programs under plain LD_PRELOAD, and parses raw trace files without the analyzer."""

import struct
from collections import Counter

from harness import BUILD, health, report
from native.raw_trace import HEADER, PAGE
from native.running import run

SUBJECTS = BUILD / "tests/recorder"
SUBJECT = SUBJECTS / "subject"
PRELOADED = {"LD_PRELOAD": str(BUILD / "lib/libkernspan.so")}
SIMULATED = {"LD_LIBRARY_PATH": str(BUILD / "tests/simulator"), "SIM_KERNELS": "=1us"}
NAME, FIRST_CALL, COLLECTIVE, LAST_CALL = 1, 32, 44, 63
CALL_BYTES = 32


def settings(**options):
    """Returns the environment for recording on the simulated device. `stacks="on"` sets KERNSPAN_STACKS."""
    return PRELOADED | SIMULATED | {f"KERNSPAN_{name.upper()}": value for name, value in options.items()}


def subject(folder, *arguments, env=None, **options):
    """Records one mode of subject.cu, and returns the report's tables."""
    run(folder, SUBJECT, *arguments, env=env or settings(), **options)
    return report(folder / "run.kspan")


def total(table, name):
    return sum(entry["calls"] for entry in table if entry["name"] == name)


def launches(tables):
    return total(tables["api"], "cudaLaunchKernel")


def kernels(tables):
    return total(tables["kernels"], "tick()")


def assert_complete(tables, count):
    assert (launches(tables), kernels(tables), health(tables)) == (count, count, {})


def files(folder):
    return sorted((folder / "run.kspan").glob("*.kspan"))


def header(path):
    layout = "<8x" + "".join(code for code, _ in HEADER.values())
    with path.open("rb") as file:
        return dict(zip(HEADER, struct.unpack(layout, file.read(struct.calcsize(layout))), strict=True))


def records(path):
    """Yields (type, flags, bytes) for each record, in file order."""
    data = path.read_bytes()
    chunk = header(path)["header_bytes"]
    while chunk < len(data):
        magic, size, place = struct.unpack_from("<8sIH", data, chunk)
        if magic != b"KSPNCHNK":
            size = place = PAGE
        while place < size and data[chunk + place]:
            kind, flags, words = struct.unpack_from("<BBH", data, chunk + place)
            yield kind, flags, data[chunk + place : chunk + place + 8 * words]
            place += 8 * words
        chunk += size


def names_in(path):
    texts = (body for kind, _, body in records(path) if kind == NAME)
    return {
        number: body[12 : 12 + length].decode()
        for body in texts
        for number, length in [struct.unpack_from("<II", body, 4)]
    }


def calls_of(path, kind, layout):
    """Yields each call of one type as its name, followed by the fields after the KspanCall."""
    names = names_in(path)
    for found, _, body in records(path):
        if found == kind:
            yield names[struct.unpack_from("<H", body, 4)[0]], *struct.unpack_from(layout, body, CALL_BYTES)


def collectives(path):
    """Returns (name, bytes, communicator, rank, size, peer) for each call that moves data."""
    calls = calls_of(path, COLLECTIVE, "<8xQQiii")
    return [call for call in calls if not call[0].startswith(("ncclComm", "ncclGroup"))]


def calls_and_results(path):
    names = names_in(path)
    bodies = (body for kind, _, body in records(path) if FIRST_CALL <= kind <= LAST_CALL)
    calls = (struct.unpack_from("<HHQQ", body, 4) for body in bodies)
    return Counter((names[name], result) for name, result, _, end_ns in calls if end_ns)

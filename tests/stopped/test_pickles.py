"""The pickle reader: it agrees with Python's on plain data, and refuses everything else."""

import collections
import gzip
import pickle
import pickletools
import random
import struct
import subprocess

import pytest
from harness import BUILD, kernspan, report
from stopped.pickles import fragmented, write

EDGES = [
    sign * (1 << bits) + step
    for bits in (7, 8, 16, 28, 31, 32, 63, 64)
    for sign in (1, -1)
    for step in (-1, 0, 1)
]
PLAIN_OPCODES = """
    PROTO FRAME STOP MARK MEMOIZE BINPUT LONG_BINPUT BINGET LONG_BINGET NONE NEWTRUE NEWFALSE
    BININT BININT1 BININT2 LONG1 LONG4 BINFLOAT BINUNICODE SHORT_BINUNICODE BINUNICODE8 BINBYTES
    SHORT_BINBYTES BINBYTES8 EMPTY_LIST APPEND APPENDS EMPTY_TUPLE TUPLE TUPLE1 TUPLE2 TUPLE3
    EMPTY_DICT SETITEM SETITEMS
"""


def read_all(paths):
    command = [BUILD / "sanitized/tests/print_pickle", *paths]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def as_printed(value):
    """kernspan does not tell tuples from lists."""
    if value is None or isinstance(value, int):
        return str(value) if -(1 << 63) <= (value or 0) < 1 << 63 else "huge"
    if isinstance(value, float):
        return f"float:{struct.pack('>d', value).hex()}"
    if isinstance(value, str):
        return f"str:{value.encode(errors='surrogatepass').hex()}"
    if isinstance(value, bytes):
        return f"bytes:{value.hex()}"
    if isinstance(value, dict):
        return "{" + "".join(f"{as_printed(each)}," for pair in value.items() for each in pair) + "}"
    return "[" + "".join(f"{as_printed(each)}," for each in value) + "]"


def generate_scalar(rng, protocol):
    """Protocol 2 writes bytes as a call."""
    length = rng.choice([0, 1, 5, 255, 256])
    text = "".join(rng.choices('ab\n"é世🙂\udc80', k=length))
    choices = [None, True, False, rng.choice(EDGES), rng.randint(-300, 70000), rng.getrandbits(62), text]
    choices += [struct.unpack("d", rng.randbytes(8))[0] if rng.random() < 0.9 else float("inf")]
    return rng.choice(choices + [bytes(rng.choices(range(1, 256), k=length))] * (protocol > 2))


def generate(rng, protocol, made, depth):
    """Values are often used again, or copied. Python writes the items of a long list in batches of 1,000."""
    if made and rng.random() < 0.2:
        value = rng.choice(made)
        return value.copy() if isinstance(value, list) and rng.random() < 0.5 else value
    if depth == 0 or rng.random() < 0.3:
        value = generate_scalar(rng, protocol)
    else:
        count = (
            rng.choice([999, 1000, 1001, 2500]) if depth == 1 and rng.random() < 0.02 else rng.randrange(7)
        )
        items = [generate(rng, protocol, made, depth - 1) for _ in range(count)]
        keys = [rng.choice([number, f"key {number}", (number,)]) for number in range(count)]
        value = rng.choice([items, tuple(items), dict(zip(keys, items, strict=True))])
    if len(repr(value)) < 2000:
        made.append(value)
    return value


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_generated_data_reads_as_it_does_in_python(tmp_path, protocol):
    rng = random.Random(protocol)
    values = [generate(rng, protocol, [], 4) for _ in range(150)]
    values += [EDGES, [str(number) for number in range(70000)] * 2, "x" * 300000]
    paths = [write(tmp_path / str(number), value, protocol) for number, value in enumerate(values)]
    for path in paths[::3]:
        path.write_bytes(pickletools.optimize(path.read_bytes()))
    for path, printed in zip(paths, read_all(paths), strict=True):
        assert printed == as_printed(pickle.loads(path.read_bytes())), path


def test_every_prefix_is_cut_short(tmp_path):
    data = pickle.dumps({"a": [1, 300, 1 << 40, 0.5, ("text", None)], "b": {"c": b"bytes"}})
    paths = [tmp_path / str(length) for length in range(1, len(data))]
    for path in paths:
        path.write_bytes(data[: int(path.name)])
    assert set(read_all(paths)) == {"cut short"}


def test_only_the_opcodes_of_plain_data_are_accepted(tmp_path):
    paths = [tmp_path / str(code) for code in range(256)]
    for code, path in enumerate(paths):
        path.write_bytes(b"\x80\x04N" + bytes([code]))
    names = {ord(opcode.code): opcode.name for opcode in pickletools.opcodes}
    accepted = {names[code] for code, text in enumerate(read_all(paths)) if "opcode" not in text}
    assert accepted == set(PLAIN_OPCODES.split())


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize(("protocol", "opcode"), [(2, "GLOBAL"), (4, "STACK_GLOBAL")])
def test_a_pickle_with_code_is_refused_and_nothing_runs(tmp_path, protocol, opcode):
    path = write(
        tmp_path / "snapshot.pickle", fragmented().data() | {"more": Touches(tmp_path / "ran")}, protocol
    )
    offset = next(at for each, _, at in pickletools.genops(path.read_bytes()) if each.name == opcode)
    error = kernspan("report", path, status=2).stderr
    assert f"snapshot.pickle: byte {offset}: the pickle's opcode {opcode} names or calls Python code" in error
    assert not (tmp_path / "ran").exists()


def doubled(times):
    value = []
    for _ in range(times):
        value = [value, value]
    return value


def circular():
    value = []
    value.append(value)
    return value


def repeated_entries():
    return {"segments": [], "device_traces": [[{"action": "alloc", "addr": 512, "size": 512}] * 1000] * 50}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps(doubled(60)), "more than 256 values for each of its bytes"),
        (pickle.dumps(circular()), "contains itself"),
        (pickle.dumps(repeated_entries()), "more entries than it has bytes"),
        (b"\x80\x04" + b"]" * 100000 + b"a" * 99999 + b".", "nest"),
        (b"\x80\x04" + b"(" * 100000, "nest"),
        (b"\x80\x04\x8d" + struct.pack("<Q", 1 << 60), "string"),
        (b"\x80\x04Nr\xff\xff\xff\x7f.", "out of order"),
        (b"\x80\x04h\x05.", "not remembered"),
        (b"\x80\x04NNa.", "not a list"),
        (pickle.dumps(collections.OrderedDict(a=1)), "runs nothing"),
        (pickle.dumps({"weights": [1, 2]}), "neither a memory snapshot nor a dump"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pickle_is_refused_with_its_cause(tmp_path, data, cause):
    (tmp_path / "bad.pickle").write_bytes(data)
    error = kernspan("report", tmp_path / "bad.pickle", status=2).stderr
    assert "bad.pickle: " in error
    assert cause in error


def test_a_snapshot_reads_the_same_in_each_protocol_compressed_and_from_a_pipe(tmp_path):
    data, views = fragmented().data(), "findings,fragmentation,alive_at_peak"
    paths = [write(tmp_path / str(protocol) / "snapshot", data, protocol) for protocol in (2, 3, 4, 5)]
    (tmp_path / "snapshot.gz").write_bytes(gzip.compress(paths[0].read_bytes()))
    with paths[0].open("rb") as file:
        wanted = report("-", views=views, stdin=file)
    assert wanted["fragmentation"]
    for path in *paths, tmp_path / "snapshot.gz":
        assert report(path, views=views) == wanted

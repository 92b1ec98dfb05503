"""Tests that unusual or damaged Chrome-format files read like a clean one, and that repairs are counted."""

import json
import random

import pytest
from harness import health, report, row
from timeline import US, Timeline

VIEWS = "overview,operators,kernels,api,ranges,steps,model,health"


def clean_events():
    timeline = Timeline()
    for start in (1000, 1100, 1200):
        timeline.operator("NAME", start, start + 20, note="TEXT", sizes=[[1, 2], []])
        timeline.kernel("gemm", start + 5, start + 10, start + 40)
    return timeline.events


EVENTS = clean_events()
LINES = [json.dumps(event) for event in EVENTS]
BODY = ",\n".join(LINES)
CLEAN = '{"schemaVersion": 1, "traceEvents": [\n' + BODY + '\n], "distributedInfo": {"rank": 3}}\n'


def read(tmp_path, content, views=VIEWS):
    path = tmp_path / "trace"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return report(path, views=views)


def figures(tables):
    kernel = row(tables["kernels"], name="gemm")
    operators = [sum(entry[column] for entry in tables["operators"]) for column in ("cpu_ns", "device_ns")]
    return [kernel["calls"], kernel["total_ns"], *operators]


ALL = [3, 90 * US, 60 * US, 90 * US]
SYNTAX = "repaired_syntax"

FORMS = {
    "bare array": f"[{BODY}]",
    "open array": f"[{BODY}",
    "open array with a comma": f"[\n{BODY},\n",
    "a line for each event": "\n".join(LINES),
    "indented, keys sorted": json.dumps(json.loads(CLEAN), indent="\t", sort_keys=True),
    "no spaces": json.dumps(json.loads(CLEAN), separators=(",", ":")),
    "events reversed": json.dumps(EVENTS[::-1]),
    "exponents": CLEAN.replace('"dur": 30', '"dur": 3e1').replace('"ts": 1100', '"ts": 1.1E+3'),
    "whole numbers as floats": CLEAN.replace('"correlation": 2}', '"correlation": 2.0}', 1),
    "numbers in quotes": json.dumps(json.loads(CLEAN, parse_int=str)),
    "escaped keys": CLEAN.replace('"name"', '"\\u006eame"'),
    "null for the arguments": CLEAN.replace('{"note": "TEXT", "sizes": [[1, 2], []]}', "null"),
    "an empty object last": CLEAN.replace("\n]", ", {}]"),
    "events inside other members": CLEAN.replace("{", f'{{"other": {{"traceEvents": [{BODY}]}}, ', 1),
    "events inside arguments": CLEAN.replace('"TEXT"', f"[{BODY}]"),
    "events inside strings": CLEAN.replace('"TEXT"', json.dumps(BODY)),
    "old line ends": CLEAN.replace("\n", "\r"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_valid_form_needs_no_repair(tmp_path, form):
    tables = read(tmp_path, FORMS[form])
    assert (figures(tables), health(tables)) == (ALL, {})


REPAIRED = {
    "missing commas between events": (CLEAN.replace("},\n", "}\n"), {SYNTAX: 8}),
    "doubled commas": (CLEAN.replace("},\n", "},,\n", 2), {SYNTAX: 2}),
    "a comma first": (CLEAN.replace("[\n", "[,\n"), {SYNTAX: 1}),
    "a comma last in an event": (CLEAN.replace("}},\n", "},},\n", 1), {SYNTAX: 1}),
    "a missing comma in an event": (CLEAN.replace('"NAME", ', '"NAME" ', 1), {SYNTAX: 1}),
    "a missing value": (CLEAN.replace('"TEXT"', ""), {SYNTAX: 3}),
    "words for numbers": (
        CLEAN.replace('"TEXT"', "-nan(ind)", 1).replace('"TEXT"', "Infinity"),
        {SYNTAX: 3},
    ),
    "comments": ("// mine\n" + CLEAN.replace('"dur": 20', '"dur": 20 /* us */'), {SYNTAX: 4}),
    "a log around it": ("[INFO] saving\nwarning\n" + CLEAN + "done\n", {SYNTAX: 2}),
    "a Markdown fence": ("```json\n" + CLEAN + "```\n", {SYNTAX: 2}),
    "zeros after it": (CLEAN + "\0" * 5000, {SYNTAX: 1}),
    "a broken member before": (CLEAN.replace("1, ", '1, "info": [{"a": 1]}, ', 1), {SYNTAX: 1}),
    "a broken member after": (CLEAN.replace("\n], ", '\n], "name" "x", '), {SYNTAX: 1}),
    "doubled quotes": (CLEAN.replace('"TEXT"', '""default_pg""'), {"repaired_strings": 3}),
    "raw quotes in a list": (CLEAN.replace('"TEXT"', '["a", "say "hi" twice"]'), {"repaired_strings": 3}),
    "half an event": (CLEAN.replace("\n", '\n{"ph": "X", "cat": "cp\n', 1), {"skipped_events": 1}),
    "an event with no end": (
        CLEAN.replace("\n", '\n{"ph": "X", "args": {"a": [1,\n', 1),
        {"skipped_events": 1},
    ),
    "a line of a log among events": (CLEAN.replace("},\n", "},\nwarning: slow\n", 1), {"skipped_events": 1}),
    "values that are not events": (
        CLEAN.replace("},\n", '}, 7, "a", [1], null,\n', 1),
        {"skipped_events": 3},
    ),
    "invalid times": (
        CLEAN.replace(
            "\n", '\n{"ph": "X", "ts": 1e40, "dur": 1}, {"ph": "X", "ts": 5, "dur": -7}, {"ph": "X"},', 1
        ),
        {"skipped_events": 3},
    ),
    "truncated after the events": (CLEAN[:-12], {"truncated_files": 1}),
    "truncated, and filled with zeros": (
        CLEAN[: CLEAN.index("\n]")] + ',\n{"ph": "X", "na' + "\0" * 99,
        {"truncated_files": 1},
    ),
}


@pytest.mark.parametrize("fault", REPAIRED)
def test_a_fault_is_repaired_and_counted(tmp_path, fault):
    content, problems = REPAIRED[fault]
    tables = read(tmp_path, content)
    assert (figures(tables), health(tables)) == (ALL, problems)
    assert "truncated_files" in problems or {entry["rank"] for entry in tables["overview"]} == {3}


RAW_NAMES = [
    r"C:\temp\new\model.py(3): run",
    r"C:\users\utils.py",
    "D:\\work\\",
    r"\\server\share\x.py",
    'say "hi"',
    '"quoted" first',
    'a 5" disk',
    'print("a", "b")',
    'f({"a": "b", "c": "d"}, e)',
    '{"a": "b", "c": ["d"]}',
    'd["k"]: x',
    "tab\there\x1b[0m",
]


@pytest.mark.parametrize("name", RAW_NAMES)
def test_a_name_written_with_no_escapes_is_kept_whole(tmp_path, name):
    tables = read(tmp_path, CLEAN.replace("NAME", name))
    assert (figures(tables), health(tables)) == (ALL, {"repaired_strings": 3})
    assert [entry["name"] for entry in tables["operators"]] == [name]


def test_bytes_that_are_not_utf8_are_read_as_windows_1252(tmp_path):
    tables = read(tmp_path, CLEAN.replace("NAME", "café €5").encode("cp1252"))
    assert (tables["operators"][0]["name"], health(tables)) == ("café €5", {"repaired_strings": 3})


def test_escapes_that_name_no_character_are_replaced(tmp_path):
    tables = read(tmp_path, CLEAN.replace("NAME", r"a\ud800b\u0000c\ud83d\ude00"))
    assert tables["operators"][0]["name"] == "a\ufffdb\ufffdc\U0001f600"


def random_value(generator, depth=0):
    text = "".join(generator.choices('ab"\\/{}[],: \n\té漢😀', k=generator.randrange(12)))
    scalars = [text, generator.random() * 10 ** generator.randrange(-9, 22), -7, True, None]
    if depth > 2 or generator.random() < 0.6:
        return generator.choice(scalars)
    items = [random_value(generator, depth + 1) for _ in range(generator.randrange(4))]
    return items if generator.random() < 0.5 else {f"{text}{i}": item for i, item in enumerate(items)}


@pytest.mark.parametrize("seed", range(4))
def test_valid_json_reads_as_python_reads_it(tmp_path, seed):
    """The scanner splits this file into several pieces, at times inside arguments that mimic events."""
    generator = random.Random(seed)
    names = [f"n{random_value(generator)}" for _ in range(60)]
    events, wanted = [], {}
    for index in range(6000):
        name, length_ns = generator.choice(names), generator.randrange(10**6)
        arguments = {"x": random_value(generator), "y": [EVENTS[0], EVENTS[1]][: generator.randrange(3)]}
        members = [
            ("ph", "X"),
            ("cat", "cpu_op"),
            ("name", name),
            ("pid", 1),
            ("tid", 1),
            ("args", arguments),
        ]
        members += [("ts", index * 1000), ("dur", length_ns / 1000)]
        if seed % 2:
            generator.shuffle(members)
        events.append(dict(members))
        wanted[name] = wanted.get(name, 0) + length_ns
    tables = read(tmp_path, json.dumps({"traceEvents": events}, ensure_ascii=seed < 2, indent=seed or None))
    assert {entry["name"]: entry["cpu_ns"] for entry in tables["operators"]} == wanted
    assert health(tables) == {}


def boundary(phase, time, name=None, tid=1):
    return {"ph": phase, "ts": time, "pid": 1, "tid": tid, "cat": "mine"} | ({"name": name} if name else {})


def test_pairs_are_matched_by_thread_in_the_order_of_time(tmp_path):
    events = [boundary("B", 0, "outer"), boundary("B", 10, "inner"), boundary("B", 15, "other", tid="worker")]
    events += [
        boundary("E", 20),
        boundary("E", 22, tid="worker"),
        boundary("E", 50),
        boundary("B", 60, "open"),
        boundary("E", 70, tid=9),
    ]
    events += [
        boundary("B", 80, "a", tid=2),
        boundary("B", 81, "b", tid=2),
        boundary("E", 84, "a", tid=2),
        boundary("E", 90, "b", tid=2),
    ]
    tables = read(tmp_path, json.dumps(events[::-1]))
    lengths = {entry["name"]: entry["cpu_ns"] // US for entry in tables["ranges"]}
    assert lengths == {"outer": 50, "inner": 10, "other": 7, "open": 30, "a": 4, "b": 9}
    assert health(tables) == {"skipped_events": 1, "unfinished_calls": 1, "misnested_ranges": 1}


def test_an_event_with_no_end_loses_no_other_event_in_a_large_file(tmp_path):
    path = tmp_path / "trace"
    path.write_text('[{"ph": "X", "args": {"a": [1,\n' + ",\n".join([BODY] * 3000) + "]")
    tables = report(path, "--limit", "string-bytes=1K", views=VIEWS)
    assert (row(tables["kernels"])["calls"], health(tables)["skipped_events"]) == (9000, 1)


def test_files_joined_with_cat_are_ranks(tmp_path):
    tables = read(tmp_path, CLEAN + CLEAN.replace('"rank": 3', '"rank": 4'))
    assert figures(tables) == [2 * figure for figure in ALL]
    assert {entry["rank"] for entry in tables["overview"]} == {3, 4}


def test_merged_processes_that_reuse_correlation_ids_keep_their_kernels(tmp_path):
    other = BODY.replace('"pid": 100', '"pid": 200').replace("NAME", "other").replace('"dur": 30', '"dur": 1')
    tables = read(tmp_path, f"[{BODY},{other}]")
    assert {entry["name"]: entry["device_ns"] for entry in tables["operators"]} == {
        "NAME": 90 * US,
        "other": 3 * US,
    }


@pytest.mark.parametrize(
    "times", [{"ts": 0, "dur": 1.7e15}, {"ts": 1.7e15, "dur": -5}, {"ts": None, "dur": None}]
)
def test_a_kernel_with_no_usable_time_counts_as_a_call(tmp_path, times):
    events = [event | {"ts": event["ts"] + 1700000000000000} for event in EVENTS]
    tables = read(tmp_path, json.dumps([*events, events[-1] | times]))
    assert (figures(tables), health(tables)) == ([4, *ALL[1:]], {"untimed_events": 1})


def test_producers_spellings_are_normalized(tmp_path):
    timeline = Timeline()
    timeline.host("Operator", "ProfilerStep#4", 0, 100)
    timeline.host("Operator", "MmBackward", 10, 30, thread="2")
    timeline.call("cudaLaunchKernel_ptsz_v7000", 12, 13, thread=2)
    timeline.device("Kernel", "_ZN2at3addIfEEvPT_", 20, 27)
    tables = read(tmp_path, json.dumps(timeline.events))
    assert row(tables["kernels"])["name"] == "void at::add<float>(float*)"
    assert row(tables["api"])["name"] == "cudaLaunchKernel"
    assert row(tables["steps"], step=4)["device_ns"] == 7 * US
    assert row(tables["model"], phase="backward")["device_ns"] == 7 * US


def test_keys_that_may_hold_secrets_reach_no_table(tmp_path):
    content = CLEAN.replace("{", '{"environment": {"TOKEN": "hush"}, "user": "hush", ', 1).replace(
        "TEXT", "hush"
    )
    assert "hush" not in json.dumps(read(tmp_path, content, views="all"))

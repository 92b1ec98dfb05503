"""Computes a report's tables from the device's log, by their definitions and without the analyzer."""

import re
import subprocess
from collections import Counter, defaultdict

from simulated.device import duration_ns

# A report must have these calls. If it has others, their counts must be right too.
ESSENTIAL_CALLS = re.compile(
    "Launch|Memcpy|Memset|Synchronize|EventRecord|WaitEvent|"
    "Malloc|HostAlloc|MemAlloc(?!ation)|Free|MemCreate|MemRelease"
)


def grouped(entries, key):
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return groups


def demangled(names):
    mangled = sorted(name for name in set(names) if name.startswith("_Z"))
    output = subprocess.run(["c++filt"], input="\n".join(mangled), capture_output=True, text=True, check=True)
    plain = dict(zip(mangled, output.stdout.splitlines(), strict=True))
    return {name: plain.get(name, name) for name in names}


def total_ns(entries):
    return sum(map(duration_ns, entries))


def union_ns(entries):
    length, covered_until = 0, 0
    for entry in sorted(entries, key=lambda entry: entry["start_ns"]):
        length += max(0, entry["end_ns"] - max(entry["start_ns"], covered_until))
        covered_until = max(covered_until, entry["end_ns"])
    return length


def kernels(entries):
    names = demangled([entry["name"] for entry in entries])
    return {
        name: {
            "calls": len(launches),
            "total_ns": total_ns(launches),
            "min_ns": min(map(duration_ns, launches)),
            "max_ns": max(map(duration_ns, launches)),
        }
        for name, launches in grouped(entries, lambda entry: names[entry["name"]]).items()
    }


def transfers(entries):
    return {
        direction: {
            "calls": len(same),
            "bytes": sum(entry["bytes"] for entry in same),
            "total_ns": total_ns(same),
        }
        for direction, same in grouped(entries, lambda entry: entry["name"]).items()
    }


def written_name(call):
    """Returns the call's name as it is written in source code."""
    name = re.sub(r"(_v\d+)?(_ptsz|_ptds)?$", "", call["name"])
    return "cudaLaunchKernel" if name == "__cudaLaunchKernel" else name


def api(calls, reported_names):
    not_ready = 600
    return {
        name: {"calls": len(same), "errors": sum(call["status"] not in (0, not_ready) for call in same)}
        for name, same in grouped(calls, written_name).items()
        if name in reported_names or ESSENTIAL_CALLS.search(name)
    }


def memory(log):
    """Returns the totals for each place, and each process's peak for each place."""
    totals, held, peaks = defaultdict(Counter), Counter(), Counter()
    for entry in log.of("allocate", "free"):
        if entry["name"] in ("registered", "mapped", "variable"):
            continue
        place = "pinned" if entry["name"] == "pinned" else f"gpu:{entry['device']}"
        allocates = entry["event"] == "allocate"
        totals[place]["allocations" if allocates else "frees"] += 1
        totals[place]["allocated_bytes" if allocates else "freed_bytes"] += entry["bytes"]
        held[entry["pid"], place] += entry["bytes"] if allocates else -entry["bytes"]
        peaks[entry["pid"], place] = max(peaks[entry["pid"], place], held[entry["pid"], place])
    return dict(totals), sorted((place, peak) for (_, place), peak in peaks.items())


def by(table, key, columns):
    return {row[key]: {column: row[column] for column in columns} for row in table}


def same(what, reported, logged):
    wrong = {key: (reported.get(key), logged.get(key)) for key in {*reported, *logged}}
    wrong = {key: pair for key, pair in wrong.items() if pair[0] != pair[1]}
    assert not wrong, f"{what}, as (report, log): {wrong}"


def without_times(table):
    return {
        key: {column: value for column, value in row.items() if not column.endswith("_ns")}
        for key, row in table.items()
    }


def assert_work_equals(tables, work, times=True):
    """Checks the count, bytes and time of each kernel and transfer."""
    keep = dict if times else without_times
    logged = grouped(work, lambda entry: entry["event"])
    reported = by(tables["kernels"], "name", ["calls", "total_ns", "min_ns", "max_ns"])
    same("kernels", keep(reported), keep(kernels(logged["kernel"])))
    reported = by(tables["transfers"], "direction", ["calls", "bytes", "total_ns"])
    same("transfers", keep(reported), keep(transfers(logged["transfer"])))


def assert_calls_equal(tables, calls):
    reported = by(tables["api"], "name", ["calls", "errors"])
    same("api", reported, api(calls, reported))


def assert_memory_equals(tables, log, pool="allocated"):
    totals, peaks = memory(log)
    reported = defaultdict(Counter)
    for row in tables["memory"]:
        if row["pool"] == pool:
            columns = ("allocations", "allocated_bytes", "frees", "freed_bytes")
            reported[row["place"]].update({column: row[column] for column in columns if row[column]})
    same("memory", dict(reported), totals)
    peak = f"peak_{pool}_bytes"
    reported_peaks = sorted(
        (row["place"], row[peak]) for row in tables["memory_peaks"] if row["place"] != "cpu"
    )
    assert reported_peaks == peaks, f"peaks: {reported_peaks} in the report, {peaks} in the log"


def assert_busy_time_equals(tables, work):
    """Allows a small error: the offset of CUPTI's clock is measured repeatedly, which can shift overlaps."""
    logged = grouped(work, lambda entry: (entry["pid"], entry["device"]))
    expected = sorted((device, union_ns(entries)) for (_, device), entries in logged.items())
    reported = sorted((row["device"], row["busy_ns"]) for row in tables["utilization"])
    assert [device for device, _ in reported] == [device for device, _ in expected]
    for (_, reported_ns), (_, logged_ns) in zip(reported, expected, strict=True):
        assert abs(reported_ns - logged_ns) <= 2000, f"busy: {reported} in the report, {expected} in the log"


def assert_equals_log(tables, log, health=None, pool="allocated"):
    """With a framework's caching allocator, pass `pool="reserved"`: that is what the driver allocates."""
    assert log.work, "the program ran nothing"
    same("health", {row["problem"]: row["count"] for row in tables["health"]}, health or {})
    assert_work_equals(tables, log.work)
    assert_calls_equal(tables, log.of("call"))
    assert_memory_equals(tables, log, pool)
    assert_busy_time_equals(tables, log.work)

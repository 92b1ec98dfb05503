"""usage: native_speed.py BUILD TRACE.json.gz

Times the default report of generated traces in kernspan's format. It compares the rate with simdjson's on a
PyTorch trace, and shows how time and memory grow. Each time is that of a whole process, with its file in the
page cache. The fastest of several consecutive runs counts, also for simdjson, because a virtual machine can
take seconds to provide fresh memory.
"""

import subprocess
import sys
from pathlib import Path

from import_speed import make_file, run_once, show

MILLION = 10**6
NAME_BYTES = 24

# For each shape: the number of events in the larger of its two traces, and the events per distinct name.
SHAPES = {
    "reversed": (10 * MILLION, None),
    "threads": (10 * MILLION, None),
    "deep": (MILLION, None),
    "requests": (10 * MILLION, 10),
    "range-names": (MILLION, 1),
    "kernel-names": (2 * MILLION, 2),
}


def fastest(command, rounds=7):
    runs = [run_once(command) for _ in range(rounds)]
    return min(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def generated(build, shape, events, packed):
    path = build / "bench/native" / f"{shape}-{events}{'' if packed else '-raw'}.kspan"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        part = path.with_name("part")
        form = ["packed"] if packed and shape == "training" else []
        subprocess.run([build / "tests/bench/native_trace", shape, str(events), part, *form], check=True)
        if packed:
            subprocess.run([build / "bin/kernspan", "pack", part], check=True)
        part.rename(path)
    return path


def report(build, shape, events, packed=True):
    path = generated(build, shape, events, packed)
    seconds, peak = fastest([build / "bin/kernspan", "report", path], 3 if events > 10 * MILLION else 7)
    size = path.stat().st_size / events
    rate = events / seconds / 1e6
    print(f"{path.stem}: {size:.1f} bytes an event, {seconds * 1000:.0f} ms, {rate:.1f} M events/s")
    return seconds, peak


def show_growth(build, shape, events, events_per_name=None):
    smaller, _ = report(build, shape, events // 10)
    seconds, peak = report(build, shape, events)
    show("time / a tenth of the events", seconds / smaller, 13)
    show(
        "bytes per event, without names",
        peak / events - (NAME_BYTES / events_per_name if events_per_name else 0),
        100,
    )


def simdjson_rate(build, trace):
    plain = make_file(
        build / "bench/import" / trace.name.partition(".")[0] / "small" / trace.stem, ["gzip", "-dc", trace]
    )
    # Count in a separate process, because a child's peak memory starts at that of its parent.
    count = "import json, sys; print(len(json.load(open(sys.argv[1]))['traceEvents']))"
    events = int(subprocess.check_output([sys.executable, "-c", count, plain]))
    rate = events / fastest([build / "tests/bench/import_simdjson", plain])[0]
    print(f"simdjson on {plain.name}: {rate / 1e6:.2f} M events/s")
    return rate


def show_rate(build, trace):
    rate = simdjson_rate(build, trace)
    for packed in (True, False):
        seconds, _ = report(build, "training", 10 * MILLION, packed)
        show("time per event / simdjson's", seconds / (10 * MILLION) * rate, 0.1)


def main():
    build, trace = map(Path, sys.argv[1:])
    if trace.exists():
        show_rate(build, trace)
    else:
        print(f"bench-native: simdjson is left out, since {trace} is absent; set IMPORT_TRACE")
    show_growth(build, "training", 10 * MILLION)
    for shape, (events, events_per_name) in SHAPES.items():
        show_growth(build, shape, events, events_per_name)


if __name__ == "__main__":
    main()

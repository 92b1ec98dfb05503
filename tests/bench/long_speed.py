"""usage: long_speed.py BUILD TRACE.json.gz EVENTS

Reports and summarizes a generated training run of EVENTS events, and one a tenth as long. The files are in
the page cache.
"""

import sys
import tempfile
from pathlib import Path

from import_speed import run_once, show
from native_speed import fastest, generated, simdjson_rate

EVENTS_IN_A_STEP = 4507


def measure(build, events):
    """Returns the report's seconds and peak memory, and the summary's size and peak memory."""
    path, kernspan = generated(build, "training", events, packed=True), build / "bin/kernspan"
    seconds, peak = fastest([kernspan, "report", path], 2)
    with tempfile.TemporaryDirectory() as folder:
        summary = Path(folder, "run.summary")
        _, summary_peak = run_once([kernspan, "summarize", path, "-o", summary])
        size = summary.stat().st_size
    print(f"{events:,} events, {path.stat().st_size / events:.1f} bytes each:")
    print(f"  report: {seconds:.2f} s, {events / seconds / 1e6:.1f} M events/s, {peak / 1e6:.0f} MB")
    print(f"  summary: {size / 1e6:.2f} MB, made in {summary_peak / 1e6:.0f} MB")
    return seconds, peak, size, summary_peak


def main():
    build, trace, events = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    tenth, whole = measure(build, events // 10), measure(build, events)
    show("peak memory, in GB", max(whole[1], whole[3]) / 1e9, 1)
    show("memory / a tenth of the steps", max(whole[1] / tenth[1], whole[3] / tenth[3]), 1.5)
    show("summary / a tenth of the steps", whole[2] / tenth[2], 1.5)
    step = events // EVENTS_IN_A_STEP // 2
    path = generated(build, "training", events, packed=True)
    seconds, _ = fastest([build / "bin/kernspan", "report", path, "--steps", f"{step}:{step}"])
    print(f"step {step} alone: {seconds * 1000:.0f} ms")
    show("time for one step / for all", seconds / whole[0], 0.01)
    if trace.exists():
        show("time per event / simdjson's", whole[0] / events * simdjson_rate(build, trace), 0.05)
    else:
        print(f"bench-long: simdjson is left out, since {trace} is absent; set IMPORT_TRACE")


if __name__ == "__main__":
    main()

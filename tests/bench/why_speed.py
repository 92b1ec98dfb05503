"""usage: why_speed.py BUILD TRACE.json.gz HTA_PYTHON

Times the views that explain why a step is slow: against the plain tables, against HTA's critical path, and
for growing numbers of ranks. Each time is that of a whole process, with the files in the page cache. The
commands run in rotation, and the median of each is printed.
"""

import subprocess
import sys
from pathlib import Path

from import_speed import make_file, measure, show
from native_speed import MILLION, generated
from why.job import Job

PLAIN = (
    "overview,model,steps,operators,kernels,api,ranges,copies,transfers,memory,memory_peaks,communication,"
    "utilization,health"
)
WHY = "findings,critical_path,idle,idle_blame,launches,collectives,stragglers"
FEW_RANKS = 4

HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
rank = min(analysis.t.traces)
graph, found = analysis.critical_path_analysis(rank=rank, annotation="ProfilerStep", instance_id=0)
assert found
graph.summary()
"""


def report(build, trace, *flags):
    return [build / "bin/kernspan", "report", trace, *flags]


def compare_views(build, trace, rounds):
    print(f"{trace.name}:")
    commands = {
        "plain tables": report(build, trace, "--view", PLAIN, "--top", "20"),
        "why, with what-if": report(build, trace, "--view", WHY, "--top", "20", "--what-if", "*=0.5"),
    }
    plain, why = measure(commands, rounds).values()
    show("time / the plain tables'", why[0] / plain[0], 2)


def compare_with_hta(build, trace, hta_python):
    print(f"critical path of {trace.name}; ours is of every step, and HTA's of the first:")
    ours = measure({"kernspan": report(build, trace, "--view", "critical_path")}, 15)["kernspan"]
    hta = measure({"HTA": [hta_python, "-c", HTA, trace.parent]}, 1)["HTA"]
    show("time / HTA's", ours[0] / hta[0], 1 / 50)


def job_of(build, ranks):
    folder = build / "bench/why" / f"{ranks}-ranks"
    if not folder.exists():
        job = Job(ranks, late=ranks // 2, delay=9000, steps=10, layers=8, kernels=5)
        job.write(folder.with_suffix(".part")).rename(folder)
    return folder


def compare_ranks(build):
    print("the default report of a generated job, with 1,400 events and 80 collectives in each rank:")
    commands = {f"{ranks} ranks": report(build, job_of(build, ranks)) for ranks in (FEW_RANKS, 102, 1024)}
    few, hundred, thousand = measure(commands, 9).values()
    show("time of 1,024 ranks / 102 ranks", thousand[0] / hundred[0], 11)
    summary = build / "bench/why/1024-ranks.summary"
    subprocess.run(
        [build / "bin/kernspan", "summarize", job_of(build, 1024), "-o", summary, "--force"], check=True
    )
    print(f"  their summary takes {summary.stat().st_size / 1e6:.1f} MB")
    show(f"memory / ({FEW_RANKS} ranks + summary)", thousand[1] / (few[1] + summary.stat().st_size), 1)


def main():
    build, trace, hta_python = map(Path, sys.argv[1:])
    if trace.exists():
        folder = build / "bench/import" / trace.name.partition(".")[0]
        plain = make_file(folder / "small" / trace.stem, ["gzip", "-dc", trace])
        compare_views(build, plain, 15)
        if hta_python.exists():
            compare_with_hta(build, plain, hta_python)
        else:
            print(f"bench-why: HTA is left out, since {hta_python} is absent; see tests/bench/import.mk")
    else:
        print(f"bench-why: the real trace is left out, since {trace} is absent; set IMPORT_TRACE")
    compare_views(build, generated(build, "training", 10 * MILLION, packed=True), 5)
    compare_views(build, generated(build, "deep", MILLION, packed=True), 5)
    compare_ranks(build)


if __name__ == "__main__":
    main()

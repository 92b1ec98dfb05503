"""Tests which changes fail a gate, which pass, and which runs it refuses to judge."""

import json
from xml.etree import ElementTree

import pytest
from harness import SHARED, kernspan, needs_shared, row, rows

GEMM = "void gemm<float>(int)"


def kernels(**changes):
    return {GEMM: changes.pop("gemm", 1000), "relu": 300, "tiny": 20} | changes


def failures(changes):
    return {(each["table"], each["name"], each["metric"]) for each in changes if each["fails"]}


def test_a_slower_kernel_fails_and_is_named_with_its_new_grid(runs, gate):
    changes = gate(runs(5, noise=0.01), runs(5, noise=0.01, kernels=kernels(relu=340), grid=4), status=1)
    assert failures(changes) == {("kernels", "relu", "total_ns")}
    assert changes[0]["note"] == "grid 8x1x1 -> 4x1x1"


@pytest.mark.parametrize(
    ("change", "status"), [({"relu": 314}, 0), ({"relu": 316}, 1), ({"tiny": 30}, 0), ({"tiny": 31}, 1)]
)
def test_runs_with_no_noise_are_judged_by_threshold_and_floor(runs, gate, change, status):
    gate(runs(3), runs(3, kernels=kernels(**change)), status=status)


def test_a_large_inconclusive_change_fails_only_if_strict(runs, gate):
    baseline, candidate = runs(3), [*runs(2), *runs(kernels=kernels(relu=400))]
    assert (
        row(gate(baseline, candidate, status=0), name="relu", metric="total_ns")["verdict"] == "inconclusive"
    )
    gate(baseline, candidate, "--strict", status=1)


def test_with_few_runs_only_totals_fail_and_the_rows_name_the_cause(runs, gate):
    gate(runs(), runs(kernels=kernels(relu=340)), status=0)
    slower = runs(kernels=kernels(relu=400))
    changes = gate(runs(), slower, status=1)
    assert failures(changes) == {("communication", "step", "computation_ns")}
    assert row(changes, name="relu", metric="total_ns")["verdict"] == "slower"
    text = kernspan("gate", "--baseline", *runs(), "--candidate", *slower, status=1).stdout
    assert "fewer than three runs" in text


@pytest.mark.parametrize(("count", "peak", "status"), [(1, 1040, 0), (1, 1060, 1), (3, 1001, 1)])
def test_a_constant_peak_is_compared_exactly_unless_there_is_one_run(runs, gate, count, peak, status):
    gate(runs(count), runs(count, peak=peak), status=status)


def test_an_added_call_fails_and_polling_does_not(runs, gate):
    changes = gate(runs(3), runs(3, calls=["cudaDeviceSynchronize"]), status=1)
    assert row(changes, name="cudaDeviceSynchronize", metric="calls", fails=True)["verdict"] == "added"
    gate(runs(3, calls=["cudaEventQuery"]), runs(3, calls=["cudaEventQuery"] * 50), status=0)


def test_time_in_a_collective_never_fails(runs, gate):
    changes = gate(
        runs(3, kernels=kernels(ncclAllReduce=100)), runs(3, kernels=kernels(ncclAllReduce=500)), status=0
    )
    assert row(changes, name="ncclAllReduce", metric="total_ns")["verdict"] == "slower"


def test_an_added_kernel_fails_only_if_a_total_rises(runs, gate):
    assert (
        row(gate(runs(3), runs(3, kernels=kernels(new=15)), status=0), name="new", metric="calls")["verdict"]
        == "added"
    )
    assert failures(gate(runs(3), runs(3, kernels=kernels(new=200)), status=1)) == {
        ("communication", "step", "computation_ns")
    }


def test_the_worst_rank_is_judged(runs, gate, tmp_path):
    def run(name, times):
        (tmp_path / name).mkdir()
        for rank, time in enumerate(times):
            path = runs(rank=rank, kernels=kernels(gemm=time))[0]
            path.rename(tmp_path / name / path.name)
        return [tmp_path / name]

    changes = gate(run("even", [1000] * 4), run("uneven", [900, 900, 1200, 900]), status=1)
    assert row(changes, name=GEMM, metric="total_ns")["candidate"] == 1200000


def test_runs_of_different_lengths_and_warm_ups_compare_fairly(runs, gate):
    short, long = runs(3, steps=3, warmup=9000), runs(3, steps=12)
    assert {each["verdict"] for each in gate(long, short, "--strict", status=0)} == {"same"}
    assert failures(gate(long, short, "--warmup", "0", status=1)) == {
        ("steps", "step", "wall_ns"),
        ("model", "(no operator or phase)", "host_code_ns"),
    }
    assert "leaves none of its 3" in gate(long, short, "--warmup", "3", status=2)


def test_a_call_that_happens_once_does_not_fail_a_shorter_run(runs, gate):
    def with_checkpoint(path):
        document = json.loads(path.read_text())
        call = {
            "ph": "X",
            "cat": "cuda_runtime",
            "name": "cudaMalloc",
            "pid": 100,
            "tid": 1,
            "ts": 4000,
            "dur": 900,
        }
        document["traceEvents"].append(call)
        path.write_text(json.dumps(document))
        return path

    gate([*map(with_checkpoint, runs(3, steps=12))], [*map(with_checkpoint, runs(3, steps=3))], status=0)


def test_diff_names_the_calls_around_a_longer_gap(runs):
    before, after = runs(calls=["cudaEventRecord"]), runs(calls=["cudaEventRecord"], pause=700, steps=9)
    tables = json.loads(kernspan("diff", *before, *after, "--format", "json").stdout)["tables"]
    changed = [(each["name"], each["change"]) for each in rows(tables["changes"], verdict="slower")]
    assert changed == [
        ("after cudaLaunchKernel of tiny, before cudaEventRecord", 700000),
        ("(no operator or phase)", 700000),
        ("step", 700000),
    ]


def test_junit_has_a_case_for_each_check_and_keeps_names_as_text(runs):
    name = '<k a="&">\x1b'
    sides = ["--baseline", *runs(3, kernels={name: 100}), "--candidate", *runs(3, kernels={name: 200})]
    suite = ElementTree.fromstring(kernspan("gate", *sides, "--format", "junit", status=1).stdout)[0]
    failed = [case.get("name") for case in suite.iter("testcase") if case.find("failure") is not None]
    assert sorted(failed) == ['<k a="&">\\x1b: total_ns', "step: computation_ns"]
    assert (int(suite.get("tests")), suite.get("failures")) == (len(suite.findall("testcase")), "2")
    assert "The gate fails" in kernspan("gate", *sides, "--format", "markdown", status=1).stdout


def with_devices(text, name):
    return text[:-1] + f', "deviceProperties": [{{"id": 0, "name": "{name}"}}]}}'


@pytest.mark.parametrize(
    ("case", "damage"),
    [
        ("truncated_files", lambda text: text[:-30]),
        ("skipped_events", lambda text: text.replace('"ts": 1010', '"ts": "soon"')),
        ("empty_run", lambda text: '{"traceEvents": []}'),
        ("gpu_model", lambda text: with_devices(text, "H100")),
        ("steps", lambda text: text.replace("ProfilerStep#", "x")),
    ],
)
def test_an_incomplete_or_mismatched_run_is_refused_unless_allowed_by_name(runs, gate, case, damage):
    baseline, candidate = runs(), runs()
    candidate[0].write_text(damage(candidate[0].read_text()))
    message = gate(baseline, candidate, status=2)
    assert f"--allow {case}" in message
    assert candidate[0].name in message
    gate(baseline, candidate, "--allow", case, status=int(case == "steps"))


@pytest.mark.parametrize("threshold", ["nan", "nan%", "inf%", "-5%", "5", "0x10%", "5%%", ""])
def test_a_threshold_must_be_a_percentage(runs, gate, threshold):
    assert "a percentage" in gate(runs(), runs(), "--threshold", threshold, status=2)


def test_a_candidate_alone_is_refused(runs, gate):
    assert "nothing to judge by" in gate([], runs(), status=2)


@needs_shared
def test_a_real_trace_passes_against_itself(gate):
    trace = [SHARED / "traces/pytorch/graphs-a100.json.gz"]
    assert {each["verdict"] for each in gate(trace, trace, "--strict", status=0)} == {"same"}

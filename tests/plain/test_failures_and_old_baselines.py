"""Which failed calls are reported, and what a gate makes of calls that an older recorder lacked."""

import pytest
from harness import kernspan, report, rows
from native.raw_trace import STEP, RawTrace, span
from timeline import Timeline

INVALID_VALUE, OUT_OF_MEMORY, ILLEGAL_ADDRESS, PEER_ACCESS_IS_ON = 1, 2, 700, 704
LIBRARY, PROGRAM = "/opt/venv/lib/python3.11/site-packages/solver/core.so", "/home/user/app"


def errors_of(folder, binary, *calls):
    trace = RawTrace()
    trace.binary(binary)
    stack = trace.stack(0x1000)
    trace.host(
        *(
            trace.call(name, 1000 * n, 1000 * n + 10, result=result, stack=stack)
            for n, (name, result) in enumerate(calls, 1)
        )
    )
    tables = report(trace.write(folder), views="errors,findings")
    assert len(rows(tables["findings"], kind="failed_calls")) == bool(tables["errors"])
    return [error["error"] for error in tables["errors"]]


@pytest.mark.parametrize(
    ("binary", "calls", "errors"),
    [
        (PROGRAM, [("cudaDeviceEnablePeerAccess", PEER_ACCESS_IS_ON)], []),
        (PROGRAM, [("cudaFuncSetAttribute", INVALID_VALUE)], ["cudaErrorInvalidValue"]),
        (PROGRAM, [("cudaMalloc", OUT_OF_MEMORY), ("cudaMalloc", 0)], ["cudaErrorMemoryAllocation"]),
        (LIBRARY, [("cudaFuncSetAttribute", INVALID_VALUE)], []),
        (LIBRARY, [("cudaMalloc", OUT_OF_MEMORY), ("cudaMalloc", 0)], []),
        (LIBRARY, [("cudaMalloc", OUT_OF_MEMORY)] * 2, ["cudaErrorMemoryAllocation"]),
        (LIBRARY, [("cudaLaunchKernel", INVALID_VALUE)], ["cudaErrorInvalidValue"]),
        (LIBRARY, [("cudaFuncSetAttribute", ILLEGAL_ADDRESS)], ["cudaErrorIllegalAddress"]),
    ],
)
def test_errors_that_are_provoked_on_purpose_are_left_out(tmp_path, binary, calls, errors):
    assert errors_of(tmp_path, binary, *calls) == errors


def run_with(folder, extra_call, has_all_calls):
    trace = RawTrace(optional_features=int(has_all_calls))
    host, device = [], []
    for step in range(6):
        start = 1_000_000 * (step + 1)
        host += [
            span(f"step {step}", start, start + 1_000_000, STEP),
            trace.launch("work", start + 10, start + 20, step + 1),
        ]
        host += [trace.call(extra_call, start + 30, start + 40)] if extra_call else []
        device.append(trace.kernel("work", step + 1, start + 100, start + 900_000))
    trace.host(*host)
    trace.device(*device)
    trace.write(folder)
    return folder


@pytest.mark.parametrize(
    ("call", "baseline_has_all_calls", "status"),
    [("cudaGraphExecUpdate", False, 0), ("cudaGraphExecUpdate", True, 1), ("cudaEventCreate", False, 1)],
)
def test_a_call_that_the_baseline_could_not_record_is_unknown_there(
    tmp_path, call, baseline_has_all_calls, status
):
    baseline = run_with(tmp_path / "baseline", None, baseline_has_all_calls)
    candidate = run_with(tmp_path / "candidate", call, True)
    kernspan("summarize", baseline, "-o", tmp_path / "summary")
    for stored in (baseline, tmp_path / "summary"):
        said = kernspan("gate", "--baseline", stored, "--candidate", candidate, status=status).stdout
        assert ("recorded by an older release" in said) == (status == 0)


@pytest.mark.parametrize(("baseline_elements", "status"), [(None, 0), (8, 1), (16, 0)])
def test_a_size_that_the_baseline_lacks_is_unknown_there(tmp_path, baseline_elements, status):
    for name, elements in ("baseline", baseline_elements), ("candidate", 16):
        trace = Timeline()
        shapes = (
            {
                "Collective name": "allreduce",
                "In msg nelems": elements,
                "Out msg nelems": elements,
                "dtype": "Float",
            }
            if elements
            else {}
        )
        for step in range(4):
            trace.step(step, 1000 * step, 1000 * step + 900)
            trace.host("user_annotation", "gloo:all_reduce", 1000 * step + 10, 1000 * step + 20, **shapes)
        trace.write(tmp_path / name)
    sides = ["--baseline", tmp_path / "baseline", "--candidate", tmp_path / "candidate"]
    assert ("lacks the sizes" in kernspan("gate", *sides, status=status).stdout) == (not baseline_elements)


def test_a_new_call_before_the_rest_does_not_lengthen_a_whole_run(tmp_path):
    for name, has_all_calls in (("baseline", 0), ("candidate", 1)):
        trace = RawTrace(optional_features=has_all_calls)
        first = [trace.call("cudaSetDevice", 1000, 2000)] * has_all_calls
        trace.host(*first, trace.launch("work", 200_000_000, 200_001_000, 1))
        trace.device(trace.kernel("work", 1, 200_002_000, 210_000_000))
        trace.write(tmp_path / name)
    kernspan("gate", "--baseline", tmp_path / "baseline", "--candidate", tmp_path / "candidate")

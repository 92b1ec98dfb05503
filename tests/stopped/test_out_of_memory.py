"""Real CUDA PyTorch, and C++, run out of memory on a simulated GPU of 1 GiB."""

import re
from pathlib import Path

import pytest
from harness import BUILD, SHARED, kernspan, needs_shared, report, row, rows
from marked_lines import marked_line
from pytorch.running import printed, run_python
from simulated.device import SIMULATE, simulate

PROGRAM = Path(__file__).with_name("programs") / "memory.py"
CPP_PROGRAM = PROGRAM.with_suffix(".cu")
MIB = 1 << 20
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
KINDS = ["parameters", "gradients", "optimizer"]


def run_case(folder, *arguments, program=PROGRAM, **how):
    return run_python(folder, program, *arguments, before=[SIMULATE, "SIM_MEMORY_MIB=1024"], **how)


def gpu_row(table):
    return row(table, place="gpu:0")


# case: (cause, the finding's line, words of its advice, whether a snapshot has what that cause needs)
CASES = {
    "model": ("model", "layer", "optimizer with less state", False),
    "weights": ("model", "move", "bfloat16", True),
    "peak": ("peak", "layer", "smaller batch", True),
    "optimizer": ("peak", "step", "fused=True", True),
    "leak": ("leak", "validation loss", "loss.item()", True),
    "evaluation": ("leak", "output", "Move results", True),
    "sweep": ("leak", "load", "Earlier models", True),
    "concatenation": ("leak", "join", "longer tensor", False),
    "growing_batches": ("peak", "layer", "smaller batch", True),
    "data_set": ("peak", "layer", "on the CPU", True),
    "unwrapped_layers": ("peak", "next layer", "smaller batch", True),
    "fragmentation": ("fragmentation", "too large for any gap", "expandable_segments:True", True),
    "outside": ("outside", "layer", "Free that memory", False),
    "limit": ("peak", "layer", "set_per_process_memory_fraction", False),
}


@pytest.mark.parametrize("case", CASES)
def test_each_case_is_named_and_a_snapshot_agrees(tmp_path, case):
    cause, mark, advice, is_in_snapshot = CASES[case]
    run = run_case(tmp_path, case, status=1, SNAPSHOT="snapshot.pickle")
    traced, snapshot = report(run.trace), report(tmp_path / "snapshot.pickle")
    failure, finding = gpu_row(traced["failed_allocations"]), traced["findings"][0]
    assert (failure["cause"], failure["outcome"], failure["failures"]) == (cause, "fatal", 1)
    assert (finding["kind"], finding["source"]) == ("out_of_memory", marked_line(PROGRAM, mark))
    assert advice in finding["advice"]
    assert (
        rows(traced["findings"], kind="failed_calls") == rows(traced["findings"], kind="memory_growth") == []
    )
    asked_mib = float(re.search(r"Tried to allocate ([\d.]+) MiB", run.stderr)[1])
    assert failure["requested_bytes"] == asked_mib * MIB

    other = gpu_row(snapshot["failed_allocations"])
    compared = ["outcome", "requested_bytes", "reserved_bytes", "allocated_bytes"]
    # In a snapshot, the backward pass has no lines.
    compared += ["cause"] * is_in_snapshot + ["source"] * (failure["phase"] != "backward")
    assert [other[name] for name in compared] == [failure[name] for name in compared]
    assert gpu_row(snapshot["fragmentation"]) == gpu_row(traced["fragmentation"])
    assert snapshot["findings"][0]["kind"] == "out_of_memory"


@pytest.mark.parametrize("case", CASES)
@pytest.mark.one_in(3)
def test_following_the_advice_makes_it_fit(tmp_path, case):
    tables = report(run_case(tmp_path, case, "fixed", **EXPANDABLE if case == "fragmentation" else {}).trace)
    assert gpu_row(tables["memory_peaks"])["peak_allocated_bytes"] > 0
    assert tables["failed_allocations"] == rows(tables["findings"], kind="memory_growth") == []


def test_a_failure_names_its_operator_and_module_also_in_a_summary_and_an_export(tmp_path):
    trace = run_case(tmp_path, "peak", status=1).trace
    views = "failed_allocations,fragmentation,memory_kinds,alive_at_peak"
    tables = report(trace, views=views)
    failure = gpu_row(tables["failed_allocations"])
    assert re.fullmatch(r"aten::(linear|relu) in (Net|layers\.\d+)", "{owner} in {module}".format(**failure))
    kernspan("summarize", trace, "-o", tmp_path / "run.summary")
    kernspan("export", trace, "--to", "chrome", "-o", tmp_path / "run.json")
    for path in "run.summary", "run.json":
        assert report(tmp_path / path, views=views) == tables


@pytest.mark.parametrize(
    "variables", [{}, {"STACKS": "all"}, EXPANDABLE], ids=["python-stacks", "all-stacks", "expandable"]
)
def test_the_bytes_of_each_kind_equal_pytorchs_own(tmp_path, variables):
    run = run_case(tmp_path, "healthy", SNAPSHOT="snapshot.pickle", **variables)
    [own] = printed(run)
    traced, snapshot = report(run.trace), report(tmp_path / "snapshot.pickle")
    for tables in traced, snapshot:
        kinds, cache = gpu_row(tables["memory_kinds"]), gpu_row(tables["fragmentation"])
        assert kinds["peak_bytes"] == own["peak"]
        assert (cache["allocated_bytes"], cache["reserved_bytes"]) == (own["allocated"], own["reserved"])
        assert tables["failed_allocations"] == rows(tables["findings"], kind="memory_growth") == []
    assert [gpu_row(traced["memory_kinds"])[f"{kind}_bytes"] for kind in KINDS] == [
        own[kind] for kind in KINDS
    ]
    for kind in KINDS:  # A snapshot cannot tell the buffers of the last layer from parameters.
        assert 0 <= gpu_row(snapshot["memory_kinds"])[f"{kind}_bytes"] - own[kind] <= 17000
    weights = rows(traced["alive_at_peak"], place="gpu:0", kind="parameters")
    assert {each["module"] for each in weights} == {"norm", *(f"layers.{i}" for i in range(4))}
    assert {each["source"] for each in weights} == {marked_line(PROGRAM, "load")}


def test_a_leak_is_found_in_a_snapshot_whose_history_has_wrapped(tmp_path):
    run_case(tmp_path, "leak", status=1, recorded=False, SNAPSHOT="snapshot.pickle", ENTRIES=600)
    tables = report(tmp_path / "snapshot.pickle")
    assert len(tables["steps"]) < 6
    assert gpu_row(tables["failed_allocations"])["cause"] == "leak"


def test_a_leak_names_its_line_and_the_step_at_which_memory_runs_out(tmp_path):
    finding = row(report(run_case(tmp_path / "short", "slow_leak").trace)["findings"], kind="memory_growth")
    assert (finding["source"], finding["saving_ns"]) == (marked_line(PROGRAM, "validation loss"), None)
    last_step = gpu_row(report(run_case(tmp_path / "long", "leak", status=1).trace)["failed_allocations"])[
        "last_step"
    ]
    assert abs(int(re.search(r"at about step (\d+)", finding["evidence"])[1]) - (last_step + 1)) <= 1


@pytest.mark.parametrize(("case", "status", "count"), [("caught", 0, 2), ("caught_then_crashes", 1, 1)])
def test_errors_that_are_caught_are_counted_and_not_fatal(tmp_path, case, status, count):
    tables = report(run_case(tmp_path, case, status=status).trace)
    failure = gpu_row(tables["failed_allocations"])
    assert (failure["outcome"], failure["failures"]) == ("caught", count)
    assert f"caught {count} out-of-memory error" in row(tables["findings"], kind="out_of_memory")["evidence"]
    assert rows(tables["findings"], kind="failed_calls") == []


def test_a_failure_in_torch_profilers_trace_is_found(tmp_path):
    run_case(tmp_path, "profiled", recorded=False)
    tables = report(tmp_path / "profile.json")
    assert gpu_row(tables["failed_allocations"])["requested_bytes"] == 128 * MIB
    assert tables["findings"][0]["kind"] == "out_of_memory"


def test_a_light_recording_still_says_that_memory_ran_out(tmp_path):
    tables = report(run_case(tmp_path, "peak", status=1, options=["--light"]).trace)
    failure = gpu_row(tables["failed_allocations"])
    assert (failure["outcome"], failure["failures"], failure["requested_bytes"]) == ("fatal", 1, 128 * MIB)
    assert tables["findings"][0]["kind"] == "out_of_memory"


@pytest.mark.parametrize("trainer", ["lightning", "transformers"])
def test_a_trainers_memory_has_its_kinds(tmp_path, trainer):
    """The weight and the bias each take one block of 512 bytes, and AdamW keeps two of each."""
    tables = report(run_case(tmp_path, trainer, "cuda", program="trainers.py").trace, "--steps", "1:")
    held = rows(tables["alive_at_peak"], place="gpu:0", kind="parameters")
    assert sum(each["bytes"] for each in held) == 1024
    assert all(each["module"].endswith("layer") for each in held)
    assert gpu_row(tables["memory_kinds"])["optimizer_bytes"] >= 2048


@needs_shared
def test_the_leak_of_an_ordinary_script_is_led_to_its_line(tmp_path):
    program = SHARED / "programs/habits.py"
    finding = report(run_case(tmp_path, "cuda", "leak", program=program, status=1).trace)["findings"][0]
    assert (finding["kind"], finding["source"]) == ("out_of_memory", marked_line(program, "leak"))
    assert "Something is leaking" in finding["evidence"]


def run_cpp(folder, *arguments, status=0):
    return report(
        simulate(folder, BUILD / "tests/stopped/memory", *arguments, status=status, memory_mib=1024).trace
    )


@pytest.mark.parametrize(("mode", "mark", "mib"), [("leak", "// leaks", 32), ("peak", "// output", 600)])
def test_cuda_malloc_runs_out_and_fits_once_it_is_fixed(tmp_path, mode, mark, mib):
    tables = run_cpp(tmp_path / "broken", mode, "0", status=1)
    failure, finding = gpu_row(tables["failed_allocations"]), tables["findings"][0]
    assert (failure["cause"], failure["outcome"], failure["requested_bytes"]) == (mode, "fatal", mib * MIB)
    assert finding["kind"] == "out_of_memory"
    assert marked_line(CPP_PROGRAM, mark).endswith(finding["source"])
    assert run_cpp(tmp_path / "fixed", mode, "1")["failed_allocations"] == []


@pytest.mark.parametrize(
    ("mode", "outcome", "count"), [("probe", "caught", 2), ("unchecked", "unhandled", 1)]
)
def test_a_smaller_second_try_is_told_from_an_ignored_error(tmp_path, mode, outcome, count):
    tables = run_cpp(tmp_path, mode, "0")
    assert [finding["kind"] for finding in tables["findings"] if finding["saving_ns"] is None] == [
        "out_of_memory"
    ]
    failure = gpu_row(tables["failed_allocations"])
    assert (failure["outcome"], failure["failures"]) == (outcome, count)

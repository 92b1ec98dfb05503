"""Tests the gate's rules file."""

import pytest
from harness import ROOT, row

SLOWER = {"void gemm<float>(int)": 1000, "relu": 340, "tiny": 20}


@pytest.fixture
def rules(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "rules.ini").write_bytes(text.encode(encoding))
        return "--rules", tmp_path / "rules.ini"

    return write


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("[gate]\nthreshold = 15%", 0),
        ("floor = 0.05ms", 0),
        ("[kernels]\nthreshold = 15% re*", 0),
        ("[kernels]\nthreshold = 15% gemm", 1),
        ("[kernels]\nthreshold = 15%\nthreshold = 5% relu", 1),
        ("[all]\nignore = relu", 0),
        ("[api]\nignore = *", 1),
    ],
)
def test_thresholds_and_ignores_apply_by_table_and_name(runs, gate, rules, text, status):
    gate(runs(3), runs(3, kernels=SLOWER), *rules(text), status=status)


def test_a_flag_overrides_the_file(runs, gate, rules):
    gate(runs(3), runs(3, kernels=SLOWER), *rules("threshold = 15%"), "--threshold", "5%", status=1)


def test_a_tolerance_lets_a_count_rise(runs, gate, rules):
    sides = runs(3, calls=["cudaMalloc"] * 10), runs(3, calls=["cudaMalloc"] * 11)
    gate(*sides, status=1)
    gate(*sides, *rules("[api]\ntolerance = 10% cudaMalloc"), status=0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_with_other_spacing_and_case_reads_the_same(runs, gate, rules, encoding):
    text = '; ours\r\n  [ Kernels ]\r\n\tThreshold:15 %\t"RELU"  # noisy\r\n'
    text += "  [BUDGETS]\r\n  Step Time=2000\u00a0µs"
    changes = gate(runs(3), runs(3, kernels=SLOWER), *rules(text, encoding), status=0)
    assert row(changes, table="budgets")["baseline"] == 2000000


@pytest.mark.parametrize(
    ("key", "enough", "too_little"),
    [
        ("step_time", "2ms", "1.99ms"),
        ("peak_memory", "1kB", "999B"),
        ("launches", "2", "1"),
        ("synchronizations", "1", "0"),
        ("exposed_communication", "70us", "69us"),
    ],
)
def test_budgets_need_no_baseline(runs, gate, rules, key, enough, too_little):
    candidate = runs(kernels={"gemm": 100, "ncclAllReduce": 70}, calls=["cudaStreamSynchronize"])
    gate([], candidate, *rules(f"[budgets]\n{key} = {enough}"), status=0)
    assert row(gate([], candidate, *rules(f"[budgets]\n{key} = {too_little}"), status=1), name=key)["fails"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[kernels]\n\nignore = absent*", "line 3: 'absent*' matches nothing"),
        ("[gate]\nthreshhold = 5%", "line 2: unknown key"),
        ("[kernel]\nignore = relu", "line 2: unknown section"),
        ("threshold = nan", "line 1: threshold takes a percentage"),
        ("[budgets]\nstep_time = 5", "line 2: step_time takes a time"),
        ("[budgets]\nlaunches = 1,000", "line 2: launches takes a number"),
        ("floor = 1us\nfloor = 2us", "line 2: floor is given twice"),
        ("[gate\nstrict = yes", "line 1: expected"),
        ("[budgets] step_time = 1ms", "line 1: a section's name needs a line to itself"),
        ("[all]\nignore = *", "its rules leave nothing to check"),
        ("# nothing", "the file has no rules"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(runs, gate, rules, text, cause):
    assert f"rules.ini: {cause}" in gate(runs(), runs(), *rules(text), status=2)


def test_the_file_can_allow_refusal_reasons(runs, gate, rules):
    gate(
        runs(),
        runs(),
        *rules("allow = unmatched_rule, unknown_key\nnew = 1\n[kernels]\nignore = absent"),
        status=0,
    )


def test_the_first_released_rules_file_still_reads(runs, gate):
    candidate = runs(3, kernels=SLOWER, calls=["cudaMalloc"])
    changes = gate(runs(3), candidate, "--rules", ROOT / "tests/fixtures/rules-1/rules.ini", status=0)
    assert row(changes, table="budgets", name="peak_memory")["baseline"] == 8 << 30

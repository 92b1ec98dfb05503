"""Findings are stored as facts, and put into words in the program's own language when they are printed."""

import re

import pytest
from harness import ROOT, kernspan, report, row, rows
from timeline import US, Timeline
from why.job import Job

KINDS = re.findall(r"^FINDING\((\w+)\)", (ROOT / "analyzer/analysis/findings/findings.def").read_text(), re.M)
RELEASED = ROOT / "tests/fixtures/summary-1/ranks.summary"
PYTORCH_WORDS = re.compile(r"(?i:torch)|\.item\(|\.cpu\(|DataLoader|DataParallel|=True")
CPP_WORDS = re.compile(r"\b(cuda|nccl)[A-Z]")
LARGEST = 2**63 - 1


def waiting_trace(path, operator, steps_that_wait):
    """Each of six steps takes 20 ms. In some, the operator blocks the host for 8 ms between two launches."""
    trace = Timeline()
    for step in range(6):
        at = step * 20_000
        trace.step(step, at, at + 20_000)
        trace.kernel("gemm", at + 1, at + 10, at + 8_005)
        if step in steps_that_wait:
            trace.operator(operator, at + 5, at + 8_015)
            trace.call("cudaStreamSynchronize", at + 10, at + 8_010)
        trace.kernel("gemm", at + 12_000, at + 12_010, at + 19_990)
        trace.call("cudaDeviceSynchronize", at + 12_005, at + 19_995)
    return trace.write(path)


def synchronization(path):
    return row(report(path, views="findings")["findings"], kind="synchronization")


def test_a_finding_says_what_happens_where_what_it_costs_and_what_to_change(tmp_path):
    finding = synchronization(waiting_trace(tmp_path / "trace.json", "aten::item", range(6)))
    assert finding["evidence"] == (
        "The host waits for the GPU once per step although it has more work to launch."
        " That blocks it for 8.00 ms per step. All of that time is in aten::item."
        " That operator is called by .item(), and by using a tensor as a number or a condition."
        " The GPU is idle for 4.03 ms per step (20% of the time)."
    )
    assert ".item()" in finding["advice"]


def test_what_happens_in_a_few_steps_is_not_said_to_happen_in_each(tmp_path):
    evidence = synchronization(waiting_trace(tmp_path / "trace.json", "check", [1, 4]))["evidence"]
    assert "waits for the GPU 2 times in 6 steps" in evidence
    assert ".item()" not in evidence


def test_a_summary_stores_whole_names_and_no_sentence(tmp_path):
    name = "head" + "x" * 300 + "tail"
    trace = waiting_trace(tmp_path / "trace.json", name, range(6))
    kernspan("summarize", trace, "-o", tmp_path / "summary")
    text = (tmp_path / "summary").read_text()
    assert "waits for the GPU" not in text
    assert "..." not in text
    finding = synchronization(tmp_path / "summary")
    assert finding == synchronization(trace)
    assert re.search(r"is in headx+\.\.\.x+tail\.", finding["evidence"])


def test_a_released_summary_keeps_its_sentence_and_gets_advice_for_any_language():
    findings = report(RELEASED, views="findings")["findings"]
    assert row(findings, kind="dataloader")["evidence"] == (
        "On rank 1: Loading data takes 9.00 ms a step, all of it on the critical path."
        " The device is idle 52% of the time."
    )
    assert "36.0 ms more in data loading" in row(findings, kind="straggler")["evidence"]
    for finding in findings:
        assert not PYTORCH_WORDS.search(finding["advice"])
        assert not CPP_WORDS.search(finding["advice"])


def findings_with_tables(tmp_path, **tables):
    """The findings of a summary of two ranks, in which these tables are replaced by lists of dictionaries."""
    path = tmp_path / "summary"
    kernspan("summarize", Job(2).write(tmp_path / "job"), "-o", path, "--force")
    text = path.read_text()
    for name, entries in tables.items():
        lines = [
            ["table", name, len(entries)],
            ["columns", *entries[0]],
            *(entry.values() for entry in entries),
        ]
        # The old table stays under another name, because later tables refer to its texts.
        text = text.replace(f"table {name} ", f"table old_{name} ").removesuffix("end\n")
        text += "".join(" ".join(map(str, line)) + "\n" for line in lines) + "\nend\n"
    path.write_text(text)
    return report(path, views="findings")["findings"]


def candidates(language, number, divisor, text):
    numbers = [*(f"number{index}" for index in range(0, 10, 2)), "hotspot_ns", "idle_ns"]
    divisors = [
        *(f"number{index}" for index in range(1, 10, 2)),
        "all_places_ns",
        "analyzed_steps",
        "analyzed_ns",
    ]
    facts = dict.fromkeys(numbers, number) | dict.fromkeys(divisors, divisor)
    facts |= dict.fromkeys(["name", "type", "hotspot", "source"], text)
    fixed = {"rank": 0, "language": f'"{language}"', "saving_ns": 900, "window_ns": 1000, "steps": 1}
    return [{"kind": f'"{kind}"', **fixed, **facts} for kind in KINDS]


@pytest.mark.parametrize("number", ["-", 0, -1, LARGEST, -LARGEST])
@pytest.mark.parametrize(
    ("divisor", "text"), [("-", "-"), (0, '""'), (-1, f'"{"%C3%A9" * 999}"'), (LARGEST, '"%25s"')], ids="abcd"
)
def test_absurd_facts_are_still_put_into_words(tmp_path, number, divisor, text):
    findings = findings_with_tables(tmp_path, candidates=candidates("cpp", number, divisor, text))
    assert {"dataloader", "outlier_step", "impossible_times"} <= {finding["kind"] for finding in findings}
    for finding in findings:
        assert finding["evidence"].endswith(".")
        assert not re.search(r"\(null\)|\b(nan|inf)\b|\ufffd", finding["evidence"])


@pytest.mark.parametrize(
    ("language", "wanted", "unwanted"),
    [
        ("pytorch", [PYTORCH_WORDS], [CPP_WORDS]),
        ("cpp", [CPP_WORDS], [PYTORCH_WORDS]),
        ("unknown", [], [PYTORCH_WORDS, CPP_WORDS]),
    ],
)
def test_advice_uses_only_the_language_of_the_program(tmp_path, language, wanted, unwanted):
    findings = findings_with_tables(tmp_path, candidates=candidates(language, 1, 1, "-"))
    for words in wanted:
        assert words.search(row(findings, kind="pageable_copy")["advice"])
    for words in unwanted:
        assert [finding["kind"] for finding in findings if words.search(finding["advice"])] == []


@pytest.mark.parametrize(
    ("last_event", "words"),
    [
        ({"last_seen": '"after cudaFree (main.cu:7)"'}, "after cudaFree (main.cu:7)"),
        (
            {"last_name": '"cudaFree"', "last_source": '"main.cu:7"', "last_is_open": 1},
            "in main.cu:7 (cudaFree)",
        ),
    ],
    ids=["released", "typed"],
)
def test_a_hang_names_the_step_and_where_the_absent_rank_was(tmp_path, last_event, words):
    collective = {"communicator": '"0"', "position": 0, "operation": '"all_reduce"', "group_size": 2}
    arrivals = [
        {"rank": 0, "round": 0, "step": 2, **collective, "start_ns": US, "end_ns": 2 * US},
        {"rank": 1, "round": 0, "step": 2, **collective, "start_ns": US, "end_ns": 2 * US},
        {"rank": 0, "round": 1, "step": 2, **collective, "start_ns": "-", "end_ns": "-"},
    ]
    endings = [{"rank": rank, **last_event, "cut_off": 1} for rank in range(2)]
    hang = row(findings_with_tables(tmp_path, arrivals=arrivals, endings=endings), kind="hang")
    assert hang["evidence"] == (
        "The traces end with rank 0 waiting in all_reduce (collective 1 of step 2 after 1 restart of the step"
        f" numbers, on communicator 0), which rank 1 never entered. Rank 1 was last seen {words}."
    )


def test_ranks_that_entered_different_operations_hang(tmp_path):
    operations = ["all_reduce", "all_gather", "all_reduce"]
    arrivals = [
        {"rank": rank, "communicator": '""', "position": 0, "operation": f'"{operation}"'}
        for rank, operation in enumerate(operations)
    ]
    endings = [{"rank": rank, "cut_off": 1} for rank in range(3)]
    (hang,) = rows(findings_with_tables(tmp_path, arrivals=arrivals, endings=endings), kind="hang", rank=1)
    assert "rank 1 entered all_gather where ranks 0, 2 entered all_reduce" in hang["evidence"]

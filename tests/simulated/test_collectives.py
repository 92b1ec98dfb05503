"""NCCL's calls count as communication, whether NCCL is a shared library or linked into the program."""

import pytest
from harness import report, row, rows
from simulated.device import simulate
from simulated.expected import assert_equals_log, union_ns
from simulated.marks import needs_nccl

pytestmark = needs_nccl
linkages = pytest.mark.parametrize("program", ["collectives", "collectives-static"])


@linkages
@pytest.mark.parametrize("mode", ["each-call", "nonblocking", "captured"])
def test_each_rank_equals_its_log(tmp_path, program, mode):
    run = simulate(tmp_path, program, mode, 3, devices=3)
    log, tables = run.log, report(run.trace)
    assert_equals_log(tables, log)
    assert tables["ranges"] == []
    for call in log.of("collective", size=3):
        kernels = log.of("kernel", pid=call["pid"])
        communicating = [kernel for kernel in kernels if "nccl" in kernel["name"]]
        computing = [kernel for kernel in kernels if "nccl" not in kernel["name"]]
        reported = row(tables["communication"], rank=call["rank"])
        assert reported["device_ns"] == pytest.approx(union_ns(communicating), abs=2000)
        assert reported["exposed_ns"] == pytest.approx(union_ns(kernels) - union_ns(computing), abs=2000)
        assert [entry["device"] for entry in rows(tables["utilization"], rank=call["rank"])] == [call["rank"]]


@linkages
def test_one_thread_may_drive_two_ranks_in_a_group(tmp_path, program):
    run = simulate(tmp_path, program, "one-process", devices=2)
    tables = report(run.trace)
    assert_equals_log(tables, run.log)
    all_reduce = row(tables["collectives"], operation="all_reduce")
    assert (all_reduce["ranks"], 2 * all_reduce["matched_calls"]) == (2, len(run.log.of("collective")))
    kernels_ns = sum(
        kernel["end_ns"] - kernel["start_ns"] for kernel in run.log.of("kernel") if "nccl" in kernel["name"]
    )
    assert 2 * all_reduce["total_ns"] == pytest.approx(kernels_ns, abs=2000)
    assert sorted(each["device"] for each in tables["stragglers"]) == [0, 1]

"""Tests the simulated device without the recorder, because the other tests rely on its log."""

import json

import pytest
from simulated.device import duration_ns, simulate
from simulated.expected import grouped
from simulated.marks import needs_nccl


def bare(folder, *program, **settings):
    return simulate(folder, *program, how="bare", **settings)


def test_a_stream_runs_in_order_and_waits_for_events(tmp_path):
    log = bare(tmp_path, "workloads", "streams").log
    by_length = grouped(log.of("kernel"), duration_ns)
    waits = log.of("call", name="cudaEventSynchronize")
    for producer, consumer, wait in zip(by_length[2000000], by_length[500000], waits, strict=True):
        assert producer["stream"] != consumer["stream"]
        assert producer["end_ns"] <= consumer["start_ns"]
        assert consumer["end_ns"] <= wait["end_ns"]


def test_a_launch_returns_before_its_kernel_ends(tmp_path):
    log = bare(tmp_path, "workloads", "serve", stdin="2 400000\n").log
    first, second = log.of("kernel")
    assert second["start_ns"] == first["end_ns"]
    assert log.of("call", name="cudaLaunchKernel")[0]["end_ns"] < second["end_ns"]


def test_the_branches_of_a_graph_run_concurrently(tmp_path):
    replay = [entry for entry in bare(tmp_path, "workloads", "graphs").log.work if entry["graph"]][:4]
    attention, memset, side, last = replay
    assert side["start_ns"] == attention["start_ns"]
    assert attention["end_ns"] == memset["start_ns"]
    assert memset["end_ns"] == last["start_ns"]


def test_sim_kernels_overrides_the_programs_own_rules(tmp_path):
    log = bare(
        tmp_path, "workloads", "unannotated", kernels="scale*2=1us:3us,fill=2us/block", registers="fill=99"
    ).log
    fill, *scales = log.of("kernel")
    assert (duration_ns(fill), fill["registers"]) == (16 * 2000, 99)
    assert [duration_ns(kernel) for kernel in scales[:4]] == [1000, 16 * 1500, 3000, 16 * 1500]


def test_noise_is_bounded_and_follows_the_seed(tmp_path):
    def times(name, seed):
        log = bare(tmp_path / name, "workloads", "unannotated", kernels="=100us", noise=0.1, seed=seed).log
        return [duration_ns(kernel) for kernel in log.of("kernel")]

    first = times("first", 5)
    assert first == times("again", 5) != times("other", 6)
    assert 90000 <= min(first) < 100000 < max(first) <= 110000


@needs_nccl
def test_a_collective_ends_on_all_ranks_after_the_last_has_arrived(tmp_path):
    log = bare(tmp_path, "collectives", "straggler", 3).log
    ranks = grouped(
        [kernel for kernel in log.of("kernel") if "nccl" in kernel["name"]], lambda entry: entry["pid"]
    )
    assert [len(kernels) for kernels in ranks.values()] == [4, 4, 4]
    for same_call in zip(*ranks.values(), strict=True):
        last_arrival_ns = max(kernel["start_ns"] for kernel in same_call)
        assert {kernel["end_ns"] for kernel in same_call} == {last_arrival_ns + 12000 + 16384 // 100}


def test_cupti_gives_a_client_the_kernels_of_its_session(tmp_path):
    seen = json.loads(bare(tmp_path, "own_cupti", "subscribes-first", quirks="unordered,large,late").stdout)
    assert (seen["kernels"], seen["kernel_ns"], seen["memsets"], seen["out_of_session"]) == (5, 1000000, 1, 0)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("no-driver", "before a driver has loaded"),
        ("misaligned-buffer", "aligned to 8"),
        ("buffer-given-twice", "while CUPTI held it"),
        ("serial-kernels", "one at a time"),
        ("late-clock", "corrupts kernel times"),
        ("call-in-callback", "cudaDeviceSynchronize inside a CUPTI callback"),
        ("flush-in-stream-destroy", "deadlocks"),
        ("flush-in-child", "forked"),
        ("flush-too-late", "exit handlers have run"),
        ("reset-unflushed", "not flushed first"),
    ],
)
def test_a_misuse_ends_the_process_with_its_cause(tmp_path, mistake, message):
    assert message in bare(tmp_path, "misuse", mistake, status=70).stderr


def test_a_query_from_another_thread_breaks_a_global_capture(tmp_path):
    assert "gave 901" in bare(tmp_path, "misuse", "query-during-capture", status=1).stderr


def test_the_same_program_with_no_mistake_passes(tmp_path):
    assert bare(tmp_path, "misuse", "none").stderr == ""

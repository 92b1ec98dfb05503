"""The findings of a serving engine, each with a like run that must not have it."""

import pytest
from harness import report, row
from serving.engine_run import EngineRun, sglang_label, vllm_label
from timeline import US

engines = pytest.mark.parametrize("label", [vllm_label, sglang_label], ids=["vllm", "sglang"])


def findings(run, folder, *flags):
    return report(run.write(folder / "trace.json"), *flags, views="findings")["findings"]


def kinds(found):
    return [finding["kind"] for finding in found]


def mean_decode_ns(run, folder):
    decode = row(report(run.write(folder / "other.json"), views="serving")["serving"], kind="decode")
    return 1e9 * decode["tokens"] / decode["tokens_per_s"] / decode["steps"]


@engines
def test_steps_of_many_kinds_and_sizes_are_no_outliers(tmp_path, label):
    run = EngineRun(label)
    for prompts in [100], [3000, 10], [20] * 32, [200], [8000], [50] * 4:
        run.serve(prompts, 20)
    assert findings(run, tmp_path) == []


def test_a_decode_that_is_slower_than_its_like_is_an_outlier(tmp_path):
    run = EngineRun().serve([3000], 20)
    run.now += 30_000
    for _ in range(20):
        run.batch(decodes=1)
    (found,) = findings(run, tmp_path)
    assert found["kind"] == "outlier_step"
    assert found["saving_ns"] == pytest.approx(30_000 * US, rel=0.01)


@pytest.mark.parametrize(
    ("label", "sizes", "words", "advice"),
    [
        (
            vllm_label,
            (1, 8),
            "have 12 requests, and the largest batch that replays one has 8",
            "capture-size",
        ),
        (sglang_label, (1, 8), "in 20 of the 40 decode steps", "--cuda-graph-max-bs"),
        (vllm_label, (), "No decode step replays a CUDA graph", "--enforce-eager"),
        (sglang_label, (), "No decode step replays a CUDA graph", "--disable-cuda-graph"),
    ],
)
def test_decodes_that_miss_the_graph_are_named_with_the_engines_own_flag(
    tmp_path, label, sizes, words, advice
):
    def served(graph_sizes):
        run = EngineRun(label, per_token=1, graph_sizes=graph_sizes, host_us=600)
        return run.serve([10] * 8, 20).serve([10] * 12, 20)

    missing, fixed = served(sizes), served((8, 12))
    found = findings(missing, tmp_path)
    assert kinds(found) == ["graph_miss"]
    assert words in found[0]["evidence"]
    assert advice in found[0]["advice"]
    saved_ns = 40 * (mean_decode_ns(missing, tmp_path) - mean_decode_ns(fixed, tmp_path))
    assert found[0]["saving_ns"] == pytest.approx(saved_ns, rel=0.15)
    assert "graph_miss" not in kinds(findings(fixed, tmp_path))


def test_slow_scheduling_gets_an_engines_advice(tmp_path):
    run = EngineRun().serve([10], 0)
    for _ in range(20):
        run.batch(decodes=1)
        run.now += 2000
    (found,) = findings(run, tmp_path)
    assert found["kind"] == "host_code"
    assert "--async-scheduling" in found["advice"]


def test_a_miss_that_does_not_idle_the_gpu_is_no_finding(tmp_path):
    assert findings(EngineRun(graph_sizes=(8,)).serve([10] * 8, 20).serve([10] * 64, 20), tmp_path) == []


@pytest.mark.parametrize(
    ("per_token", "expected"), [(40, ["graph_padding"]), (0, [])], ids=["costly", "free"]
)
def test_padding_is_a_finding_only_where_it_takes_time(tmp_path, per_token, expected):
    def served(*graph_sizes):
        run = EngineRun(per_token=per_token, graph_sizes=graph_sizes)
        return run.serve([1] * 32, 10).serve([1] * 40, 30)

    captures = EngineRun(graph_sizes=(32, 128)).capture().write(tmp_path / "captures.json")
    found = findings(served(32, 128), tmp_path, "--captures", captures)
    assert kinds(found) == expected
    for finding in found:
        assert "The graph for 128 tokens costs the most, with batches such as 40." in finding["evidence"]
        times_ns = [mean_decode_ns(served(32, size), tmp_path) for size in (128, 40)]
        assert finding["saving_ns"] == pytest.approx(40 * (times_ns[0] - times_ns[1]), rel=0.02)


@pytest.mark.parametrize(
    ("label", "decodes_with_it", "advice"),
    [(vllm_label, 7, "--max-num-batched-tokens"), (sglang_label, 0, "--chunked-prefill-size")],
)
def test_decodes_behind_a_long_prefill_are_stalled(tmp_path, label, decodes_with_it, advice):
    run = EngineRun(label).serve([10] * 7, 20)
    run.batch([8000], decodes_with_it)
    for _ in range(20):
        run.batch(decodes=8)
    (found,) = findings(run, tmp_path)
    assert found["kind"] == "prefill_stall"
    assert "At step 21, a prefill of 8,00" in found["evidence"]
    assert "holds up 7 requests in decode for 82" in found["evidence"]
    assert advice in found["advice"]


def test_the_same_prompt_in_chunks_stalls_nothing(tmp_path):
    run = EngineRun().serve([10] * 7, 20)
    for _ in range(20):
        run.batch([400], 7)
    for _ in range(20):
        run.batch(decodes=8)
    assert findings(run, tmp_path) == []


def test_a_series_of_prefills_stalls_nothing_if_it_brings_all_the_requests(tmp_path):
    run = EngineRun(sglang_label)
    for _ in range(4):
        for _ in range(4):
            run.batch([2000] * 2)
        for _ in range(30):
            run.batch(decodes=8)
    assert findings(run, tmp_path) == []


def test_a_first_mixed_step_that_waits_for_another_rank_is_a_warm_up(tmp_path):
    run = EngineRun().serve([10] * 7, 20)
    run.batch([90], 7, forward=lambda: run.kernel("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", 50_000))
    for _ in range(20):
        run.batch(decodes=8)
    assert findings(run, tmp_path) == []


def test_a_delay_between_the_chunks_of_a_prompt_is_no_wait_for_requests(tmp_path):
    run = EngineRun()
    for chunk in range(10):
        label = f"serving step: prefill_requests=1 prefill_tokens=512 new_requests={int(chunk == 0)}"
        run.label = lambda *_, label=label: label
        run.batch([512])
        run.now += 20_000
    tables = report(run.write(tmp_path / "trace.json"))
    assert not tables["run"][0]["waiting_for_requests_ns"]
    assert kinds(tables["findings"]) == ["host_code"]


@pytest.mark.parametrize("is_freed", [True, False])
def test_a_cache_that_grows_with_each_token_is_a_leak_only_if_it_stays(tmp_path, is_freed):
    run, held, total = EngineRun(), [], 0
    for _ in range(6):
        run.batch([10])
        for _ in range(15):
            total += 1024
            held.append(4096 * (run.now + 1))
            run.timeline.memory(run.now + 1, held[-1], 1024, total, 1 << 20)
            run.batch(decodes=1)
        while is_freed and held:
            total -= 1024
            run.timeline.memory(run.now + 1, held.pop(), -1024, total, 1 << 20)
    assert ("memory_growth" in kinds(findings(run, tmp_path))) == (not is_freed)

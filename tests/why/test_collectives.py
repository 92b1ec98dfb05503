"""Communication is recognized, described and matched from whatever a trace says about it."""

import pytest
from harness import kernspan, report, row, rows
from timeline import US, Timeline
from why.job import ALL_REDUCE

SEND_RECV = "ncclDevKernel_SendRecv(Args)"
COMMUNICATING = {
    "void vllm::cross_device_reduce_2stage<__nv_bfloat16, 8>(vllm::RankData*)": "all_reduce",
    "void sglang::cross_device_reduce_1stage<__half, 2>(sglang::RankData*)": "all_reduce",
    "void tensorrt_llm::kernels::oneShotAllReduceKernel<__half, 4>(AllReduceParams)": "all_reduce",
    "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>(P)": "all_reduce",
    "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)": "all_to_all",
    "void (anonymous namespace)::multimem_all_gather_kernel<16>(char*, char*)": "all_gather",
    "void <unnamed>::two_shot_all_reduce_kernel<c10::BFloat16, (int)16>(T1 **)": "all_reduce",
    "c10d::symmetric_memory::barrier_kernel(unsigned int**, int, int, int, unsigned long)": "barrier",
    "void deep_ep::internode::dispatch<false, 4, 7>(int4*, float*)": "all_to_all",
    "void deep_ep::intranode::combine<__nv_bfloat16, 8, 768>(int4*)": "all_to_all",
    "void deep_ep::internode_ll::combine<3, 10, 7168>(void*)": "all_to_all",
    "void deep_ep::intranode::cached_notify_combine<8>(void**)": "barrier",
    "void mscclpp::allgather6<true>(void*)": "all_gather",
}
COMPUTING = [
    "void deep_ep::internode::get_dispatch_layout<256, 32, 8>(long const*)",
    "void deep_ep::internode_ll::clean_low_latency_buffer<256>(int*)",
    "void deep_gemm::fp8_gemm_kernel<4096u, 7168u>(AllGatherParams)",
    "triton_poi_fused_add_all_reduce_3",
    "void at::native::reduce_kernel<512, 1>(ReduceOp)",
    "void at::native::_scatter_gather_elementwise_kernel<128, 8>(int)",
    "void small_reduce_kernel<64>(float*)",
    "void ops::SmallGatherKernel<float>(float*)",
    "void block_all_reduce_sum_f32_kernel<256>(float*)",
    "void softmax<BlockAllReduce<float> >(float*)",
    "void flash::flash_fwd_splitkv_combine_kernel<4>(Params)",
]


def tables_of(tmp_path, *traces, views="notes,findings,communication,collectives,stragglers"):
    return report(*(trace.write(tmp_path / f"{i}.json") for i, trace in enumerate(traces)), views=views)


def all_reduce_facts(group="0", size=2, **more):
    facts = {"Collective name": "allreduce", "In msg nelems": 1000, "dtype": "Float"}
    return facts | {"Process Group Name": group, "Group size": size} | more


@pytest.mark.parametrize("name", [*COMMUNICATING, *COMPUTING])
def test_a_kernel_communicates_by_its_name(tmp_path, name):
    trace = Timeline()
    trace.kernel(name, 0, 10, 110)
    tables = tables_of(tmp_path, trace)
    assert row(tables["communication"])["device_ns"] == 100 * US * (name in COMMUNICATING)
    assert [each["operation"] for each in tables["collectives"]] == [COMMUNICATING.get(name)] * (
        name in COMMUNICATING
    )


def test_an_engines_operator_gives_the_size_and_the_group_and_its_arithmetic_computes(tmp_path):
    trace = Timeline()
    inputs = {"Input Dims": [[], [32, 4096], [32, 4096], []], "Concrete Inputs": ["7", "", "", "tp:0"]}
    types = {"Input type": ["Scalar", "c10::BFloat16", "c10::BFloat16", ""]}
    trace.operator("_C_custom_ar::all_reduce", 0, 9, **inputs, **types)
    trace.kernel("void at::native::vectorized_elementwise_kernel<4>(int)", 1, 10, 20)
    trace.kernel("c10d::symmetric_memory::barrier_kernel(int)", 3, 20, 25)
    trace.kernel("void vllm::cross_device_reduce_1stage<__nv_bfloat16, 2>(RankData*)", 5, 25, 125)
    trace.kernel("sm90_xmma_gemm_bf16", 7, 125, 325)
    tables = tables_of(tmp_path, trace)
    assert (row(tables["communication"])["device_ns"], row(tables["communication"])["computation_ns"]) == (
        105 * US,
        210 * US,
    )
    collective = row(tables["collectives"], operation="all_reduce")
    assert (collective["communicator"], collective["calls"], collective["bytes"]) == (
        "tp:0",
        1,
        32 * 4096 * 2,
    )


def test_collectives_under_a_range_that_closed_late_are_their_own(tmp_path):
    trace = Timeline()
    trace.range("nccl:coalesced", 0, 1000)
    trace.kernel(SEND_RECV, 1, 10, 20)
    trace.range("nccl:all_reduce", 100, 110)
    trace.kernel(ALL_REDUCE, 101, 120, 150)
    trace.kernel("triton_", 200, 210, 300)
    tables = tables_of(tmp_path, trace)
    assert {each["operation"]: each["total_ns"] for each in tables["collectives"]} == {
        "send_recv": 10 * US,
        "all_reduce": 30 * US,
    }
    assert row(tables["communication"])["computation_ns"] == 90 * US


def test_sequence_numbers_match_ranks_whose_traces_begin_at_different_collectives(tmp_path):
    traces = [Timeline(0), Timeline(1)]
    for rank, trace in enumerate(traces):
        for number in range(2 * rank, 5):
            at = 1000 * number + 77_000 * rank
            trace.kernel(ALL_REDUCE, at, at + 10 + 40 * rank, at + 100, **all_reduce_facts(Seq=number))
    tables = tables_of(tmp_path, *traces)
    assert (row(tables["collectives"])["calls"], row(tables["collectives"])["matched_calls"]) == (5, 3)
    late = row(tables["stragglers"], rank=1)
    assert (late["caused_wait_ns"], late["clock_offset_ns"]) == (120 * US, 77_000 * US)


def test_a_ranges_name_gives_the_ends_of_a_send(tmp_path):
    traces = [Timeline(rank) for rank in range(3)]
    for rank, name, start in [
        (0, "send 0->1", 300),
        (1, "recv 1<-0", 100),
        (1, "send 1->2", 700),
        (2, "recv 2<-1", 100),
    ]:
        traces[rank].range(f"nccl:{name}", start - 10, start - 5)
        traces[rank].kernel(SEND_RECV, start - 9, start, 400 if "0" in name else 800)
    collectives = tables_of(tmp_path, *traces)["collectives"]
    assert {each["communicator"]: each["wait_ns"] for each in collectives} == {
        "0>1": 100 * US,
        "1>2": 300 * US,
    }


def test_calls_of_one_position_that_ran_at_different_times_are_not_matched(tmp_path):
    """Rank 1 has lost the second all-reduce of step 1, so its third has that position."""
    traces = [Timeline(0), Timeline(1)]
    for rank, trace in enumerate(traces):
        for step in range(3):
            trace.step(step, 100_000 * step, 100_000 * step + 99_000)
            for at in [100_000 * step + 20_000 * i for i in range(3) if (rank, step, i) != (1, 1, 1)]:
                trace.kernel(ALL_REDUCE, at + 1, at + 10, at + 110, **all_reduce_facts())
    tables = tables_of(tmp_path, *traces)
    assert row(tables["collectives"])["matched_calls"] == 7
    assert "did not run at the same time" in row(tables["collectives"])["unmatched_because"]
    assert "3 of the 17 calls" in row(tables["notes"])["note"]


def test_waiting_that_computation_hides_makes_no_straggler(tmp_path):
    traces = [Timeline(0), Timeline(1)]
    for rank, trace in enumerate(traces):
        for step in range(4):
            at = 1000 * step
            trace.step(step, at, at + 999)
            trace.kernel("gemm", at + 1, at + 10, at + 990)
            trace.kernel(ALL_REDUCE, at + 3, at + 10 + 500 * rank, at + 600, stream=20, **all_reduce_facts())
    tables = tables_of(tmp_path, *traces)
    assert row(tables["stragglers"], rank=1)["caused_wait_ns"] == 4 * 500 * US
    assert rows(tables["findings"], kind="straggler") == []


@pytest.mark.parametrize(("slow_steps", "is_straggler"), [({3}, False), ({0, 3}, False), ({3, 7}, True)])
def test_one_stall_is_no_straggler_but_one_that_recurs_is(tmp_path, slow_steps, is_straggler):
    traces = [Timeline(0), Timeline(1), Timeline(2)]
    for rank, trace in enumerate(traces):
        at = 0
        for step in range(9):
            stall = 5000 * (step in slow_steps)
            own_end = at + 900 + stall * (rank == 1)
            trace.kernel("gemm", at + 1, at + 10, own_end)
            trace.kernel(ALL_REDUCE, at + 3, own_end, at + 950 + stall, **all_reduce_facts(size=3))
            trace.call("cudaDeviceSynchronize", at + 5, at + 960 + stall)
            trace.step(step, at, at := at + 1000 + stall)
    found = rows(tables_of(tmp_path, *traces)["findings"], kind="straggler")
    assert [each["rank"] for each in found] == [1] * is_straggler


@pytest.mark.parametrize("marked", [True, False])
def test_a_hang_quotes_the_thread_that_trains(tmp_path, marked):
    traces = [Timeline(0), Timeline(1)]
    for trace in traces:
        if marked:
            trace.step(0, 0, 5000)
        trace.range("nccl:all_reduce", 10, 20)
        trace.kernel(ALL_REDUCE, 11, 30, 100, **all_reduce_facts())
        for at in range(1000, 4000, 1000):
            trace.call("cudaEventQuery", at, at + 2, thread=2)
        trace.events.append(
            {"ph": "B", "cat": "cuda_runtime", "name": "cudaEventQuery", "pid": 100, "tid": 2, "ts": 4500}
        )
    traces[0].operator("record_param_comms", 199, 211, **all_reduce_facts())
    traces[0].range("nccl:all_reduce", 200, 210)
    traces[1].call("cudaMalloc", 200, 210)
    hang = row(tables_of(tmp_path, *traces)["findings"], kind="hang")
    assert hang["evidence"].endswith("which rank 1 never entered. Rank 1 was last seen after cudaMalloc.")


def test_the_gpus_of_one_process_survive_a_summary(tmp_path):
    trace = Timeline()
    for step in range(3):
        at = 1000 * step
        trace.step(step, at, at + 999)
        for device in range(4):
            trace.kernel("gemm", at + 4 * device, at + 20, at + 400 + 300 * (device == 2), device=device)
            trace.kernel(
                ALL_REDUCE, at + 4 * device + 2, at + 400 + 300 * (device == 2), at + 800, device=device
            )
    tables = tables_of(tmp_path, trace)
    assert row(tables["findings"], kind="straggler")["evidence"].startswith("GPU 2 of rank 0 is the last")
    assert row(tables["stragglers"], device=2)["caused_wait_ns"] == 3 * 3 * 300 * US
    kernspan("summarize", tmp_path / "0.json", "-o", tmp_path / "summary")
    assert report(tmp_path / "summary", views=",".join(tables)) == tables


@pytest.mark.parametrize("has_kernels", [True, False])
def test_communication_is_not_called_exposed_beside_graphs_whose_kernels_are_missing(tmp_path, has_kernels):
    trace = Timeline()
    for step in range(3):
        at = 10_000 * step
        trace.step(step, at, at + 9999)
        trace.kernel(ALL_REDUCE, at + 1, at + 10, at + 2000, stream=20)
        trace.call("cudaGraphLaunch", at + 5, at + 9)
        if has_kernels:
            trace.device("kernel", "gemm", at + 2000, at + 9900)
        trace.kernel("relu", at + 10, at + 9900, at + 9950)
        trace.call("cudaDeviceSynchronize", at + 20, at + 9960)
    kinds = [finding["kind"] for finding in tables_of(tmp_path, trace)["findings"]]
    assert kinds == ["exposed_communication" if has_kernels else "unseen_work"]


def overlapping_job(speeds, loading=0):
    """Each step has two kernels of 4 ms, and an all-reduce runs beside the second.
    Rank 1 first loads data."""
    traces = [Timeline(rank) for rank in range(len(speeds))]
    begins = [10 + loading * (trace.rank == 1) for trace in traces]
    halves = [begin + 4000 * speed for begin, speed in zip(begins, speeds, strict=True)]
    met, length = max(halves) + 2000, max(halves) + 4000 * max(speeds) + 20
    for trace, begin, half in zip(traces, begins, halves, strict=True):
        for step in range(5):
            at = step * length
            trace.step(step, at, at + length - 1)
            trace.range("enumerate(DataLoader)#next", at + 1, at + begin - 8)
            trace.kernel("gemm", at + begin - 7, at + begin, at + half)
            trace.kernel(
                ALL_REDUCE,
                at + begin - 5,
                at + half,
                at + met,
                stream=20,
                **all_reduce_facts(size=len(speeds)),
            )
            trace.kernel("gemm", at + begin - 3, at + half, at + 2 * half - begin)
            trace.call("cudaDeviceSynchronize", at + begin, at + max(met, 2 * half - begin) + 2)
    return traces


def test_transfer_that_is_exposed_only_by_waiting_is_no_finding_and_equal_kernels_are_no_cause(tmp_path):
    tables = tables_of(tmp_path, *overlapping_job([1, 1, 1], loading=5000))
    assert rows(tables["findings"], kind="exposed_communication") == []
    assert "gemm" not in row(tables["findings"], kind="straggler", rank=1)["evidence"]
    assert row(tables["stragglers"], rank=1)["doing"] == "data loading"


def test_the_slowest_of_ranks_that_all_differ_is_named(tmp_path):
    findings = tables_of(tmp_path, *overlapping_job([1, 1.2, 3]))["findings"]
    assert row(findings, kind="straggler")["rank"] == 2

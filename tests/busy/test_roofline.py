"""FLOPs, bytes, floors, MFU and occupancy, against values that are worked out here."""

import json
import os

import pytest
from busy.gpu_run import BF16, FP32, GEMM, H100_BYTES, H100_FLOPS, SGEMM, GpuRun, eager, steps_of
from harness import kernspan, report, row

UNKNOWN_GPU = {"name": "NVIDIA Z9000", "computeMajor": 9, "computeMinor": 0, "numSms": 100}
PRODUCT_FLOPS = 2 * 4096**3


def only_row(tmp_path, body, *options, **how):
    return row(
        report(steps_of(tmp_path / "trace.json", body, 1, **how), *options, views="roofline")["roofline"]
    )


def large_product(run):
    run.product(4096, 4096, 4096, 200)


def test_a_large_product_is_bound_by_compute(tmp_path):
    found = only_row(tmp_path, large_product)
    assert (found["name"], found["dtype"], found["bound"]) == ("aten::mm", "bf16", "compute")
    assert (found["flops"], found["bytes"]) == (PRODUCT_FLOPS, 3 * 4096**2 * 2)
    assert found["floor_ns"] == round(PRODUCT_FLOPS / H100_FLOPS * 1e9)
    assert found["efficiency"] == pytest.approx(found["floor_ns"] / 200_000)


@pytest.mark.parametrize(
    ("kernel", "peak"), [(SGEMM, 67e12), ("cutlass_80_tensorop_s1688gemm_align4", 494.7e12)]
)
def test_the_kernel_tells_whether_fp32_ran_as_tf32(tmp_path, kernel, peak):
    found = only_row(tmp_path, lambda run: run.product(4096, 4096, 4096, 3000, kernel, dtype=FP32))
    assert found["floor_ns"] == pytest.approx(PRODUCT_FLOPS / peak * 1e9, rel=0.002)


def test_a_broadcast_input_counts_at_its_stored_size(tmp_path):
    def body(run):
        run.run("aten::add", [[4096, 8192]] * 2, eager("add"), 100, strides=[[8192, 1], [0, 1]])

    found = only_row(tmp_path, body)
    assert (found["bytes"], found["bound"]) == ((2 * 4096 + 1) * 8192 * 2, "memory")
    assert found["floor_ns"] == round(found["bytes"] / H100_BYTES * 1e9)


def test_the_largest_gap_comes_first(tmp_path):
    def body(run):
        run.product(8192, 8192, 8192, 1200)
        run.run("aten::gelu", [[1024, 1024]], eager("gelu"), 300)
        run.run("my::operator", [[1024, 1024]], "mine", 5000)

    found = report(steps_of(tmp_path / "trace.json", body), views="roofline")["roofline"]
    assert [each["name"] for each in found] == ["aten::gelu", "aten::mm", "my::operator"]
    assert [found[2][column] for column in ("flops", "bytes", "floor_ns", "efficiency", "bound")] == [
        None
    ] * 5


HEADS, PACKED = [2, 4096, 16, 128], [8192, 16, 128]
ATTENTION_FLOPS = 2 * 2 * 16 * 4096 * 4096 * 256
TENSOR_BYTES = 8192 * 16 * 128 * 2
FP8 = "c10::Float8_e4m3fn"

# The operator, its shapes, other inputs, and its FLOPs and bytes.
FORMULAS = {
    "flash": ("flash_attn::_flash_attn_forward", [HEADS] * 3, {}, ATTENTION_FLOPS, 4 * TENSOR_BYTES),
    "flash backward": (
        "flash_attn::_flash_attn_backward",
        [HEADS] * 5,
        {},
        2 * ATTENTION_FLOPS,
        8 * TENSOR_BYTES,
    ),
    "packed": (
        "flash_attn::_flash_attn_varlen_forward",
        [PACKED] * 3 + [[3], [3]],
        {},
        ATTENTION_FLOPS,
        4 * TENSOR_BYTES,
    ),
    "experts": (
        "aten::_grouped_mm",
        [[512, 64], [8, 64, 32], [8]],
        {},
        2 * 512 * 64 * 32,
        2 * (512 * 64 + 8 * 64 * 32 + 512 * 32),
    ),
    "experts' gradients": (
        "aten::_grouped_mm",
        [[64, 512], [512, 32], [8]],
        {},
        2 * 512 * 64 * 32,
        2 * (512 * 64 + 512 * 32 + 8 * 64 * 32),
    ),
    "stacks": (
        "aten::_grouped_mm",
        [[8, 16, 64], [8, 64, 32]],
        {},
        2 * 8 * 16 * 64 * 32,
        2 * 8 * (16 * 64 + 64 * 32 + 16 * 32),
    ),
    "scaled": (
        "aten::_scaled_mm",
        [[64, 128], [128, 32]],
        {"dtype": FP8},
        2 * 64 * 128 * 32,
        64 * 128 + 128 * 32 + 2 * 64 * 32,
    ),
    "pointwise": (
        "triton_poi_fused_add_0",
        [[64, 32], [32], [64, 32], []],
        {"values": {3: 2048}},
        2048,
        2 * (2 * 2048 + 32),
    ),
    "tiled": (
        "triton_poi_fused_clone_1",
        [[64, 32], [32, 64], [], []],
        {"values": {2: 64, 3: 32}},
        2048,
        2 * 2 * 2048,
    ),
    "lookup": (
        "triton_poi_fused_embedding_2",
        [[50000, 32], [64, 32], []],
        {"values": {2: 2048}},
        2048,
        2 * 2 * 2048,
    ),
    "reduction": (
        "triton_red_fused_sum_3",
        [[64, 32], [64], [], []],
        {"values": {2: 64, 3: 32}},
        2048,
        2 * (2048 + 64),
    ),
}


@pytest.mark.parametrize("case", FORMULAS)
def test_each_formula_counts_flops_and_bytes(tmp_path, case):
    name, shapes, inputs, flops, size = FORMULAS[case]
    trace = steps_of(tmp_path / "trace.json", lambda run: run.run(name, shapes, "kernel", 9000, **inputs), 1)
    tables = report(trace, views="roofline,flops")
    assert (row(tables["roofline"])["flops"], row(tables["roofline"])["bytes"]) == (flops, size)
    assert row(tables["flops"])["flops"] == flops


def test_a_causal_mask_halves_the_floor_but_not_the_flops(tmp_path):
    def body(run):
        run.run("aten::_flash_attention_forward", [HEADS] * 3 + [[]] * 6, "flash_fwd", 200, values={8: True})

    found = only_row(tmp_path, body)
    assert found["flops"] == ATTENTION_FLOPS
    assert found["floor_ns"] == round(ATTENTION_FLOPS / 2 / H100_FLOPS * 1e9)


def test_paged_attention_takes_its_size_from_each_steps_label(tmp_path):
    run = GpuRun()
    for keys in 5000, 7000:
        label = (
            f"execute_104_context_1(sq100sk300sqsq10000sqsk30000)_generation_4(sq4sk{keys}sqsq4sqsk{keys})"
        )
        with run.range(label):
            run.run(
                "vllm::unified_attention_with_output",
                [[104, 32, 64], [104, 8, 64], [104, 8, 64]],
                "attn_fwd",
                50,
            )
    found = row(report(run.write(tmp_path / "trace.json"), views="roofline")["roofline"])
    assert found["flops"] == 2 * 32 * 128 * (2 * (30000 - 10000 // 2) + 5000 + 7000)
    assert found["bytes"] == 2 * (2 * 2 * 104 * 32 * 64 + (600 + 12000) * 8 * 128)


@pytest.mark.parametrize(("rows", "reason"), [(1024, "cache"), (1024 * 1024, "wrong peaks")])
def test_an_efficiency_above_one_has_a_reason(tmp_path, rows, reason):
    found = only_row(tmp_path, lambda run: run.run("aten::gelu", [[rows, 4096]], eager("gelu"), 2))
    assert found["efficiency"] > 1
    assert reason in found["note"]


def test_an_unknown_gpu_has_no_peaks_until_the_flags_give_them(tmp_path):
    trace = steps_of(tmp_path / "trace.json", large_product, device=UNKNOWN_GPU)
    tables = report(trace)
    assert [row(tables["devices"])[column] for column in ("peak_flops_per_s", "peak_bytes_per_s")] == [
        None
    ] * 2
    assert (row(tables["roofline"])["flops"], row(tables["roofline"])["floor_ns"]) == (
        3 * PRODUCT_FLOPS,
        None,
    )
    assert {step["mfu"] for step in tables["steps"]} == {None}
    assert "pass --peak-flops" in kernspan("report", trace).stdout

    tables = report(trace, "--peak-flops", "1e15", "--peak-bandwidth", "2TB/s")
    assert (row(tables["devices"])["peak_flops_per_s"], row(tables["devices"])["peak_bytes_per_s"]) == (
        1e15,
        2e12,
    )
    assert row(tables["roofline"])["floor_ns"] == round(3 * PRODUCT_FLOPS / 1e6)


@pytest.mark.parametrize("value", ["989e12", "989T", "989 TFLOP/s", "989tflops", "0.989P", "989000000000000"])
def test_a_peak_can_be_spelled_in_several_ways(tmp_path, value):
    trace = steps_of(tmp_path / "trace.json", large_product)
    assert row(report(trace, "--peak-flops", value, views="devices")["devices"])["peak_flops_per_s"] == 989e12


@pytest.mark.parametrize("value", ["989", "fast", "-1e12", "989GB/s", "1e30", "", "0"])
def test_a_wrong_peak_is_refused_with_an_example(tmp_path, value):
    trace = steps_of(tmp_path / "trace.json", large_product)
    assert "such as 989e12" in kernspan("report", trace, "--peak-flops", value, status=2).stderr


def test_a_summary_has_the_same_tables_and_keeps_the_peaks_that_it_was_made_with(tmp_path):
    trace, summary = steps_of(tmp_path / "trace.json", large_product), tmp_path / "run.summary"
    kernspan("summarize", trace, "--peak-flops", "500T", "-o", summary)
    views = "mfu,steps,devices,categories,roofline,occupancy"
    assert report(summary, views=views) == report(trace, "--peak-flops", "500T", views=views)
    assert "--peak-flops 600" in kernspan("report", summary, "--peak-flops", "600T", status=2).stderr
    kernspan("gate", "--baseline", summary, "--candidate", trace)


def test_an_export_keeps_the_types_and_strides(tmp_path):
    def body(run):
        run.run("aten::add", [[64, 128]] * 2, eager("add"), 9, dtype=[BF16, FP32], strides=[[128, 1], [0, 1]])

    trace = steps_of(tmp_path / "trace.json", body)
    kernspan("export", trace, "--to", "chrome", "-o", tmp_path / "again.json")
    assert row(report(tmp_path / "again.json")["roofline"])["bytes"] == 3 * (64 * 128 * 6 + 128 * 4)


def test_mfu_is_in_the_first_lines_with_the_time_that_has_no_formula(tmp_path):
    def body(run):
        run.product(4096, 4096, 4096, 300)
        run.run("my::operator", [[64]], "mine", 100)

    trace = steps_of(tmp_path / "trace.json", body)
    for step in report(trace, views="steps")["steps"]:
        assert step["mfu"] == pytest.approx(PRODUCT_FLOPS / H100_FLOPS / (step["wall_ns"] / 1e9))
        assert step["kernel_time_with_no_formula"] == 0.25
    opening, tables = kernspan("report", trace, env={**os.environ, "COLUMNS": "100"}).stdout.split("\n\n", 1)
    assert "The MFU is 34.2%, but 25.0% of the kernel time has no formula" in opening.replace("\n", " ")
    line = tables.split("Model FLOPs utilization\n")[1].splitlines()[0]
    assert line.split("    ") == [
        "  mfu: 34.2%",
        "rate: 339 TFLOP/s",
        "peak rate: 989 TFLOP/s",
        "kernel time with no formula: 25.0%",
    ]


def test_a_host_that_runs_ahead_does_not_raise_the_mfu(tmp_path):
    run = GpuRun()
    for _ in range(5):
        with run.step(waits=False):
            large_product(run)
    steps = report(run.write(tmp_path / "trace.json"), views="steps")["steps"]
    assert [step["mfu"] for step in steps[1:]] == pytest.approx([PRODUCT_FLOPS / H100_FLOPS / 200e-6] * 4)


def test_a_product_on_the_cpu_is_no_work_of_the_gpu(tmp_path):
    def body(run):
        large_product(run)
        with run.operator("aten::mm", [[4096, 4096]] * 2):
            pass

    assert {step["flops"] for step in report(steps_of(tmp_path / "trace.json", body))["steps"]} == {
        PRODUCT_FLOPS
    }


def test_there_is_no_mfu_if_nearly_all_products_lack_a_formula(tmp_path):
    def body(run):
        run.product(64, 64, 64, 5)
        run.kernel(GEMM, 1000)

    summed = row(report(steps_of(tmp_path / "trace.json", body), views="mfu")["mfu"])
    assert (summed["mfu"], summed["kernel_time_with_no_formula"]) == (None, pytest.approx(1000 / 1005))


def test_occupancy_names_its_limit(tmp_path):
    """64 K registers hold two blocks of 256 threads with 128 each, which are 16 of 64 warps."""
    trace = steps_of(
        tmp_path / "trace.json", lambda run: run.kernel("k", 50, 396, **{"registers per thread": 128})
    )
    tables = report(trace, views="kernels,occupancy")
    found, kernel = row(tables["occupancy"]), row(tables["kernels"])
    assert (found["occupancy"], found["limit"], found["waves"]) == (0.25, "registers", 1.5)
    assert (kernel["occupancy"], kernel["occupancy_limit"], kernel["waves"]) == (0.25, "registers", 1.5)


def test_repeated_layers_are_summed_and_the_modules_keep_their_rows(tmp_path):
    def body(run):
        with run.module("Model_0"):
            for layer in range(7):
                with run.module(f"Layer_{layer}"):
                    for name, length in ("Norm", 100), ("Attention", 300), ("MLP", 200):
                        with run.module(f"{name}_{layer}"):
                            run.kernel("kernel", length)

    tables = report(steps_of(tmp_path / "trace.json", body, 1), views="layers,modules")
    assert [
        (each["name"], each["depth"], each["modules"], each["device_ns"] // 1000) for each in tables["layers"]
    ] == [
        ("Model", 0, 1, 4200),
        ("Layer", 1, 7, 4200),
        ("Layer.Attention", 2, 7, 2100),
        ("Layer.MLP", 2, 7, 1400),
        ("Layer.Norm", 2, 7, 700),
    ]
    assert len(tables["modules"]) == 1 + 7 * 4


def changes(*arguments, status=0):
    return json.loads(kernspan(*arguments, "--format", "json", status=status).stdout)["tables"]["changes"]


def test_diff_and_gate_compare_categories_and_mfu(tmp_path):
    before = steps_of(tmp_path / "a.json", large_product)
    after = steps_of(tmp_path / "b.json", lambda run: (large_product(run), run.kernel(eager("add"), 200)))
    for found in (
        changes("diff", before, after),
        changes("gate", "--baseline", before, "--candidate", after, status=1),
    ):
        assert row(found, table="categories", name="gemm")["verdict"] == "same"
        assert row(found, table="categories", name="elementwise")["candidate"] == 200_000
        mfu = row(found, metric="mfu")
        assert (mfu["verdict"], mfu["fails"]) == ("slower", False)
        assert mfu["candidate"] == pytest.approx(report(after, views="steps")["steps"][1]["mfu"], rel=0.01)
    assert row(changes("diff", after, before), metric="mfu")["verdict"] == "faster"


@pytest.mark.parametrize(("least", "status"), [("30%", 0), ("40%", 1)])
def test_a_budget_for_mfu_is_a_minimum_for_the_worst_rank(tmp_path, least, status):
    """Rank 0 reaches 67%, and rank 1 34%."""
    (tmp_path / "job").mkdir()
    for rank, length in enumerate([200, 400]):
        steps_of(
            tmp_path / f"job/{rank}.json",
            lambda run, length=length: run.product(4096, 4096, 4096, length),
            rank=rank,
        )
    (tmp_path / "rules.ini").write_text(f"[budgets]\nmfu = {least}\n")
    found = changes("gate", "--candidate", tmp_path / "job", "--rules", tmp_path / "rules.ini", status=status)
    assert row(found, table="budgets")["candidate"] == pytest.approx(0.34, abs=0.01)


def test_bits_per_second_are_refused(tmp_path):
    trace = steps_of(tmp_path / "trace.json", large_product)
    assert (
        "takes bytes per second" in kernspan("report", trace, "--peak-bandwidth", "80Gb/s", status=2).stderr
    )


def test_a_diff_says_when_only_one_run_was_given_a_peak(tmp_path):
    trace = steps_of(tmp_path / "trace.json", large_product)
    kernspan("summarize", trace, "--peak-flops", "500T", "-o", tmp_path / "run.summary")
    assert "different --peak-flops" in kernspan("diff", tmp_path / "run.summary", trace).stdout
    assert "different" not in kernspan("diff", tmp_path / "run.summary", trace, "--peak-flops", "500T").stdout


def test_rates_stay_right_when_the_flops_exceed_64_bits(tmp_path):
    trace = steps_of(tmp_path / "trace.json", lambda run: run.product(*[2**19] * 3, 400 * 10**6), count=40)
    tables = report(trace, views="roofline,mfu")
    for each in row(tables["roofline"]), row(tables["mfu"]):
        assert (each["flops"], each["flops_per_s"]) == (None, pytest.approx(2**58 / 400))


def graph_replay(run):
    run.run("aten::relu", [[64]], eager("relu"), 10)
    run.kernel(GEMM, 300)
    launch = [event for event in run.timeline.events if event["name"] == "cudaLaunchKernel"][-1]
    launch["name"] = "cudaGraphLaunch"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (graph_replay, "the products run in graphs"),
        (lambda run: run.run("aten::relu", [[64]], eager("relu"), 10), "no product"),
    ],
)
def test_the_note_says_why_there_is_no_mfu(tmp_path, body, words):
    mfu = row(report(steps_of(tmp_path / "trace.json", body), views="mfu")["mfu"])
    assert (mfu["mfu"], mfu["note"][: len(words)]) == (None, words)


@pytest.mark.parametrize(("steps", "is_noted"), [(1, True), (3, False)])
def test_work_from_before_the_first_step_is_noted_if_it_lowers_the_median(tmp_path, steps, is_noted):
    run = GpuRun()
    run.kernel(GEMM, 200)
    for _ in range(steps):
        with run.step():
            large_product(run)
    note = row(report(run.write(tmp_path / "trace.json"), views="mfu")["mfu"])["note"]
    assert ("earlier work" in (note or "")) == is_noted


def test_the_default_report_counts_the_rows_that_it_leaves_out_and_keeps_the_layers_names(tmp_path):
    def body(run):
        with run.module("Classifier_0"), run.module("Wrapper_0"), run.module("SelfAttentionWithBias_0"):
            run.product(4096, 4096, 4096, 900)
            run.run("aten::relu", [[64]], eager("relu"), 2)

    text = kernspan(
        "report", steps_of(tmp_path / "trace.json", body), env={**os.environ, "COLUMNS": "80"}
    ).stdout
    assert "(1 of 2; all with --view roofline)" in text
    assert "(2 of 3; all with --view layers)" in text
    assert "\n    SelfAttentionWithBias " in text


def test_the_text_shows_the_gap_and_says_where_the_peaks_are_from(tmp_path):
    trace = steps_of(tmp_path / "trace.json", large_product, 1)
    text = kernspan("report", trace, "--view", "roofline,devices").stdout
    assert "  61.1 us  " in text  # 200 us, less a floor of 138.9
    assert "the table's source: NVIDIA H100 data sheet" in text

"""A replayed kernel has what it was captured under. This records on the simulated device."""

from pathlib import Path

from harness import report, row, rows
from pytorch.running import run_python
from simulated.device import SIMULATE

PROGRAM = Path(__file__).with_name("programs") / "graph_engine.py"
PRODUCT_NS = 100_000


def test_whole_and_piecewise_graphs_have_operators_modules_and_shapes_for_each_size(tmp_path):
    trace = run_python(tmp_path, PROGRAM, before=[SIMULATE, f"SIM_KERNELS=gemm={PRODUCT_NS}ns"]).trace
    assert [step["kind"] for step in report(trace, views="steps")["steps"]] == ["prefill"] * 2 + [
        "decode"
    ] * 8
    for steps, replays in ("0:0", {16: 1}), ("1:1", {4: 1}), ("2:", {4: 5, 16: 3}):
        tables = report(trace, "--steps", steps)
        products = {each["sizes"]: each["device_ns"] for each in rows(tables["roofline"], category="gemm")}
        assert products == {
            f"{size}x{inner} {inner}x{outer}": 2 * count * PRODUCT_NS
            for size, count in replays.items()
            for inner, outer in [(256, 512), (512, 256)]
        }
        for name in "0.up", "0.down", "1.up", "1.down":
            assert row(tables["modules"], name=name)["device_ns"] == sum(replays.values()) * PRODUCT_NS
        assert tables["serving"][0]["peak"] == ("bandwidth" if steps == "2:" else "flops")

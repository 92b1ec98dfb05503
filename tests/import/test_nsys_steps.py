"""Steps in an Nsight Systems export of a program that runs under emit_nvtx()."""

from importlib import import_module

from harness import report, row

nsys = import_module("import.test_nsys")  # The folder's name is a keyword.


def test_the_optimizer_gives_steps(tmp_path):
    ranges, launches, kernels = [], [], []
    for step, start in enumerate((1000, 2000, 3000)):
        for offset, name in [
            (0, "aten::linear, seq = 4"),
            (200, "autograd::engine::evaluate_function: AddmmBackward0"),
            (400, "Optimizer.step#SGD.step"),
            (600, "aten::item"),
        ]:
            ranges.append(
                nsys.nvtx(20, start + offset, start + offset + 100, f"{name}, op_id = {len(ranges)}")
            )
        launches.append(nsys.call(20, start + 10, step + 1))
        kernels.append(nsys.work(20, start + 20, start + 50, step + 1, demangledName=2))
    tables = report(
        nsys.export(tmp_path / "run.sqlite", RUNTIME=launches, KERNEL=kernels, NVTX_EVENTS=ranges)
    )
    assert [each["wall_ns"] for each in tables["steps"]] == [1000, 1000, 700]
    assert row(tables["model"], phase="forward")["device_ns"] == 90

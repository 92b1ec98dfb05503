"""Tests the modules, operation counts and autograd graphs that `record` finds."""

import subprocess

from harness import BUILD, kernspan, report, row, rows
from pytorch.running import run_python
from simulated.device import SIMULATE

MS = 1_000_000


def test_recorded_counts_are_the_published_ones(tmp_path):
    tables = report(run_python(tmp_path, "inference.py", "known").trace)
    modules = tables["modules"]
    resnet = row(modules, name="ResNet")
    assert (resnet["parameters"], resnet["macs"]) == (11_689_512, 1_814_073_344)
    assert row(modules, name="ConvTranspose2d")["macs"] == 288
    assert row(tables["flops"], name="aten::scaled_dot_product_attention")["flops"] == 12_582_912
    assert row(modules, name="Unknown")["flops"] is None
    assert row(tables["uncounted"], name="aten::sort")["calls"] == 1
    assert row(modules, name="Stated")["macs"] == 7 * 5
    assert row(modules, name="Tied", parameters=25)["macs"] == 50


def test_each_call_of_a_module_is_kept_and_each_pass_of_inference_is_a_step(tmp_path):
    tables = report(run_python(tmp_path, "inference.py", "resnet50").trace)
    assert [step["step"] for step in tables["steps"]] == [0, 1]
    assert [module["calls"] for module in tables["modules"] if module["name"].endswith(".relu")] == [6] * 16
    calls = rows(tables["module_calls"], name="layer3.4.relu")
    assert [(call["step"], call["call"]) for call in calls] == [(s, c) for s in (0, 1) for c in (0, 1, 2)]


def test_a_model_is_scanned_again_only_when_it_has_grown(tmp_path):
    run = run_python(tmp_path, "changing_model.py")
    assert run.stdout == "0\n"
    calls = {module["name"]: module["calls"] for module in report(run.trace)["modules"] if module["calls"]}
    assert calls == {"Model": 12, "(ReLU)": 12, "layers.0": 12, "layers.1": 2, "layers.2": 1, "layers.2.0": 1}


def test_a_module_gets_the_device_time_of_its_kernels_and_of_their_backward_work(tmp_path):
    """The test passes --cupti, because torch loads NVIDIA's CUPTI, which needs a real device."""
    device = [SIMULATE, "SIM_KERNELS=slow=300ms,quick=30ms,back=1ms"]
    cupti = ["--cupti", BUILD / "tests/simulator/libcupti.so.13"]
    tables = report(run_python(tmp_path, "launching.py", before=device, options=cupti).trace)
    times = {module["name"]: module["device_ns"] for module in tables["modules"]}
    assert times == {"Model": 2 * 363 * MS, "first": 0, "heavy": 2 * 301 * MS, "twice": 4 * 31 * MS}
    assert row(tables["modules"], name="heavy")["cpu_ns"] < 300 * MS
    assert [call["device_ns"] for call in rows(tables["module_calls"], name="twice")] == [31 * MS] * 4


def test_a_chain_of_100000_nodes_gives_its_depth(tmp_path):
    (graph,) = report(run_python(tmp_path, "graphs.py", "chain").trace)["graph"]
    assert (graph["nodes"], graph["edges"], graph["depth"]) == (100_000, 99_999, 99_999)


def test_the_graph_of_a_dict_is_drawn_with_depths_parameters_and_saved_tensors(tmp_path):
    trace = run_python(tmp_path, "graphs.py", "dict").trace
    (graph,) = report(trace)["graph"]
    assert (graph["nodes"], graph["edges"], graph["depth"]) == (5, 4, 3)
    drawing = kernspan("export", trace, "--to", "dot", "-o", "-").stdout
    laid_out = subprocess.run(["dot", "-Tplain"], input=drawing, capture_output=True, text=True, check=True)
    assert laid_out.stdout.count("\nnode ") == 5
    assert r"scale [3]\ntorch::autograd::AccumulateGrad\ndepth 3" in laid_out.stdout
    assert r"ExpBackward0\nsaves result [3]\ndepth 1" in laid_out.stdout

"""--captures gives the kernels of a replayed graph the operators, modules and shapes of its capture."""

import gzip

import pytest
from harness import health, kernspan, report, row, rows
from serving.engine_run import LAYERS, WIDTH, EngineRun

KERNELS = 4 * LAYERS
both_vendors = pytest.mark.parametrize("is_named", [False, True], ids=["cuda", "rocm"])


@pytest.fixture
def attributed(tmp_path):
    def read(run, captured):
        return report(
            run.write(tmp_path / "run.json"), "--captures", captured.write(tmp_path / "captures.json")
        )

    return read


def decodes(*sizes, **options):
    run = EngineRun(**options)
    for size in sizes:
        run.batch(decodes=size)
    return run


def rows_of_products(tables):
    """Returns {rows: calls} for the first product of each layer."""
    products = (each for each in tables["roofline"] if each["sizes"].endswith(f" {WIDTH}x{WIDTH}"))
    return {int(each["sizes"].partition("x")[0]): each["calls"] for each in products}


@both_vendors
def test_each_replay_gets_the_capture_of_its_own_size(attributed, is_named):
    tables = attributed(decodes(1, 3, 4, 20), EngineRun().capture(is_named))
    assert rows_of_products(tables) == {1: LAYERS, 4: 2 * LAYERS, 32: LAYERS}
    assert "unattributed_graph_work" not in health(tables)
    products = row(tables["categories"], category="gemm")["total_ns"]
    assert row(tables["operators"], name="aten::mm")["device_ns"] == products
    assert (
        sum(each["device_ns"] for each in rows(tables["modules"], **{"class": "Mlp"}))
        == products / 2 + 80_000
    )


def test_a_decode_is_judged_against_the_memory_bandwidth(attributed):
    tables = attributed(decodes(*[1] * 5, base=400, per_token=0), EngineRun().capture())
    decode = row(tables["serving"], kind="decode")
    weights = LAYERS * 3 * WIDTH * WIDTH * 2
    assert decode["peak"] == "bandwidth"
    assert decode["of_peak"] == pytest.approx(weights / 3350e9 / (decode["median_ns"] / 1e9), rel=0.01)


@both_vendors
def test_each_piece_of_a_piecewise_graph_gets_its_own_layer(attributed, is_named):
    run = EngineRun()

    def forward():
        for tokens in 100, 300:
            run.replay(run.layer_kernels(tokens))

    for size in 2, 8, 2:
        run.batch(decodes=size, forward=forward)
    tables = attributed(run, EngineRun().capture(is_named, piecewise=True))
    assert rows_of_products(tables) == {2: 2 * LAYERS, 8: LAYERS}
    layers = sorted(rows(tables["modules"], **{"class": "Layer"}), key=lambda each: each["name"])
    assert [each["device_ns"] for each in layers] == [3 * 1530_000, 3 * 2530_000]


def test_a_kernel_that_no_call_made_is_counted_and_the_rest_are_matched(attributed):
    run = EngineRun()
    run.batch(decodes=1, forward=lambda: run.replay([("added_kernel", 7), *run.layer_kernels(1) * LAYERS]))
    tables = attributed(run, EngineRun().capture(is_named=True))
    assert health(tables)["unattributed_graph_work"] == 1
    assert rows_of_products(tables) == {1: LAYERS}


@pytest.mark.parametrize(
    "change", [lambda kernels: kernels[::-1], lambda kernels: kernels[1:]], ids=["order", "count"]
)
def test_the_capture_of_another_graph_attributes_nothing(attributed, change):
    run = EngineRun()
    kernels = change(run.layer_kernels(1) * LAYERS)
    run.batch(decodes=1, forward=lambda: run.replay(kernels))
    tables = attributed(run, EngineRun().capture())
    assert health(tables)["unattributed_graph_work"] == len(kernels)
    assert tables["operators"] == []


@pytest.mark.parametrize("captured", [(4,), (256,)], ids=["smaller", "far_larger"])
def test_a_size_whose_capture_was_not_given_stays_unattributed(attributed, captured):
    tables = attributed(decodes(16), EngineRun(graph_sizes=captured).capture())
    assert health(tables)["unattributed_graph_work"] == KERNELS


def test_the_steps_and_kernels_are_the_same_with_captures(attributed, tmp_path):
    tables, plain = attributed(decodes(1, 3, 4), EngineRun().capture()), report(tmp_path / "run.json")
    for view, column in ("steps", "wall_ns"), ("kernels", "total_ns"), ("serving", "median_ns"):
        assert [each[column] for each in tables[view]] == [each[column] for each in plain[view]]


def test_several_files_a_folder_and_a_summary_all_work(tmp_path):
    folder, trace = tmp_path / "captures", decodes(1, 8).write(tmp_path / "run.json")
    folder.mkdir()
    one, other = (EngineRun(graph_sizes=[size]).capture().write(folder / f"{size}.json") for size in (1, 8))
    packed = tmp_path / "8.json.gz"
    packed.write_bytes(gzip.compress(other.read_bytes()))
    kernspan("summarize", trace, "--captures", folder, "-o", tmp_path / "summary")
    for arguments in (
        [trace, "--captures", one, packed],
        [trace, "--captures", folder],
        [tmp_path / "summary"],
    ):
        assert rows_of_products(report(*arguments)) == {1: LAYERS, 8: LAYERS}


def test_a_file_without_a_capture_is_refused_by_name(tmp_path):
    trace, other = (decodes(1).write(tmp_path / name) for name in ("run.json", "other.json"))
    assert "other.json: holds no capture" in kernspan("report", trace, "--captures", other, status=2).stderr
    assert "absent.json" in kernspan("report", trace, "--captures", tmp_path / "absent.json", status=2).stderr


@pytest.mark.parametrize("verb", ["report", "summarize", "export"])
def test_a_trace_after_the_captures_gets_an_error_that_says_so(tmp_path, verb):
    trace = EngineRun().capture().write(tmp_path / "trace.json")
    assert "name the trace before --captures" in kernspan(verb, "--captures", trace, trace, status=2).stderr

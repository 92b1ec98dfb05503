"""The page, in headless Chromium."""

import json
import subprocess

import hostile
import pytest
from busy.gpu_run import H100, V100, eager, steps_of
from harness import BUILD, KERNSPAN, ROOT, SHARED, kernspan, needs_shared, report
from page.pages import drawing, page_of
from playwright.sync_api import expect
from python.sampled_loop import Loop
from serving.engine_run import EngineRun
from stopped.pickles import Job, fragmented, write
from timeline import US, Timeline


def assert_zooms(page):
    page.get_by_label("Show the whole run").click()
    status = page.locator("#timeline output")
    shown, whole = status.inner_text().partition(",")[0].split(" of ")
    assert shown == whole
    before = drawing(page)
    page.get_by_label("Zoom in").click()
    expect(status).not_to_contain_text(f"{whole} of")
    assert drawing(page) != before
    page.get_by_label("Zoom out").click()
    expect(status).to_contain_text(f"{whole} of")


def assert_sorts_and_filters(page, kernels):
    tables = page.locator("#tables")
    tables.get_by_role("tab", name="kernels", exact=True).click()
    names = tables.locator("tbody td.name span")
    for most in max, min:
        tables.get_by_label("Sort by total_ns").click()
        extreme = most(kernel["total_ns"] for kernel in kernels)
        assert names.first.get_attribute("title") in [k["name"] for k in kernels if k["total_ns"] == extreme]
    word = max(kernels, key=lambda kernel: len(kernel["name"]))["name"][:60]
    tables.get_by_label("Filter rows").fill(word.upper())
    expect(names).to_have_count(min(25, sum(word.lower() in kernel["name"].lower() for kernel in kernels)))
    assert names.count() < len(kernels)


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("demo", "memory"),
        pytest.param("ddp-a100.json.gz", "findings", marks=needs_shared),
        pytest.param("dlrm-8-ranks", "ranks", marks=needs_shared),
    ],
)
def test_a_report_opens_zooms_sorts_and_filters(show, demo, tmp_path, name, section):
    trace = demo.trace if name == "demo" else SHARED / "traces/pytorch" / name
    page = show(page_of(tmp_path, "report", trace))
    for wanted in "steps", "timeline", section:
        expect(page.locator(f"#{wanted}")).to_be_visible()
    assert_zooms(page)
    assert_sorts_and_filters(page, report(trace, views="kernels")["kernels"])


def test_a_step_shows_its_launch_arrows_in_light_and_in_dark(show, demo, tmp_path):
    page = show(page_of(tmp_path, "report", demo.trace))
    expect(page.locator("#timeline output")).to_contain_text("launch arrows")
    light = drawing(page), page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_label("Switch between light and dark").click()
    dark = drawing(page), page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert all(one != other for one, other in zip(light, dark, strict=True))


@pytest.mark.parametrize("command", ["report", "diff", "gate"])
def test_markup_in_names_is_shown_as_text(show, tmp_path, command):
    before, after = hostile.write(tmp_path / "a.json"), hostile.write(tmp_path / "b.json", slowdown=2)
    traces = {
        "report": [before],
        "diff": [before, after],
        "gate": ["--baseline", before, "--candidate", after],
    }
    page = show(page_of(tmp_path, command, *traces[command], status=int(command == "gate")))
    for name in hostile.NAMES[:2]:
        expect(page.get_by_title(name).first).to_be_attached()
    for tab in page.get_by_role("tab").all():
        tab.click()
    assert page.evaluate("[window.broken, document.images.length]") == [None, 0]


def test_a_diff_is_a_waterfall_whose_bars_lead_from_one_total_to_the_other(show, tmp_path):
    def write(name, product, activation):
        trace = Timeline()
        trace.step(0, 0, product + activation + 20)
        trace.operator("aten::mm", 0, 5)
        trace.kernel("gemm", 1, 10, 10 + product)
        trace.operator("aten::relu", 5, 9)
        trace.kernel("elementwise", 6, 10 + product, 10 + product + activation)
        return trace.write(tmp_path / name)

    page = show(page_of(tmp_path, "diff", write("a.json", 3000, 2000), write("b.json", 6000, 1000)))
    lines = page.locator("#explanation li")
    expect(lines).to_contain_text(["Baseline", "aten::mm", "aten::relu", "Candidate"])
    expect(lines).to_contain_text(["5.02 ms", "+3.00 ms", "-1.00 ms", "7.02 ms"])
    before, rise, fall, after = (bar.bounding_box() for bar in lines.locator(".track div").all())

    def right(bar):
        return pytest.approx(bar["x"] + bar["width"], abs=1)

    assert (rise["x"], fall["x"] + fall["width"], fall["x"]) == (right(before), right(rise), right(after))
    assert rise["width"] == pytest.approx(3 * fall["width"], abs=2)


def test_a_million_events_are_downsampled_to_under_10_mb(show, tmp_path):
    subprocess.run([BUILD / "tests/bench/native_trace", "training", "1000000", tmp_path / "run"], check=True)
    subprocess.run([KERNSPAN, "report", tmp_path / "run", "-o", tmp_path / "page.html"], check=True)
    assert (tmp_path / "page.html").stat().st_size < 10_000_000
    page = show(tmp_path / "page.html")
    expect(page.locator("#timeline .remark")).to_contain_text("Downsampled for drawing")
    assert_zooms(page)


def epochs(path, numbers=(0, 1, 2, 0, 1, 2), rank=None):
    """The steps last 100, 200, 300... us."""
    trace, start = Timeline(rank), 1000
    for position, number in enumerate(numbers):
        trace.step(number, start, start + 100 * (position + 1))
        start += 100 * (position + 1)
    return trace.write(path)


def data_of(page):
    return json.loads(page.locator("#data").text_content())


@pytest.mark.parametrize("summarized", [False, True])
def test_steps_that_share_a_number_have_their_own_bars(show, tmp_path, summarized):
    run = epochs(tmp_path / "trace.json")
    if summarized:
        kernspan("summarize", run, "-o", tmp_path / "run.summary")
        run = tmp_path / "run.summary"
    grid = data_of(show(page_of(tmp_path, "report", run)))["grid"]
    assert [first for first, _ in grid["steps"]] == [
        "0",
        "1",
        "2",
        "0 (round 2)",
        "1 (round 2)",
        "2 (round 2)",
    ]
    steps_wall_and_host = [(cell[0], cell[2] / US, cell[4] / US) for cell in grid["cells"]]
    assert steps_wall_and_host == [(1, length, length) for length in range(100, 700, 100)]


def test_a_step_keeps_its_round_when_only_some_steps_are_selected(show, tmp_path):
    run = epochs(tmp_path / "trace.json", numbers=(0, 1, 0, 0, 1))
    grid = data_of(show(page_of(tmp_path, "report", run, "--steps", "1:1")))["grid"]
    assert [first for first, _ in grid["steps"]] == ["1", "1 (round 3)"]
    assert [cell[4] / US for cell in grid["cells"]] == [200, 500]


def test_the_timeline_finds_a_step_whose_number_repeats(show, tmp_path):
    """The timeline shows a step with a margin of 2% on each side."""
    for rank in range(2):
        epochs(tmp_path / f"{rank}.json", rank=rank)
    page = show(page_of(tmp_path, "report", tmp_path / "0.json", tmp_path / "1.json"))
    status = page.locator("#timeline output")
    expect(status).to_contain_text("416 µs of")  # the middle step is the fourth
    drawing(page)
    page.locator("#steps canvas").click(position={"x": 200, "y": 38 * 4.5})  # the fifth bar
    expect(status).to_contain_text("520 µs of")
    page.locator("#timeline").get_by_label("Rank").select_option("rank 1")
    expect(status).to_contain_text("520 µs of")


@pytest.fixture
def more_on_host(tmp_path):
    trace = Timeline()
    trace.operator("aten::empty", 1000, 1100)
    trace.memory(1010, 16, 4096, 4096, 4096)
    trace.events[-1]["args"] |= {"Device Type": 0, "Device Id": -1}
    trace.memory(1020, 32, 1024, 1024, 1024)
    return trace.write(tmp_path / "trace.json")


def test_a_summary_of_version_1_still_shows_the_gpus_peak(show, more_on_host, tmp_path):
    summary = tmp_path / "run.summary"
    kernspan("summarize", more_on_host, "-o", summary)
    assert " on_gpu" in summary.read_text()
    summary.write_text(summary.read_text().replace(" on_gpu", " ignored").replace("summary 2", "summary 1"))
    expect(show(page_of(tmp_path, "report", summary)).locator(".tiles")).to_contain_text("allocated on gpu:0")


def test_gpu_memory_comes_before_larger_host_memory(show, more_on_host, tmp_path):
    page = show(page_of(tmp_path, "report", more_on_host))
    expect(page.locator(".tiles")).to_contain_text("allocated on gpu:0")
    expect(page.get_by_label("Place").locator("option")).to_have_text(["gpu:0", "cpu"])
    page.get_by_role("tab", name="memory_peaks").click()
    page.locator("#tables").get_by_label("All columns").check()
    expect(page.get_by_label("Sort by peak_allocated_bytes")).to_be_visible()
    expect(page.get_by_label("Sort by on_gpu")).to_have_count(0)


def test_a_snapshot_shows_its_failure_and_its_memory_by_kind(show, tmp_path):
    page = show(page_of(tmp_path, "report", write(tmp_path / "snapshot.pickle", fragmented().data())))
    expect(page.locator("section h2")).to_have_text(["Findings", "Memory", "Tables"])
    expect(page.locator("#findings")).to_contain_text("Look firstOut of memory")
    memory = page.locator("#memory")
    expect(memory.locator(".legend > span")).to_have_text(["activations", "other", "reserved"])
    expect(memory.locator("tbody tr").first).to_contain_text("720 MiBactivations")
    has_activations = """(canvas) => {
        const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        return new Uint32Array(pixels.buffer).includes(0xff4cc1f0);
    }"""
    page.wait_for_function(has_activations, arg=memory.locator("canvas").element_handle())


def test_the_page_of_dumps_names_the_culprit(show, tmp_path):
    job = Job(default_pg=[0, 1, 2]).finish_a_step()
    job.call([0, 2], "default_pg")
    page = show(page_of(tmp_path, "report", job.write(tmp_path / "dumps")))
    expect(page.locator("section h2")).to_have_text(["Findings", "Tables"])
    expect(page.locator("#tables tbody tr")).to_contain_text("1never_entered")


def test_the_page_gives_the_busy_share_of_the_steps_and_marks_a_pause(show, tmp_path):
    """Each of the four steps lasts 1 ms, and its kernel 0.5 ms. The kernels span 3.5 ms without the pause."""
    page = show(page_of(tmp_path, "report", ROOT / "tests/cases/field/two-cycles"))
    expect(page.locator(".tiles")).to_contain_text("50.0%of the steps; 57.1% from its first work to its last")
    timeline = data_of(page)["drawings"][0]["timeline"]
    (pauses,) = (track["rows"] for track in timeline["tracks"] if track["kind"] == "pauses")
    assert pauses[0]["slices"][:2] == [2000 * US, 48000 * US]


def test_minor_problems_come_last(show, tmp_path):
    page = show(page_of(tmp_path, "report", ROOT / "tests/cases/odd/invalid-utf8.json"))
    expect(page.locator(".opening")).not_to_contain_text("repaired_strings")
    expect(page.locator("section").last).to_contain_text("repaired_strings")


def tooltips_along(canvas, height):
    """The titles of the tooltips that appear as the pointer crosses a chart at one height."""
    return canvas.evaluate(
        """(canvas, y) => {
            const box = canvas.getBoundingClientRect(), seen = [];
            for (let x = 0; x < box.width; x += 4) {
                canvas.onpointermove({offsetX: x, offsetY: y, clientX: box.left + x, clientY: box.top + y});
                const title = document.querySelector(".tooltip:not([hidden]) strong");
                if (title) seen.push(title.textContent);
            }
            return seen;
        }""",
        height,
    )


def test_a_busy_gpu_gets_a_category_bar_and_a_roofline(show, tmp_path):
    def body(run):
        run.product(4096, 4096, 4096, 300)
        run.run("aten::silu", [[4096, 4096]], eager("silu_kernel"), 100)

    page = show(page_of(tmp_path, "report", steps_of(tmp_path / "trace.json", body)))
    gemm, elementwise = (
        part.bounding_box()["width"] for part in page.locator("#kernels .categories div").all()
    )
    assert gemm == pytest.approx(3 * elementwise, rel=0.05)
    expect(page.locator("#kernels")).to_contain_text("gemm 75.0%")
    expect(page.locator("#kernels")).to_contain_text("3.35 TB/s")
    canvas = page.locator("#kernels canvas")
    canvas.scroll_into_view_if_needed()
    canvas.evaluate("() => new Promise((done) => requestAnimationFrame(() => done(true)))")
    from_the_top = [name for y in range(0, 340, 8) for name in tooltips_along(canvas, y)]
    assert list(dict.fromkeys(from_the_top)) == ["aten::mm", "aten::silu"]


@pytest.mark.parametrize(("second_gpu", "rate"), [(H100, "TFLOP/s of 989 TFLOP/s;"), (V100, "169 TFLOP/s;")])
def test_the_mfu_has_a_peak_only_if_all_ranks_share_it(show, tmp_path, second_gpu, rate):
    job = tmp_path / "job"
    job.mkdir()
    for rank, gpu in enumerate([H100, second_gpu]):
        steps_of(job / f"{rank}.json", lambda run: run.product(4096, 4096, 4096, 806), rank=rank, device=gpu)
    expect(show(page_of(tmp_path, "report", job)).locator(".opening")).to_contain_text(rate)


def test_the_flame_graph_of_idle_time_zooms(show, tmp_path):
    loop = Loop(device=True)
    wait = loop.site("<b>wait</b>", 40)
    trace = loop.run(tmp_path, lambda _: (loop.spend(loop.log, 9_000_000), loop.spend(wait, 3_000_000)))
    page = show(page_of(tmp_path, "report", trace))
    expect(page.locator("#findings code").first).to_have_text("/src/train.py:20")

    def width(name):
        return page.locator("#idle").get_by_role("button", name=name).bounding_box()["width"]

    assert width("write_log (train.py:20)") == pytest.approx(0.75 * width("all idle time"), abs=3)
    page.locator("#idle").get_by_role("button", name="<b>wait</b> (train.py:40)").click()
    assert width("<b>wait</b>") == width("all idle time")
    expect(page.locator("#idle").get_by_role("button", name="write_log")).to_have_count(0)
    page.get_by_role("button", name="all idle time").click()
    page.get_by_role("button", name="write_log").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("90.0 ms")


def test_serving_steps_are_drawn_over_time_and_against_their_size(show, tmp_path):
    run = EngineRun(per_token=100).serve([500], 2).serve([30] * 8, 2)
    run.batch([2000], 8)
    page = show(page_of(tmp_path, "report", run.write(tmp_path / "trace.json")))
    expect(page.locator("#serving .legend").first).to_have_text("prefilldecodemixed")
    over_time, by_size = page.locator("#serving canvas").all()
    over_time.scroll_into_view_if_needed()
    over_time.evaluate("() => new Promise((done) => requestAnimationFrame(() => done(true)))")
    from_the_top = [name for y in range(0, 300, 6) for name in tooltips_along(by_size, y)]
    assert list(dict.fromkeys(from_the_top))[:3] == ["step 6", "step 0", "step 3"]
    seen = {name for y in range(0, 300, 6) for name in tooltips_along(over_time, y)}
    assert seen == {f"step {number}" for number in range(7)}


def test_many_serving_steps_are_thinned_and_keep_the_slowest(show, tmp_path):
    run = EngineRun().serve([10], 5000)
    run.batch(decodes=1, forward=lambda: run.replay([("slow_kernel", 90_000)]))
    page = show(page_of(tmp_path, "report", run.serve([10], 5000).write(tmp_path / "trace.json")))
    expect(page.locator("#serving")).to_contain_text("Of 10,003 steps, the fastest and the slowest")
    points = json.loads(page.locator("#data").text_content())["serving"]["points"]
    assert len(points) <= 3002
    assert max(points, key=lambda point: point[2])[4] == 5001

"""The page leads from a finding to its evidence, and its charts open on what is at fault."""

import re

import pytest
from harness import report
from page.pages import drawing, page_of
from plain.plain_programs import record
from playwright.sync_api import expect
from python.sampled_loop import Loop
from serving.engine_run import EngineRun
from simulated.device import PROGRAMS, simulate
from stopped.pickles import fragmented, write
from timeline import Timeline


def training(folder):
    loop = Loop(device=True)
    return loop.run(folder, lambda _: loop.spend(loop.log, 9_000_000))


def serving(folder):
    return EngineRun(graph_sizes=(), host_us=600).serve([10] * 8, 20).write(folder / "trace.json")


def cuda_program(folder):
    return record(folder, "faults", "O3", "pageable_copy", kernels="work=2ms")


def out_of_memory(folder):
    return write(folder / "snapshot.pickle", fragmented().data())


def assert_leads_to_its_section(page, link):
    page.evaluate("scrollTo({top: 0, behavior: 'instant'})")
    link.click()
    expect(page.locator(f"{link.get_attribute('href')} h2")).to_be_in_viewport()


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("make_trace", [training, serving, cuda_program, out_of_memory])
def test_each_finding_links_to_its_evidence(show, tmp_path, make_trace, theme):
    trace = make_trace(tmp_path)
    page = show(page_of(tmp_path, "report", trace))
    page.emulate_media(color_scheme=theme)
    page.locator("details").evaluate_all("(all) => all.forEach((each) => each.open = true)")
    cards = page.locator("#findings article").all()
    assert len(cards) == len(report(trace, views="findings")["findings"]) > 0
    for card in cards:
        table = card.get_by_role("link", name="Table").inner_text().split()[1]
        for link in card.get_by_role("link").all():
            assert_leads_to_its_section(page, link)
        expect(page.locator("#tables").get_by_role("tab", selected=True)).to_have_text(table)
    for link in page.locator("nav a").all():
        assert_leads_to_its_section(page, link)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_links_of_a_diff(show, demo, tmp_path, theme):
    page = show(page_of(tmp_path, "diff", demo.trace, simulate(tmp_path, "train", kernels="sgd=1ms").trace))
    page.emulate_media(color_scheme=theme)
    assert page.locator("nav a").count() > 2
    for link in page.locator("nav a").all():
        assert_leads_to_its_section(page, link)


def test_the_table_marks_the_findings_line(show, tmp_path):
    page = show(page_of(tmp_path, "report", training(tmp_path)))
    page.locator("#findings").get_by_role("link", name="Table").first.click()
    expect(page.locator("#tables tr.marked")).to_contain_text("train.py:20")


def queued_steps(path, slow_step=None):
    """The host launches for all of each step of 1 ms, but the GPU is a whole step behind, and never idle."""
    trace, start = Timeline(), 0
    for step in range(8):
        length = 20_000 if step == slow_step else 1000
        trace.step(step, start, start + length)
        for phase, first, kernel_us in ("forward", 0, 300), ("backward", 500, 700):
            trace.range(phase, start + first, start + first + 500)
            begins = start + length + (300 if first else 0)
            trace.kernel(f"{phase}_kernel", start + first + 400, begins, begins + kernel_us)
        start += length
    return trace.write(path)


def test_steps_stack_by_the_phase_that_keeps_the_gpu_busy(show, tmp_path):
    phases = "--phase", "forward=forward", "--phase", "backward=backward"
    page = show(page_of(tmp_path, "report", queued_steps(tmp_path / "a.json"), *phases, "--steps", "1:5"))
    expect(page.locator("#steps .legend > span")).to_have_text(["forward", "backward"])
    drawing(page, "steps")
    page.locator("#steps canvas").hover(position={"x": 300, "y": 15})
    assert re.findall(r"\d+\.\d%", page.locator(".tooltip").inner_text()) == ["30.0%", "70.0%"]
    page.get_by_label("Division").select_option("along the critical path")
    expect(page.locator("#steps")).to_contain_text("Most time on the critical path")


def test_a_slow_step_links_to_that_step(show, tmp_path):
    page = show(page_of(tmp_path, "report", queued_steps(tmp_path / "a.json", slow_step=2)))
    page.get_by_role("link", name="Step 2 in the timeline").click()
    expect(page.locator("#timeline output")).to_contain_text("20.8 ms of")


@pytest.mark.skipif(not (PROGRAMS / "collectives").exists(), reason="nccl.h is missing")
def test_the_charts_open_on_the_straggler(show, tmp_path):
    page = show(
        page_of(tmp_path, "report", simulate(tmp_path, "collectives", "straggler", 3, devices=3).trace)
    )
    expect(page.locator("#ranks header")).to_contain_text("The others wait for rank 1.")
    expect(page.get_by_label("Measure")).to_have_value("own work on the path")
    for section in "timeline", "steps":
        expect(page.locator(f"#{section}").get_by_label("Rank")).to_have_value("rank 1")


def test_the_map_shows_the_culprit_when_the_others_wait_on_the_host(show, tmp_path):
    """All ranks have steps of 50 ms. Rank 2 comes to its all-reduce 30 ms after the others."""
    for rank in range(3):
        trace = Timeline(rank)
        for step in range(6):
            start, work = 50_000 * step, 45_000 if rank == 2 else 15_000
            trace.step(step, start, start + 50_000)
            trace.operator("aten::mm", start + 1, start + work)
            trace.host("user_annotation", "gloo:all_reduce", start + work, start + 46_000, thread=2)
        trace.write(tmp_path / f"{rank}.json")
    page = show(page_of(tmp_path, "report", *sorted(tmp_path.glob("*.json"))))
    expect(page.locator("#ranks header")).to_contain_text("The others wait for rank 2.")
    expect(page.get_by_label("Measure")).to_have_value("waiting that it causes, per step")


def test_the_timeline_folds_frames_and_idle_threads(show, tmp_path):
    trace = Timeline()
    for thread in 1, 2, 3:
        for depth in range(20):
            trace.host("python_function", f"run.py({depth}): frame", depth, 4000 - depth, thread=thread)
    for step in range(3):
        trace.step(step, 100 + 1000 * step, 1100 + 1000 * step)
        trace.operator("aten::mm", 200 + 1000 * step, 1000 + 1000 * step)
        trace.kernel("gemm", 300 + 1000 * step, 400 + 1000 * step, 900 + 1000 * step)
    page = show(page_of(tmp_path, "report", trace.write(tmp_path / "a.json")))
    canvas = page.locator("#timeline canvas")
    tracks = canvas.get_attribute("aria-description").split("; ")
    assert tracks[-2:] == ["thread 1", "2 idle threads"]
    # Each track before the thread has one row of 18 pixels and a gap of 8, below a ruler of 24.
    top = 24 + 4 + 26 * tracks.index("thread 1")
    canvas.hover(position={"x": 700, "y": top + 9})
    expect(page.locator(".tooltip")).to_contain_text("aten::mm")
    canvas.click(position={"x": 20, "y": top + 9})
    canvas.hover(position={"x": 700, "y": top + 9})
    expect(page.locator(".tooltip")).to_contain_text("frame")

"""The manual is true: its commands succeed, its links work, and it covers every flag and table."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from docs.manual import PAGES, blocks, commands, prose
from harness import BUILD, KERNSPAN, ROOT, kernspan, report
from timeline import Timeline

ACTIONLINT = shutil.which("actionlint", path=f"{BUILD / 'tools/bin'}:{os.environ['PATH']}")
MANUAL = "".join(page.read_text() for page in PAGES)


def page_name(page):
    return page.name


@pytest.fixture
def folder(tmp_path):
    """Holds the files that the manual's commands assume: ./app, train.py and trace.json."""
    (tmp_path / "app").symlink_to(BUILD / "tests/docs/app")
    shutil.copy(Path(__file__).with_name("train.py"), tmp_path)
    timeline = Timeline()
    for step in range(6):
        start = 1000 * step
        timeline.step(step, start, start + 1000)
        timeline.operator("aten::mm", start + 10, start + 90)
        timeline.kernel("gemm", start + 20, start + 30, start + 700)
        timeline.memory(start + 50, 4096 * (step + 1), 512, 512 * (step + 1), 8192)
    timeline.write(tmp_path / "trace.json")
    return tmp_path


def run_successfully(command, folder):
    environment = os.environ | {
        "PATH": f"{KERNSPAN.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "KERNSPAN_CUPTI": str(BUILD / "tests/simulator/libcupti.so.13"),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    shell = [ROOT / "scripts/simulate", "bash", "-e", "-c", command]
    run = subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, f"{command}\n{run.stdout}{run.stderr}"


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=page_name)
def test_every_command_of_a_page_exits_with_status_0(page, folder):
    for command in commands(page):
        run_successfully(command, folder)


def test_the_app_takes_the_same_time_in_every_run(folder):
    """The manual's gates pass on any machine because of this. 10 us a step is a gate's floor."""
    run_successfully("kernspan record -o a -- ./app && kernspan record -o b -- ./app", folder)
    first, second = (
        [step["wall_ns"] for step in report(folder / name, views="steps")["steps"]] for name in "ab"
    )
    assert len(first) == 20
    assert second == pytest.approx(first, abs=10_000)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_each_link_has_its_target(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_each_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_each_flag_is_in_the_manual():
    verbs = re.findall(r"^  (\w+)  ", kernspan("--help").stdout, re.MULTILINE)
    flags = {
        flag for verb in verbs for flag in re.findall(r"--[a-z][a-z-]*", kernspan(verb, "--help").stdout)
    }
    assert "--baseline" in flags
    assert {flag for flag in flags if not re.search(rf"{flag}(?![\w-])", MANUAL)} == set()


def test_each_table_is_in_the_manual():
    tables = re.findall(
        r"^  ([\w-]+)", kernspan("report", "--help").stdout.split("and tables:")[1], re.MULTILINE
    )
    assert "kernels" in tables
    assert [table for table in tables if f"`{table}`" not in MANUAL] == []


def test_each_finding_is_in_the_manual():
    rows = (ROOT / "analyzer/analysis/findings/findings.def").read_text()
    kinds = re.findall(r"^FINDING\((\w+)\)", rows, re.MULTILINE)
    assert "straggler" in kinds
    assert [kind for kind in kinds if f"`{kind}`" not in MANUAL] == []


def test_the_example_rules_file_is_accepted(folder):
    (rules,) = blocks(ROOT / "docs/gates.md", "ini")
    (folder / "rules.ini").write_text(rules)
    run = ["--baseline", "trace.json", "--candidate", "trace.json", "--allow", "unmatched_rule"]
    assert "step_time" in kernspan("gate", *run, "--rules", "rules.ini", "--format", "csv", cwd=folder).stdout


@pytest.mark.skipif(
    not ACTIONLINT, reason="actionlint is absent; scripts/setup installs it if there is micromamba"
)
def test_the_github_recipe_passes_actionlint():
    (workflow,) = [text for text in blocks(ROOT / "docs/gates.md", "yaml") if "runs-on" in text]
    run = subprocess.run([ACTIONLINT, "-"], input=workflow, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout

"""The manual is true: its commands run, its links lead somewhere, and it leaves out no flag or table."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from docs.manual import PAGES, blocks, commands, prose
from harness import BUILD, KERNSPAN, ROOT, kernspan
from timeline import Timeline

ACTIONLINT = shutil.which("actionlint", path=f"{BUILD / 'tools/bin'}:{os.environ['PATH']}")
MANUAL = "".join(page.read_text() for page in PAGES)


def page_name(page):
    return page.name


@pytest.fixture
def folder(tmp_path):
    """Has what the manual takes for granted: ./app, train.py and trace.json."""
    (tmp_path / "app").symlink_to(BUILD / "tests/programs/train")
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


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=page_name)
def test_the_commands_of_a_page_run_in_their_order(page, folder):
    environment = os.environ | {
        "PATH": f"{KERNSPAN.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "KERNSPAN_CUPTI": str(BUILD / "tests/simulator/libcupti.so.13"),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    for command in commands(page):
        shell = [ROOT / "scripts/simulate", "bash", "-e", "-c", command]
        run = subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
        # On a busy machine a gate may rightly find one of two equal programs slower.
        statuses = {0, 1} if command.startswith("kernspan gate") and "--baseline" in command else {0}
        assert run.returncode in statuses, f"{command}\n{run.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_each_link_leads_somewhere(page):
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
    tables = re.findall(r"^  (\w+)", kernspan("report", "--help").stdout.split("Tables:")[1], re.MULTILINE)
    assert "kernels" in tables
    assert [table for table in tables if f"`{table}`" not in MANUAL] == []


def test_the_rules_file_reads(folder):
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

"""Each walk-through of the manual works as written from each installation, and shows what it says."""

import re
import sys
from pathlib import Path

import pytest
from docs.manual import WALKTHROUGHS, commands_in
from harness import ROOT, in_full_run_only
from packages.running import run
from simulated.device import SIMULATE, clean_environment
from why.test_planted import with_retries

SECTIONS = dict(re.findall(r"^## (\w+).*?\n(.*?)(?=^## |\Z)", WALKTHROUGHS.read_text(), re.M | re.S))


def first_finding(report):
    return re.search(r"^Findings.*\n  (\w+)", report, re.MULTILINE)[1]


def assert_much_faster(diff):
    assert float(re.search(r"^Step time: .*, (\S+)%\)", diff, re.MULTILINE)[1]) < -30


def check_training(said):
    report = said["kernspan report before.kspan"]
    assert first_finding(report) == "dataloader"
    assert "train.py:14" in report
    assert report.splitlines()[-1].strip() in said
    assert_much_faster(said["kernspan diff before.kspan after.kspan"])


def check_serving(said):
    def tokens_per_s(trace):
        decode = re.search(r"^  decode .*", said[f"kernspan report {trace} --view batch_sizes"], re.MULTILINE)
        return float(decode[0].split()[5].replace(",", ""))

    assert first_finding(said["kernspan report one.kspan"]) == "graph_miss"
    assert tokens_per_s("eight.kspan") > 2 * tokens_per_s("one.kspan")


def check_writing(said):
    assert first_finding(said["kernspan report before.kspan"]) == "pageable_copy"
    assert "heat.cu:34" in said["kernspan report before.kspan"]
    assert_much_faster(said["kernspan diff before.kspan after.kspan"])


def check_keeping(said):
    gates = [output for command, output in said.items() if command.startswith("kernspan gate")]
    assert [output.splitlines()[-1] for output in gates] == ["status 1", "status 1"]
    assert "heat.cu:34" in said["cat comment.md"]


CHECKS = {
    "Training": check_training,
    "Serving": check_serving,
    "Writing": check_writing,
    "Keeping": check_keeping,
}
USUAL = {"Training": "wheel", "Serving": "git", "Writing": "moved tarball", "Keeping": "wheel"}


@pytest.mark.parametrize(
    ("section", "install"),
    [
        pytest.param(section, install, marks=() if install == USUAL[section] else in_full_run_only)
        for section in SECTIONS
        for install in ("wheel", "git", "moved tarball")
    ],
)
def test_a_walkthrough(packages, tmp_path, section, install):
    toolkit = run("make", "--silent", "print-CUDA_ROOT", cwd=ROOT).stdout.strip()
    folders = (
        packages / install / "bin",
        Path(sys.executable).parent,
        f"{toolkit}/bin",
        clean_environment()["PATH"],
    )
    variables = {"PATH": ":".join(map(str, folders)), "KERNSPAN_CACHE": ROOT / "build/cache/adapter"}

    def check(folder):
        folder.mkdir()
        commands = commands_in(SECTIONS[section])
        CHECKS[section](
            {line: run(SIMULATE, "bash", "-ec", line, cwd=folder, **variables).stdout for line in commands}
        )

    with_retries(check, tmp_path)

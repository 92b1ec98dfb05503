"""`doctor` on working and broken machines."""

import os
import re
import subprocess

import pytest
from harness import BUILD, KERNSPAN
from native.running import SIMULATE, SUBJECT, run

PROGRAMS = BUILD / "tests/programs"


def checks(done):
    """Maps each subject to its verdict and its text, which includes the fix."""
    lines = re.sub(r"\n +fix:", " fix:", done.stdout).splitlines()
    return {subject: (verdict, text) for verdict, subject, text in (line.split(None, 2) for line in lines)}


def doctor(folder, *arguments, **options):
    return checks(run(folder, SIMULATE, KERNSPAN, "doctor", *arguments, **options))


def test_a_working_machine_passes_and_the_trial_recording_leaves_no_files(tmp_path):
    found = doctor(tmp_path, "--strict", env={"TMPDIR": str(tmp_path)})
    assert found["driver"][0] == found["cupti"][0] == found["permissions"][0] == "ok"
    assert "Simulated device" in found["driver"][1]
    assert "timed a trial run" in found["cupti"][1]
    assert os.listdir(tmp_path) == []


def test_a_missing_cupti_is_reported(tmp_path):
    verdict, text = doctor(tmp_path, env={"KERNSPAN_CUPTI": str(tmp_path / "absent.so")})["cupti"]
    assert verdict == "FAILED"
    assert "fix: install" in text


def test_without_a_driver_cupti_is_looked_for_in_the_toolkit(tmp_path):
    folder = tmp_path / "cuda [13]/extras/CUPTI/lib64"
    folder.mkdir(parents=True)
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", folder / "libcupti.so.13"], check=True)
    # These empty files cannot be loaded, and hide the machine's own libraries.
    for name in ("libcuda.so.1", "libcupti.so.13", "libcupti.so.12"):
        (tmp_path / name).write_text("")
    env = {"CUDA_HOME": str(tmp_path / "cuda [13]"), "LD_LIBRARY_PATH": str(tmp_path)}
    verdict, text = checks(run(tmp_path, KERNSPAN, "doctor", env=env))["cupti"]
    assert (verdict, text) == (
        "warning",
        f"{folder}/libcupti.so.13, not tried because there is no working driver",
    )


def test_a_driver_that_crashes_is_reported_and_fails_only_when_strict(tmp_path):
    source = b"__attribute__((constructor)) void crash(void) { __builtin_trap(); }"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"], input=source, check=True)
    broken = {"LD_LIBRARY_PATH": str(tmp_path)}
    verdict, text = checks(run(tmp_path, KERNSPAN, "doctor", env=broken))["driver"]
    assert (verdict, "crashed" in text, "fix:" in text) == ("FAILED", True, True)
    run(tmp_path, KERNSPAN, "doctor", "--strict", env=broken, status=1)


def test_a_folder_that_cannot_be_written_fails(tmp_path):
    (tmp_path / "file").write_text("")
    assert doctor(tmp_path, "-o", "file/run")["disk"][0] == "FAILED"


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (PROGRAMS / "workloads", "uses the shared CUDA runtime"),
        (PROGRAMS / "workloads-static", "has the CUDA runtime linked in"),
        (PROGRAMS / "driver_api", "calls the driver"),
        (SUBJECT, "links no CUDA library"),
        (SIMULATE, "is a script"),
    ],
)
def test_it_says_how_a_program_will_be_recorded(tmp_path, program, words):
    verdict, text = doctor(tmp_path, program)["program"]
    assert (verdict, words in text) == ("ok", True)

"""Ranges from NVTX and kernspan.h, windows, and options given by the environment."""

import time

import pytest
from harness import health, report, row
from native.running import background, run
from recorder.recording import (
    SIMULATED,
    SUBJECT,
    assert_complete,
    files,
    kernels,
    launches,
    records,
    settings,
    subject,
    total,
)

RANGE, STACK, CARRIED = 64, 5, 1


def test_nvtx_ranges_nest_by_domain_in_every_api_variant(tmp_path):
    tables = subject(tmp_path, "ranges")
    wide = "größe € \U0001f600"
    assert {entry["name"] for entry in tables["ranges"]} == {
        wide,
        "registered",
        "mark",
        "detached",
        "(unnamed)",
    }
    assert row(tables["ranges"], name="mark")["cpu_ns"] == 0
    assert row(tables["ranges"], name="registered")["kernel_ns"] == 3000
    assert health(tables) == {"misnested_ranges": 1}


def test_the_public_header_does_nothing_without_the_recorder(tmp_path):
    run(tmp_path, SUBJECT, "deep-ranges", 3, env=SIMULATED)
    assert list(tmp_path.iterdir()) == []


def test_ranges_too_deep_are_counted(tmp_path):
    tables = subject(tmp_path, "deep-ranges", 600)
    assert (total(tables["ranges"], "deep"), health(tables)) == (512, {"dropped_events": 88})


@pytest.mark.parametrize("options", [{}, {"keep_last": "1M"}], ids=str)
def test_a_hang_shows_its_call_and_its_ranges_however_long_ago_they_began(tmp_path, options):
    with background(tmp_path, SUBJECT, "hangs", 50_000, env=settings(**options)) as process:
        assert process.stdout.readline() == "waiting\n"
        deadline = time.monotonic() + 30
        while health(tables := report(tmp_path / "run.kspan")).get("unfinished_calls") != 3:
            assert time.monotonic() < deadline
    assert (total(tables["ranges"], "outer"), total(tables["ranges"], "inner")) == (1, 1)
    assert any(kind == RANGE and flags & CARRIED for kind, flags, _ in records(*files(tmp_path)))
    if options:
        assert files(tmp_path)[0].stat().st_size <= 1 << 20
    else:
        assert launches(tables) == 50_001


@pytest.mark.parametrize("timing", ["cupti", "events"])
def test_the_programs_own_windows_hold_their_launches_and_no_other_kernels(tmp_path, timing):
    tables = subject(tmp_path, "windows", env=settings(paused="1", device_timing=timing))
    assert_complete(tables, 2 + 4)
    assert total(tables["ranges"], "outlasts its window") == 2


def test_without_paused_the_first_window_begins_with_the_program(tmp_path):
    assert_complete(subject(tmp_path, "windows"), 100 + 2 + 4)


def test_nvtx_steps_select_the_window_and_keep_their_numbers(tmp_path):
    tables = subject(tmp_path, "named-steps", 8, env=settings(steps="3:5"))
    assert [entry["step"] for entry in tables["steps"]] == [3, 4, 5]
    assert_complete(tables, 4 + 5 + 6)


@pytest.mark.parametrize(
    ("options", "stacks"), [({}, 2), ({"stacks": "off"}, 0), ({"light": "1"}, 0)], ids=str
)
def test_a_stack_is_written_once_or_not_at_all(tmp_path, options, stacks):
    """The launches share one stack, and the wait has another."""
    assert kernels(subject(tmp_path, "work", 100, env=settings(**options))) == 100
    assert sum(kind == STACK for kind, _, _ in records(*files(tmp_path))) == stacks


def test_an_invalid_option_is_reported_and_ignored(tmp_path):
    done = run(tmp_path, SUBJECT, "work", 2, env=settings(duration="soon"))
    assert (
        done.stderr
        == "kernspan: KERNSPAN_DURATION=soon was ignored: expected a duration such as 30s or 250ms.\n"
    )
    assert_complete(report(tmp_path / "run.kspan"), 2)

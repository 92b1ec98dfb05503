"""Hangs in the dumps of PyTorch's Flight Recorder."""

import pytest
from harness import SHARED, health, kernspan, needs_shared, report, row
from stopped.pickles import Job

ALL = [0, 1, 2, 3]


@pytest.fixture
def job():
    groups = {"tensor_a": [0, 1], "tensor_b": [2, 3], "pipeline_a": [0, 2], "pipeline_b": [1, 3]}
    return Job(default_pg=ALL, **groups).finish_a_step()


def culprits(path):
    tables = report(path, views="hangs,findings")
    assert [finding["kind"] for finding in tables["findings"][:1]] == ["hang"] * bool(tables["hangs"])
    return {each["rank"]: (each["cause"], each["waiting_ranks"]) for each in tables["hangs"]}


def stall_rank_3(job):
    job.call([2], "tensor_b")
    job.call([0], "pipeline_a", "recv 0<-1")
    job.call([1], "tensor_a")
    return job


def test_a_healthy_job_has_no_hang(job, tmp_path):
    tables = report(job.write(tmp_path))
    assert tables["hangs"] == tables["findings"] == []
    assert "show no hang" in row(tables["notes"])["note"]


def test_waits_are_followed_through_tensor_and_pipeline_groups(job, tmp_path):
    tables = report(stall_rank_3(job).write(tmp_path))
    assert row(tables["hangs"]) == {
        "rank": 3,
        "cause": "never_entered",
        "communicator": "2",
        "group": "tensor_b",
        "operation": "all_reduce",
        "waiting_ranks": 3,
        "source": "/home/me/train.py:20",
    }
    assert "rank 3 never entered" in row(tables["findings"])["evidence"]


def test_a_missing_dump_is_named_as_a_suspect(job, tmp_path):
    assert culprits(stall_rank_3(job).write(tmp_path, without=[3])) == {3: ("missing", 3)}
    assert "no dump of rank 3, which makes it a suspect" in row(report(tmp_path)["findings"])["evidence"]


def test_a_missing_dump_does_not_hide_a_certain_culprit(job, tmp_path):
    job.call([0, 1], "default_pg")
    assert list(culprits(job.write(tmp_path, without=[2])).items()) == [
        (3, ("never_entered", 2)),
        (2, ("missing", 2)),
    ]


def test_a_dump_that_is_cut_short_counts_as_missing(job, tmp_path):
    path = stall_rank_3(job).write(tmp_path) / "nccl_trace_rank_3"
    path.write_bytes(path.read_bytes()[:-40])
    assert culprits(tmp_path) == {3: ("missing", 3)}
    assert health(report(tmp_path))["truncated_files"] == 1


def test_an_empty_dump_counts_as_missing(job, tmp_path):
    (stall_rank_3(job).write(tmp_path) / "nccl_trace_rank_3").write_bytes(b"")
    assert culprits(tmp_path) == {3: ("missing", 3)}


@pytest.mark.parametrize(
    ("odd_call", "words"),
    [
        ({"size": 16}, "rank 1 entered all_reduce of 64 bytes"),
        ({"operation": "broadcast"}, "rank 1 entered broadcast"),
    ],
)
def test_the_rank_that_disagrees_is_named_with_its_line(job, tmp_path, odd_call, words):
    job.call([0, 2, 3], "default_pg")
    job.call([1], "default_pg", line=44, **odd_call)
    assert culprits(job.write(tmp_path)) == {1: ("mismatch", 3)}
    assert words in row(report(tmp_path)["findings"], source="/home/me/train.py:44")["evidence"]


def test_a_rank_that_has_not_finished_what_its_peer_has_is_stuck(job, tmp_path):
    job.call([2], "tensor_b", state="completed")
    job.call([3], "tensor_b")
    job.call(ALL, "default_pg")
    assert culprits(job.write(tmp_path)) == {3: ("stuck", 3)}


def test_a_rank_that_has_not_begun_what_its_peers_have_is_stuck(job, tmp_path):
    job.call([0, 1, 3], "default_pg", state="started")
    job.call([2], "default_pg")
    assert culprits(job.write(tmp_path)) == {2: ("stuck", 3)}


def test_a_rank_that_calls_in_another_order_is_named(job, tmp_path):
    job.call([3], "default_pg")
    job.call([2], "tensor_b")
    job.call([0], "pipeline_a", "recv 0<-1")
    job.call([1], "pipeline_b", "recv 0<-1")
    assert culprits(job.write(tmp_path)) == {3: ("deadlock", 3)}


def test_no_rank_is_blamed_if_all_have_entered(job, tmp_path):
    job.call(ALL, "default_pg")
    tables = report(job.write(tmp_path))
    assert tables["hangs"] == []
    assert "All its members have entered it" in row(tables["findings"], kind="hang", rank=None)["evidence"]


def test_equal_dumps_are_still_ranks_of_their_own(tmp_path):
    job = Job(default_pg=list(range(256))).finish_a_step()
    job.call(set(range(256)) - {77}, "default_pg")
    assert culprits(job.write(tmp_path)) == {77: ("never_entered", 255)}


def test_rank_0_is_shown_when_it_is_the_only_culprit(job, tmp_path):
    job.call([1, 2, 3], "default_pg")
    assert "     0  never_entered" in kernspan("report", job.write(tmp_path), "--view", "hangs").stdout


def test_a_summary_names_the_same_culprit(job, tmp_path):
    kernspan("summarize", stall_rank_3(job).write(tmp_path / "dumps"), "-o", tmp_path / "run.summary")
    assert culprits(tmp_path / "run.summary") == {3: ("never_entered", 3)}


@needs_shared
@pytest.mark.parametrize(
    ("name", "ranks", "cause"),
    [("hang-gil", [9, 14], "never_entered"), ("hang-gpu-error", [12, 14], "stuck")],
)
def test_the_real_hangs_are_told_apart(name, ranks, cause):
    found = culprits(SHARED / "traces/hangs" / name)
    assert {rank: each[0] for rank, each in found.items()} == dict.fromkeys(ranks, cause)

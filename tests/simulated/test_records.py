"""Checks the raw records of collectives and waits, which the tables show only after matching them."""

from collections import Counter

import pytest
from recorder.recording import calls_of, collectives, files, header
from simulated.device import duration_ns, simulate
from simulated.marks import needs_nccl

EVENT_RECORD, STREAM_WAIT = 39, 40


@needs_nccl
@pytest.mark.parametrize("program", ["collectives", "collectives-static"])
@pytest.mark.parametrize("mode", ["each-call", "nonblocking", "one-process"])
def test_collectives_keep_their_bytes_rank_size_and_communicator_id(tmp_path, program, mode):
    run = simulate(tmp_path, program, mode, 4, devices=2, options=["--raw"])
    log, pairs = run.log, set()
    assert len(files(tmp_path)) >= len({call["pid"] for call in log.of("collective")}) > 0
    for path in files(tmp_path):
        logged = log.of("collective", pid=header(path)["pid"])
        kept = collectives(path)
        assert len(kept) == len(logged)
        for (name, size_bytes, communicator, rank, size, peer), call in zip(kept, logged, strict=True):
            assert (name, size_bytes, peer) == (call["name"], call["bytes"], call["peer"])
            # A static NCCL does not report which of a process's ranks a call is for.
            rank_unknown = (program, mode) == ("collectives-static", "one-process")
            # It also does not report the size of a split communicator until that is destroyed.
            if program == "collectives-static" and mode == "each-call" and call["size"] == 2:
                assert (rank, size) == (-1, -1)
            else:
                assert (rank, size) == (-1 if rank_unknown else call["rank"], call["size"])
            pairs.add((communicator, call["communicator"]))
    ours, nccls = zip(*pairs, strict=True)
    assert 0 not in ours
    assert len(set(ours)) == len(set(nccls)) == len(pairs) == (3 if mode == "each-call" else 1)


@pytest.mark.parametrize("program", ["workloads", "workloads-static"])
def test_a_wait_names_the_event_and_both_streams(tmp_path, program):
    run = simulate(tmp_path, program, "streams", options=["--raw"])
    stream_of = {duration_ns(kernel): kernel["stream"] for kernel in run.log.of("kernel")}
    (path,) = files(tmp_path)
    recorded_on = {event: stream for _, event, stream in calls_of(path, EVENT_RECORD, "<8xQ4xI")}
    waits = Counter(
        (recorded_on[event], stream) for _, event, stream in calls_of(path, STREAM_WAIT, "<8xQ4xI")
    )
    assert waits == {(stream_of[2000000], stream_of[500000]): 3}

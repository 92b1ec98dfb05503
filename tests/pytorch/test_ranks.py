"""A real job's traces from torch.profiler name its slow rank."""

import pytest
from harness import report, row
from pytorch.running import run_python


def test_the_rank_that_loads_slowly_is_the_straggler_and_not_the_one_that_starts_late(tmp_path):
    (tmp_path / "traces").mkdir()
    torchrun = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=3"
    run_python(tmp_path, "slow_rank.py", "traces", recorded=False, launcher=torchrun, GLOO_SOCKET_IFNAME="lo")
    straggler = row(report(tmp_path / "traces", views="findings")["findings"], kind="straggler")
    assert (straggler["rank"], straggler["saving_per_step_ns"]) == (1, pytest.approx(200e6, rel=0.5))
    assert "data loading takes" in straggler["evidence"]

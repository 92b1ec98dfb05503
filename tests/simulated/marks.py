"""Reasons to skip a test."""

import pytest
from simulated.device import PROGRAMS

needs_nccl = pytest.mark.skipif(not (PROGRAMS / "collectives").exists(), reason="nccl.h was not found")

import os
import sys

import pytest
from harness import BUILD
from simulated.device import simulate

# PyTorch's adapter is compiled once for all tests, into build/ instead of the user's home folder.
os.environ.setdefault("KERNSPAN_CACHE", str(BUILD / "cache/adapter"))

# Cache Python's bytecode, because compiling torch's modules again would take most of each test's time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix = str(BUILD / "cache/bytecode")
sys.dont_write_bytecode = False


@pytest.fixture(scope="session", autouse=True)
def skip_gc():
    """See startup/skip_gc.py. Setting this at import would also affect pytest's own workers."""
    os.environ["SKIP_GC"] = "1"


@pytest.fixture
def usual_gc(monkeypatch):
    """Let the test's Python programs collect garbage and shut down as a user's do."""
    monkeypatch.delenv("SKIP_GC")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Record the demo program once on the simulated device."""
    return simulate(tmp_path_factory.mktemp("demo"), "train")

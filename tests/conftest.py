import collections
import os
import sys

import pytest
from harness import BUILD, in_full_run_only
from simulated.device import simulate

# PyTorch's adapter is compiled once for all tests, into build/ instead of the user's home folder.
os.environ.setdefault("KERNSPAN_CACHE", str(BUILD / "cache/adapter"))

# Cache Python's bytecode, because compiling torch's modules again would take most of each test's time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix = str(BUILD / "cache/bytecode")
sys.dont_write_bytecode = False


def pytest_collection_modifyitems(items):
    """Applies the marker `one_in`. Variants that have a reason of their own to be skipped do not count."""
    seen = collections.Counter()
    for item in items:
        marker = item.get_closest_marker("one_in")
        if marker and not any(each.args[0] for each in item.iter_markers("skipif")):
            if seen[item.function] % marker.args[0]:
                item.add_marker(in_full_run_only)
            seen[item.function] += 1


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

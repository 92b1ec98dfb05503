import os
import sys

import pytest
from harness import BUILD
from simulated.device import simulate

# PyTorch's adapter is compiled once for all tests, and not into the user's home.
os.environ.setdefault("KERNSPAN_CACHE", str(BUILD / "cache/adapter"))

# Compiling torch's Python anew would take most of each test's time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix = str(BUILD / "cache/bytecode")
sys.dont_write_bytecode = False


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's run on the simulated device."""
    return simulate(tmp_path_factory.mktemp("demo"), "train")

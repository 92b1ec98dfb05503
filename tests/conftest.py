import os

from harness import BUILD

# PyTorch's adapter is compiled once for all tests, and not into the user's home.
os.environ.setdefault("KERNSPAN_CACHE", str(BUILD / "cache/adapter"))

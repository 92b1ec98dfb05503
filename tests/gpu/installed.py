"""Finds NVIDIA's libraries for a program that was built on another machine."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path


def folders():
    """Returns the library folders of the toolkit, followed by those of this Python's wheels."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    wheels = [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/lib"))]
    return [toolkit / "lib64", toolkit / "extras/CUPTI/lib64", *wheels]


@cache
def locate_libraries(program):
    """Looks for the libraries of `program` that the loader cannot find.

    Returns the folders that contain them, and the names of those that were not found.
    """
    listed = subprocess.run(["ldd", program], capture_output=True, text=True, timeout=20, check=False)
    locations = {
        name: next((folder for folder in folders() if (folder / name).exists()), None)
        for name in re.findall(r"(\S+) => not found", listed.stdout)
    }
    return sorted({str(location) for location in locations.values() if location}), [
        n for n, location in locations.items() if not location
    ]

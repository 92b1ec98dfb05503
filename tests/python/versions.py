"""The versions of CPython that scripts/setup installs."""

import sys
from pathlib import Path

import pytest
from harness import BUILD

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]


def python_of(version):
    """Returns the path of that version's interpreter, or skips the test."""
    path = BUILD / f"pythons/{version}/bin/python"
    if path.exists():
        return path
    if version != "{}.{}".format(*sys.version_info):
        pytest.skip(f"Python {version} is absent; scripts/setup --test installs it if there is a micromamba")
    return Path(sys.executable)


each_version = pytest.mark.parametrize("version", VERSIONS)

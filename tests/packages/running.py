"""Runs commands as a user's shell would."""

import os
import shutil
import subprocess

from harness import BUILD, ROOT
from simulated.device import clean_environment


def run(*command, cwd=None, status=0, **variables):
    environment = {name: value for name, value in clean_environment().items() if not name.startswith("MAKE")}
    environment |= {name: str(value) for name, value in variables.items()}
    ended = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended


def copy_checkout(folder):
    """Copies the working tree, including changes that are not committed."""

    def left_out(parent, names):
        at_top = os.path.samefile(parent, ROOT)
        return [name for name in names if at_top and name in (".git", BUILD.name, "tests")]

    return shutil.copytree(ROOT, folder, ignore=left_out)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}

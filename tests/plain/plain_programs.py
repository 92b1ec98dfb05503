"""Runs the programs of tests/plain/programs, and finds their lines."""

import re
import subprocess
from pathlib import Path

from harness import BUILD
from marked_lines import marked_line
from simulated.device import simulate

SOURCES = Path(__file__).parent / "programs"
BUILDS = ("O0", "O3", "stripped")


def record(folder, program, build, *arguments, **settings):
    return simulate(folder, BUILD / f"tests/plain/{program}-{build}", *arguments, **settings).trace


def line_of(program, text):
    return "tests/plain/programs/" + Path(marked_line(SOURCES / f"{program}.cu", text)).name


def is_line(source, program, build, text):
    """Whether a report's source is the line with this text. A stripped program has an offset in its place,
    and the same build with its symbols shows which line that is."""
    if build != "stripped":
        return source == line_of(program, text)
    (offset,) = re.fullmatch(rf"{program}-stripped\+0x([0-9a-f]+)", source).groups()
    command = ["addr2line", "-i", "-e", BUILD / f"tests/plain/{program}-O3", hex(int(offset, 16) - 1)]
    return any(
        line.split()[0].endswith(line_of(program, text))
        for line in subprocess.check_output(command, text=True).splitlines()
    )

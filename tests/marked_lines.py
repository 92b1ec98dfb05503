"""Finds the line of a program that a test expects a report to name."""


def marked_line(path, mark):
    """Returns "path:line" of the one line that has this mark as its comment, or else that contains it."""
    lines = list(enumerate(path.read_text().splitlines(), 1))
    found = [number for number, text in lines if text.endswith(f"  # {mark}")]
    (number,) = found or [number for number, text in lines if mark in text]
    return f"{path}:{number}"

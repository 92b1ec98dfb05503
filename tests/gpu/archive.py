"""Packs the output of the checks into one zip file of limited size."""

import zipfile
import zlib

MAX_BYTES = 15_000_000
MAX_TEXT_BYTES = 400_000
# Each zip member has two headers, which both also contain its name.
HEADER_BYTES = 200


def contents(path):
    """Returns a file's bytes. Of a long text file, only the start and the end are kept."""
    data = path.read_bytes()
    if path.suffix != ".txt" or len(data) <= MAX_TEXT_BYTES:
        return data
    half = MAX_TEXT_BYTES // 2
    return data[:half] + f"\n[{len(data) - 2 * half} bytes left out]\n".encode() + data[-half:]


def by_priority(folder, failed):
    """Orders files: the summary, printed output, the files of failed checks, then the smallest first."""

    def priority(path):
        parts = path.relative_to(folder).parts
        is_output = path.suffix == ".txt" and "report" not in parts
        return len(parts) > 1, not is_output, parts[0] not in failed, path.stat().st_size

    return sorted((path for path in folder.rglob("*") if path.is_file()), key=priority)


def write(folder, target, failed=(), max_bytes=MAX_BYTES):
    """Writes the archive atomically to `target`. Files that do not fit are listed in left-out.txt."""
    room, left_out = max_bytes - max_bytes // 100, []
    unfinished = target.with_name(target.name + ".part")
    with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in by_priority(folder, failed):
            name = str(path.relative_to(folder))
            # Nothing here compresses by a factor of fifty, so a larger file cannot fit and is not read.
            data = contents(path) if path.suffix == ".txt" or path.stat().st_size < 50 * room else None
            size = room + 1 if data is None else len(zlib.compress(data)) + 2 * len(name) + HEADER_BYTES
            if size > room:
                left_out.append(f"{name} ({path.stat().st_size} bytes)\n")
                continue
            archive.writestr(name, data)
            room -= size
        if left_out:
            archive.writestr("left-out.txt", "".join(left_out)[: max_bytes // 200])
    unfinished.replace(target)

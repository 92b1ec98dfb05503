"""usage: import_repeat.py TRACE.json BYTES > LONGER.json

Makes a PyTorch trace at least BYTES long by repeating its events, with later times, new ids and new step
numbers. The profiler's formatting is kept.
"""

import re
import sys
from pathlib import Path

COUNTER = re.compile(rb'("ts": |"correlation": |"External id": |"id": |"Ev Idx": |ProfilerStep#)(\d+)')


def main():
    text, wanted_bytes = Path(sys.argv[1]).read_bytes(), int(sys.argv[2])
    begin = text.index(b"[", text.index(b'"traceEvents"')) + 1
    end = list(re.finditer(rb"\}\s*\]", text[begin:]))[-1].start() + begin + 1
    parts = COUNTER.split(text[begin:end])
    keys, numbers = parts[1::3], [int(number) for number in parts[2::3]]
    values = {}
    for key, number in zip(keys, numbers, strict=True):
        values.setdefault(key, []).append(number)
    strides = {key: max(found) - min(found) + 1 for key, found in values.items()}
    output = sys.stdout.buffer
    output.write(text[:begin])
    for copy in range(-(-wanted_bytes // (end - begin))):
        parts[2::3] = [b"%d" % (n + copy * strides[key]) for key, n in zip(keys, numbers, strict=True)]
        output.write(b"," * (copy > 0) + b"".join(parts))
    output.write(text[end:])


if __name__ == "__main__":
    main()

"""Writes a trace whose names would act as HTML, SQL, formulas or terminal codes if they were not escaped."""

from timeline import Timeline

NAMES = [
    "</script><script>window.broken = true</script>",
    '<img src=x onerror="window.broken = true"><!--',
    'it\'s "quoted" | `ticked` [a](b) \\',
    "'); DROP TABLE texts; --",
    "=HYPERLINK(A1)",
    "\x1b[2J\x1b]0;title\x07red\x9b",
    "two\nlines; ]]> &amp;",
]


def write(path, slowdown=1):
    timeline = Timeline()
    for step in range(3):
        timeline.step(step, 10000 * step, 10000 * step + 10000)
        for index, name in enumerate(NAMES):
            at = 10000 * step + 1000 * index
            timeline.operator(name, at, at + 10)
            timeline.kernel(name, at + 1, at + 10, at + 10 + 400 * slowdown)
            timeline.memory(at + 5, 4096 * (at + 1), 512, 512 * (at + 1), 1 << 30)
    return timeline.write(path)

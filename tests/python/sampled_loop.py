"""Writes the trace of a Python loop with its samples, so that a test can state every time."""

from native.raw_trace import OPERATOR, STEP, RawTrace, caller, sample, span

MS = 1_000_000
STEPS, MAIN, OTHER = 10, 100, 101


class Loop:
    """Ten steps. Each has an operator of 10 ms that keeps the GPU busy, and then 10 ms in write_log()."""

    def __init__(self, device):
        self.trace, self.device = RawTrace(), device
        self.records, self.samples, self.kernels = [], [], []
        self.time, self.kernel_ns = 1000 * MS, 10 * MS
        self.main = self.trace.call_site("/src/train.py", "<module>", 30)
        self.forward = self.site("Net.forward", 12)
        self.log = self.trace.call_site(
            "/venv/lib/python3.12/json/__init__.py", "dumps", 231, self.site("write_log", 20)
        )

    def site(self, function, line):
        return self.trace.call_site("/src/train.py", function, line, self.main)

    def look(self, site, length, thread=MAIN, **states):
        """Adds a sample that begins now."""
        self.samples.append(
            sample(thread, self.time, self.time + length, site, **(states or {"running": length}))
        )

    def spend(self, site, length, **states):
        self.look(site, length, **states)
        self.time += length

    def compute(self):
        start = self.time
        self.records += [caller(self.forward), span("aten::mm", start, start + 10 * MS, OPERATOR)]
        if self.device:
            self.records.append(self.trace.launch("gemm", start, start + 1000, len(self.kernels) + 1))
            self.kernels.append(
                self.trace.kernel("gemm", len(self.kernels) + 1, start + 1000, start + self.kernel_ns)
            )
        self.spend(self.forward, 10 * MS)

    def run(self, folder, rest):
        """`rest(number)` adds what each step does after it has computed."""
        for number in range(STEPS):
            start, first = self.time, len(self.records)
            self.compute()
            rest(number)
            self.records.insert(first, span(f"ProfilerStep#{number}", start, self.time, STEP))
        self.compute()
        self.trace.host(*self.records)
        self.trace.host(*self.samples)
        self.trace.device(*self.kernels)
        self.trace.write(folder / "run")
        return folder / "run"

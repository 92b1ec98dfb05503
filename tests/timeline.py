"""Writes small traces in PyTorch's JSON, so that a test can state every time, in microseconds."""

import json

US = 1000


class Timeline:
    def __init__(self, rank=None):
        self.rank = rank
        self.events = []
        self.correlation = 0

    def host(self, category, name, start, end, thread=1, **args):
        span = {"ts": start, "dur": end - start}
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": 100, "tid": thread, **span, "args": args}
        )

    def range(self, name, start, end, thread=1):
        self.host("user_annotation", name, start, end, thread)

    def step(self, number, start, end):
        self.range(f"ProfilerStep#{number}", start, end)

    def operator(self, name, start, end, thread=1, **args):
        self.host("cpu_op", name, start, end, thread, **args)

    def call(self, name, start, end, thread=1):
        self.correlation += 1
        self.host("cuda_runtime", name, start, end, thread, correlation=self.correlation)

    def device(self, category, name, start, end, device=0, stream=7, **args):
        """Add a device event that the latest call launched."""
        args |= {"device": device, "stream": stream, "correlation": self.correlation}
        span = {"ts": start, "dur": end - start}
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": device, "tid": stream, **span, "args": args}
        )

    def kernel(self, name, launch, start, end, thread=1, **where):
        """Add a kernel, and a launch call that starts at `launch` and lasts one microsecond."""
        self.call("cudaLaunchKernel", launch, launch + 1, thread)
        self.device("kernel", name, start, end, **where)

    def memory(self, time, address, size, allocated, reserved):
        args = {"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": size}
        args |= {"Total Allocated": allocated, "Total Reserved": reserved}
        self.events.append({"ph": "i", "name": "[memory]", "pid": 100, "tid": 1, "ts": time, "args": args})

    def write(self, path):
        document = {"schemaVersion": 1, "traceEvents": self.events}
        if self.rank is not None:
            document["distributedInfo"] = {"rank": self.rank}
        path.write_text(json.dumps(document))
        return path

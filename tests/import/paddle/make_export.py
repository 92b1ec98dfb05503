"""Makes export.json.gz with PaddlePaddle on a CPU, and summary.json from Paddle's own statistics of that run.

usage, after `pip install paddlepaddle setuptools`: python make_export.py FOLDER
The files here were made with paddlepaddle 3.3.1.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy
import paddle
from paddle import nn, profiler
from paddle.profiler.profiler_statistic import StatisticData


class Images(paddle.io.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        return numpy.ones([1, 8, 8], "float32"), numpy.array([index % 2], "int64")


def train():
    model = nn.Sequential(nn.Conv2D(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(72, 2))
    optimizer = paddle.optimizer.SGD(0.1, parameters=model.parameters())
    options = {"scheduler": (1, 3), "on_trace_ready": lambda _: None, "profile_memory": True}
    with profiler.Profiler(targets=[profiler.ProfilerTarget.CPU], record_shapes=True, **options) as session:
        for images, labels in paddle.io.DataLoader(Images(), batch_size=4):
            with profiler.RecordEvent("my block"):
                loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            session.step()
    return session


def summarize(result):
    data = StatisticData(result.get_data(), result.get_extra_info())

    def calls_and_time(items):
        return {name: [item.call, item.cpu_time] for name, item in items.items()}

    overview = data.time_range_summary
    return {
        "busy": {kind.name: overview.get_cpu_range_sum(kind) for kind in list(overview.CPUTimeRange)},
        "phases": calls_and_time(data.event_summary.model_perspective_items),
        "operators": calls_and_time(data.event_summary.items),
        "ranges": calls_and_time(data.event_summary.userdefined_items),
        "memory": {
            name: [item.allocation_count, item.allocation_size]
            for name, item in data.memory_summary.allocated_items["Place(cpu)"].items()
        },
        "peak_allocated": data.memory_summary.peak_allocation_values["Place(cpu)"],
    }


def main():
    folder = Path(sys.argv[1])
    session = train()
    plain = folder / "export.json"
    session.export(str(plain), "json")
    (folder / "export.json.gz").write_bytes(gzip.compress(plain.read_bytes(), mtime=0))
    plain.unlink()
    (folder / "summary.json").write_text(json.dumps(summarize(session.profiler_result)) + "\n")


if __name__ == "__main__":
    main()

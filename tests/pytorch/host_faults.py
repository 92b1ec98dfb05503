"""What the first finding should be for each planted fault. It needs only the standard library."""

from dataclasses import dataclass

HOST_KINDS = {
    "garbage_collection",
    "gil",
    "compilation",
    "cpu_contention",
    "dataloader",
    "host_code",
    "outlier_step",
}


@dataclass
class Fault:
    kind: str
    line: str  # for marked_line()
    words: str  # that the evidence or the advice has
    fixed: str = "none"  # the mode without the fault
    device_kind: str = ""  # if the kind is another one with a GPU


def kind_on(device, fault):
    return fault.device_kind if device == "cuda" and fault.device_kind else fault.kind


# The modes of programs/host_faults.py.
FAULTS = {
    "json": Fault("host_code", "json", "in report_metrics (json.dumps"),
    "hook": Fault("host_code", "hook", "it sleeps"),
    "gradient": Fault("host_code", "gradient", "in log_gradient"),
    "worker": Fault("dataloader", "worker", "of the workers' time", fixed="worker_none"),
    "thread": Fault("gil", "thread", "in poll"),
    "crowd": Fault("cpu_contention", "crowd", "in checksum"),
    "copy": Fault("outlier_step", "copy", "copy.deepcopy"),
    "collect": Fault("garbage_collection", "collect", "gc.freeze()"),
    "checkpoint": Fault("outlier_step", "checkpoint", "on saving a checkpoint"),
    "loop": Fault("host_code", "loop", "tiny operators per step", device_kind="launch_bound"),
    "guard": Fault("compilation", "batch.to(device)", "guard failed: self.gain == 'low'", fixed="guard_none"),
}

# The modes of ../shared/programs/habits.py.
HABITS = {
    "log": Fault("host_code", "log", "in write_log", "plain"),
    "select": Fault("host_code", "select", "tiny operators per step", "plain", device_kind="launch_bound"),
    "getitem": Fault("dataloader", "getitem", "Samples.__getitem__", "plain"),
    "save": Fault("outlier_step", "save", "more than a typical step", "plain"),
    "gc": Fault("garbage_collection", "gc.collect()", "longest pause", "plain"),
    "recompile": Fault("compilation", "model(batch).square()", "guard failed: self.scale == 1", "compile"),
}

"""usage: snapshot_speed.py BUILD PYTHON

Times the default report of two memory snapshots of about 100 MB against pickle.load() alone. PyTorch writes
them while it trains a transformer on the simulated device. One has C++ frames too, as by default, and the
other only Python's, and so more entries. Each figure is that of a whole process.
"""

import subprocess
import sys
from pathlib import Path

from import_speed import measure, show

SIMULATE = Path(__file__).resolve().parents[2] / "scripts/simulate"
TRAIN = """
import os, sys, torch
path, stacks = sys.argv[1:]
torch.cuda.memory._record_memory_history(stacks=stacks)
layer = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 12).cuda()
optimizer = torch.optim.AdamW(model.parameters())

def train(steps):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.empty(8, 16, 64, device="cuda")).sum().backward()
        optimizer.step()
    torch.cuda.memory._dump_snapshot(path + ".part")
    return os.path.getsize(path + ".part")

first = train(10)
step_bytes = (train(10) - first) / 10
train(round((100e6 - first) / step_bytes) - 10)
os.rename(path + ".part", path)
"""
LOAD = "import os, pickle, sys; data = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"


def main():
    build, python = map(Path, sys.argv[1:])
    for stacks in "all", "python":
        path = build / f"bench/snapshot/{stacks}-stacks.pickle"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run([SIMULATE, python, "-c", TRAIN, path, stacks], check=True)
        print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB")
        commands = {
            "report": [build / "bin/kernspan", "report", path],
            "pickle.load": [python, "-S", "-c", LOAD, path],
        }
        ours, theirs = measure(commands, rounds=5).values()
        show("time / pickle.load's", ours[0] / theirs[0], 0.5)
        show("memory / pickle.load's", ours[1] / theirs[1], 0.5)


if __name__ == "__main__":
    main()

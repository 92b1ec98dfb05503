"""usage: loops.py epochs|marked

Loops whose steps are easy to miscount, with a model that overrides `parameters`.
"""

import sys
import time

import kernspan
import torch


class Model(torch.nn.Linear):
    def parameters(self):
        return [self.weight]


model = Model(8, 8)
loader = torch.utils.data.DataLoader(torch.randn(12, 8), batch_size=4)
for _ in range(2):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model.train()
    for batch in loader:
        with kernspan.scope("iteration"):
            model(batch).sum().backward()
            optimizer.step()
        if sys.argv[1] == "marked":
            kernspan.step()
    if sys.argv[1] == "epochs":
        model.eval()
        with torch.no_grad():
            for batch in loader:
                model(batch)
        with kernspan.scope("checkpoint"):
            time.sleep(0.01)
    earlier = optimizer  # keep it alive, so that the next optimizer has another address

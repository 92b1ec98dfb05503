"""usage: graphs.py chain|dict"""

import sys

import torch


class Heads(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(3))

    def forward(self, values):
        scaled = values * self.scale
        return {"short": scaled.sum(), "long": [scaled.exp().neg()]}


if sys.argv[1] == "chain":
    value = torch.ones(1, requires_grad=True)
    for _ in range(99_999):
        value = value.neg()
    value.backward()
else:
    Heads()(torch.ones(3))

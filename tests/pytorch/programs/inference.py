"""Runs one forward pass of each model whose counts are known."""

import sys

import kernspan
import torch
import torchvision


class Unknown(torch.nn.Module):
    def forward(self, values):
        return values.sort().values


class Stated(Unknown):
    pass


class Tied(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.one, self.other = torch.nn.Linear(5, 5, bias=False), torch.nn.Linear(5, 5, bias=False)
        self.other.weight = self.one.weight

    def forward(self, values):
        return self.other(self.one(values))


kernspan.register_formula(Stated, lambda module, inputs, output: 7 * output.numel())
with torch.no_grad():
    if sys.argv[1] == "resnet50":
        model = torchvision.models.resnet50().eval()
        for _ in range(2):
            model(torch.zeros(1, 3, 32, 32))
    else:
        torchvision.models.resnet18().eval()(torch.zeros(1, 3, 224, 224))
        torch.nn.ConvTranspose2d(32, 1, 3)(torch.zeros(1, 32, 1, 1))
        torch.nn.functional.scaled_dot_product_attention(*[torch.zeros(1, 12, 64, 64)] * 3)
        for module in Unknown(), Stated(), Tied():
            module(torch.zeros(5))

"""Calls a model that makes modules in each call, and then gives it more layers. Prints how often the recorder
walked through the model in the calls between."""

import torch

walks = 0


class Counted(dict):
    def items(self):
        global walks
        walks += 1
        return super().items()


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList([torch.nn.Linear(4, 4)])
        self.unused = torch.nn.Identity()
        self.unused._modules = Counted()

    def forward(self, values):
        for layer in self.layers[:]:
            values = layer(values)
        return torch.nn.ReLU()(values)


model = Model()
for call in range(10):
    walks = 0 if call == 2 else walks
    model(torch.zeros(4))
print(walks)
model.layers.append(torch.nn.ReLU())
model(torch.zeros(4))
model.layers.insert(2, torch.nn.Sequential(torch.nn.Tanh()))
model(torch.zeros(4))

"""usage: planted.py [CHANGE]

Trains a small transformer. The argument plants one change, of the kinds that a commit makes.
"""

import sys
import time

import torch
from torch import nn
from torch.nn import functional

STEPS, BATCH, LENGTH, WIDTH = 5, 8, 128, 256
change = (sys.argv[1:] or [""])[0]


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)

    def forward(self, values):
        q, k, v = self.qkv(values).unsqueeze(1).chunk(3, -1)
        if change == "attention":
            return ((q @ k.transpose(-1, -2) / 16).softmax(-1) @ v).squeeze(1)
        return functional.scaled_dot_product_attention(q, k, v).squeeze(1)


class Block(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(WIDTH), Attention()
        self.mlp = nn.Sequential(nn.Linear(WIDTH, hidden), nn.GELU(), nn.Linear(hidden, WIDTH))

    def forward(self, values):
        return values + self.mlp(self.attention(self.norm(values)))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = [
            WIDTH,
            8 * WIDTH if change == "wider" else WIDTH,
            *[WIDTH] * (2 if change == "deeper" else 0),
        ]
        self.blocks = nn.Sequential(*map(Block, sizes))

    def forward(self, values):
        return self.blocks(values)


class Data(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        if change == "loading" and index % BATCH == 0:
            time.sleep(0.2)
        return torch.ones(LENGTH, WIDTH)


model = Net().to("cuda", torch.float16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=change != "optimizer")
for batch in torch.utils.data.DataLoader(Data(), BATCH):
    optimizer.zero_grad()
    loss = model(batch.to("cuda", torch.float16)).square().mean()
    loss.backward()
    loss.item()
    if change == "logger":
        time.sleep(0.2)
    optimizer.step()
    torch.cuda.synchronize()

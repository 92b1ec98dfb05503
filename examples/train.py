"""Trains a small image classifier on made-up data."""

import torch
from torch import nn
from torch.utils.data import DataLoader


class Images:
    def __len__(self) -> int:
        return 384

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image = torch.rand(3, 64, 64)
        image = torch.stack([torch.stack([row * 2 - 1 for row in channel]) for channel in image])
        return image, index % 10


layers = nn.Conv2d(3, 64, 3, stride=2), nn.ReLU(), nn.Conv2d(64, 64, 3, stride=2), nn.ReLU(), nn.Flatten()
model = nn.Sequential(*layers, nn.Linear(64 * 15 * 15, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for images, labels in DataLoader(Images(), batch_size=32):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
    loss.backward()
    optimizer.step()

"""loader_epochs.py START_METHOD EPOCHS: trains on a slow dataset, with a new worker in each epoch."""

import sys
import time

import torch


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        time.sleep(0.03)  # reads
        return torch.ones(8)


if __name__ == "__main__":
    model = torch.nn.Linear(8, 8)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    loader = torch.utils.data.DataLoader(Samples(), num_workers=1, multiprocessing_context=sys.argv[1])
    for _ in range(int(sys.argv[2])):
        for batch in loader:  # fetches
            model(batch).sum().backward()
            optimizer.step()

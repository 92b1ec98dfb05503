"""Runs operators that have no formula under torch.profiler, and writes formulas.json."""

import json

import kernspan
import torch
from torch.profiler import profile

dense, sparse = torch.ones(100, 10), torch.eye(100).to_sparse()
lstm = torch.nn.LSTM(8, 8)
with profile(record_shapes=True) as profiler:
    torch.mm(sparse, dense)
    torch.addmm(dense, sparse.to_sparse_csr(), dense)
    torch.einsum("ij,kj->ik", dense, dense)
    lstm(torch.ones(3, 2, 8))[0].sum().backward()
profiler.export_chrome_trace("formulas.json")


class Graph(torch.nn.Module):
    def forward(self, features):
        return torch.mm(sparse, features)


result = kernspan.profile(Graph(), dense)
print(json.dumps([result.macs, result.uncounted]))

"""Modules that launch kernels on the simulated device, and return long before the kernels end."""

import ctypes

import torch

driver = ctypes.CDLL("libcuda.so.1")
context, code = ctypes.c_void_p(), ctypes.c_void_p()
PTX = (
    b".version 7.0\n.target sm_75\n.entry slow() { ret; }\n.entry quick() { ret; }\n.entry back() { ret; }\n"
)
assert not driver.cuInit(0)
assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
assert not driver.cuCtxSetCurrent(context)
assert not driver.cuModuleLoadData(ctypes.byref(code), PTX)


def launch(name):
    function = ctypes.c_void_p()
    assert not driver.cuModuleGetFunction(ctypes.byref(function), code, name.encode())
    assert not driver.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, None, None, None)


class Kernel(torch.autograd.Function):
    @staticmethod
    def forward(_, values, name):
        launch(name)
        return values.clone()

    @staticmethod
    def backward(_, gradient):
        launch("back")
        return gradient, None


class Layer(torch.nn.Module):
    def __init__(self, kernel):
        super().__init__()
        self.kernel = kernel

    def forward(self, values):
        return Kernel.apply(values, self.kernel)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.heavy, self.twice = torch.nn.Linear(2, 2), Layer("slow"), Layer("quick")

    def forward(self, values):
        return self.twice(self.heavy(self.twice(self.first(values))))


model = Model()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(2):
    model(torch.ones(2)).sum().backward()
    assert not driver.cuCtxSynchronize()
    optimizer.step()

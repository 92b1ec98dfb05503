"""Runs Numba kernels, which call the driver through NVIDIA's Python bindings, without the runtime."""

import numpy
from numba import cuda


@cuda.jit
def scale(values):
    index = cuda.grid(1)
    if index < values.size:
        values[index] *= 2


values = cuda.to_device(numpy.ones(1 << 16, numpy.float32))
for _ in range(5):
    scale[256, 256](values)
values.copy_to_host()

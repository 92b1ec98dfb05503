"""Runs CuPy kernels. CuPy links the CUDA runtime statically."""

import cupy
import numpy

scale = cupy.ElementwiseKernel("float32 value", "float32 scaled", "scaled = 2 * value", "scale")
values = cupy.asarray(numpy.ones(1 << 16, numpy.float32))
for _ in range(5):
    values = scale(values)
assert values.get()[0] == 32

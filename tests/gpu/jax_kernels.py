"""A function that XLA fuses into one kernel, with nothing to tune."""

import jax
import numpy

scale = jax.jit(lambda values: 2 * values + 1)
values = jax.device_put(numpy.ones(1 << 16, numpy.float32))
for _ in range(5):
    values = scale(values)
assert numpy.asarray(values)[0] == 63

/* Fills in a KspanShape, the launch configuration that both a launch call and its kernel store. */
#pragma once

#include "kernspan_format.h"

#include <stddef.h>
#include <vector_types.h>

static inline dim3 dimensions(unsigned x, unsigned y, unsigned z)
{
    return (dim3){x, y, z};
}

static inline uint16_t at_most_16_bits(uint64_t value)
{
    return value < UINT16_MAX ? (uint16_t)value : UINT16_MAX;
}

/* Sets the fields one by one. Building a structure and then copying it would stall the CPU on every
 * launch. */
static inline void set_shape(KspanShape *shape, dim3 grid, dim3 block, size_t shared_bytes)
{
    shape->grid_x = grid.x;
    shape->grid_y = at_most_16_bits(grid.y);
    shape->grid_z = at_most_16_bits(grid.z);
    shape->block_x = at_most_16_bits(block.x);
    shape->block_y = at_most_16_bits(block.y);
    shape->block_z = at_most_16_bits(block.z);
    shape->static_shared_bytes = 0;
    shape->dynamic_shared_bytes = shared_bytes < UINT32_MAX ? (uint32_t)shared_bytes : UINT32_MAX;
}

/* The size of a CUDA array. The driver does not tell how much it allocates, so this counts the elements
 * without any padding. */
#pragma once

#include <driver_types.h>

static inline struct cudaExtent flat_extent(size_t width, size_t height)
{
    return (struct cudaExtent){width, height, 0};
}

size_t array_bytes(const struct cudaChannelFormatDesc *format, struct cudaExtent extent, unsigned levels,
                   unsigned flags);

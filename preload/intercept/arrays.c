#include "intercept/arrays.h"

#include <stdbool.h>

/* A block-compressed format describes its pixels as they are after decompression. */
static size_t element_bits(const struct cudaChannelFormatDesc *format)
{
    switch (format->f) {
    case cudaChannelFormatKindUnsignedBlockCompressed1:
    case cudaChannelFormatKindUnsignedBlockCompressed1SRGB:
    case cudaChannelFormatKindUnsignedBlockCompressed4:
    case cudaChannelFormatKindSignedBlockCompressed4:
        return 4;
    default:
        if (format->f > cudaChannelFormatKindUnsignedBlockCompressed1 &&
            format->f <= cudaChannelFormatKindUnsignedBlockCompressed7SRGB)
            return 8;
        return (size_t)format->x + (size_t)format->y + (size_t)format->z + (size_t)format->w;
    }
}

/* Each level of a mipmap halves every size. A dimension that the array does not have is given as 0. */
static size_t size_at(size_t size, unsigned level)
{
    return size >> level ? size >> level : 1;
}

size_t array_bytes(const struct cudaChannelFormatDesc *format, struct cudaExtent extent, unsigned levels,
                   unsigned flags)
{
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        return 0;
    bool depth_counts_layers = flags & (cudaArrayLayered | cudaArrayCubemap);
    size_t elements = 0;
    /* The runtime limits the levels to those that the extent allows. */
    for (unsigned level = 0;; level++) {
        size_t plane = size_at(extent.width, level) * size_at(extent.height, level);
        size_t depth = size_at(extent.depth, depth_counts_layers ? 0 : level);
        elements += plane * depth;
        if (level + 1 >= levels || (plane == 1 && (depth == 1 || depth_counts_layers)))
            return elements * element_bits(format) / 8;
    }
}

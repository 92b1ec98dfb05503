#include "model/row_index.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_SLOT_COUNT = 64
};

static const void *row_at(const void *rows, uint32_t position, size_t row_bytes)
{
    return (const char *)rows + position * row_bytes;
}

/* Returns the slot that holds the row, or else the empty slot where it belongs. */
static uint32_t *slot_of(const RowIndex *index, const void *rows, const void *row, size_t row_bytes)
{
    for (size_t probe = hash_bytes(row, row_bytes);; probe++) {
        uint32_t *slot = &index->slots[probe & (index->slot_count - 1)];
        if (*slot == NONE || memcmp(row_at(rows, *slot, row_bytes), row, row_bytes) == 0)
            return slot;
    }
}

static void grow(RowIndex *index, const void *rows, size_t row_bytes)
{
    RowIndex old = *index;
    index->slot_count = old.slot_count ? 2 * old.slot_count : FIRST_SLOT_COUNT;
    index->slots = memory_new(index->slot_count, sizeof *index->slots);
    for (size_t i = 0; i < index->slot_count; i++)
        index->slots[i] = NONE;
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i] != NONE)
            *slot_of(index, rows, row_at(rows, old.slots[i], row_bytes), row_bytes) = old.slots[i];
    free(old.slots);
}

uint32_t row_index_find(const RowIndex *index, const void *rows, const void *row, size_t row_bytes)
{
    return index->count ? *slot_of(index, rows, row, row_bytes) : NONE;
}

void row_index_add(RowIndex *index, const void *rows, uint32_t position, size_t row_bytes)
{
    if (2 * ++index->count > index->slot_count)
        grow(index, rows, row_bytes);
    *slot_of(index, rows, row_at(rows, position, row_bytes), row_bytes) = position;
}

void row_index_free(RowIndex *index)
{
    free(index->slots);
    *index = (RowIndex){0};
}

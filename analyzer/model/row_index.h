/* A hash index over an array of fixed-size rows, which lets equal rows be stored once. The index holds only
 * positions in the array. Rows are compared byte by byte, so their type must have no padding. */
#pragma once

#include "base/id_map.h"
#include "base/memory.h"

/* A zeroed index is empty. */
typedef struct {
    uint32_t *slots; /* positions of rows, or NONE */
    size_t slot_count, count;
} RowIndex;

/* Returns the position of the indexed row that equals `row`, or NONE. */
uint32_t row_index_find(const RowIndex *index, const void *rows, const void *row, size_t row_bytes);

/* Indexes the row at this position. No row that equals it may be in the index. */
void row_index_add(RowIndex *index, const void *rows, uint32_t position, size_t row_bytes);
void row_index_free(RowIndex *index);

/* Gives the position of `*row` in an ARRAY, and appends the row if it is new. */
#define row_index_intern(index, array, row)                                                                  \
    ({                                                                                                       \
        uint32_t position_ = row_index_find(index, (array)->items, row, sizeof *(array)->items);             \
        if (position_ == NONE) {                                                                             \
            position_ = (array)->count;                                                                      \
            *array_push(array) = *(row);                                                                     \
            row_index_add(index, (array)->items, position_, sizeof *(array)->items);                         \
        }                                                                                                    \
        position_;                                                                                           \
    })

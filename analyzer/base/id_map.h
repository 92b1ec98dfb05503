/* A hash map from a pair of 64-bit integers to an index. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In place of an index: nothing. */
#define NONE UINT32_MAX

typedef struct {
    uint64_t first, second;
    uint32_t value, used;
} IdMapSlot;

/* Empty when zeroed. */
typedef struct {
    IdMapSlot *slots;
    size_t slot_count, count;
} IdMap;

/* Where the key's value is kept, until the next call. A new key's value is NONE. */
uint32_t *id_map_at(IdMap *map, uint64_t first, uint64_t second);

/* The key's value, or NONE. */
uint32_t id_map_get(const IdMap *map, uint64_t first, uint64_t second);
void id_map_free(IdMap *map);

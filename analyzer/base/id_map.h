/* A hash map from a pair of 64-bit integers to an index. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An index that refers to nothing. */
#define NONE UINT32_MAX

typedef struct {
    uint64_t first, second;
    uint32_t value, used;
} IdMapSlot;

/* A zeroed map is empty. */
typedef struct {
    IdMapSlot *slots;
    size_t slot_count, count;
} IdMap;

/* Returns a pointer to the key's value, which is valid until the next call. A new key is added with the value
 * NONE. */
uint32_t *id_map_at(IdMap *map, uint64_t first, uint64_t second);

/* Returns the key's value, or NONE if the map does not have the key. */
uint32_t id_map_get(const IdMap *map, uint64_t first, uint64_t second);
void id_map_free(IdMap *map);

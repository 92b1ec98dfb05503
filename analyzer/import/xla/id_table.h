/* A map from ids to indexes, for ids that mostly count up from a known start. Those are kept in an array, and
 * any other goes into a hash map. */
#pragma once

#include "base/id_map.h"
#include "base/memory.h"

/* Set `first` and `most_near`, and zero the rest. */
typedef struct {
    uint64_t first;
    size_t most_near; /* the greatest length of `near` */
    ARRAY(uint32_t) near;
    IdMap far;
} IdTable;

/* These two work like id_map_at() and id_map_get(). */
static inline uint32_t *id_table_at(IdTable *table, uint64_t id)
{
    if (id - table->first >= table->most_near)
        return id_map_at(&table->far, id, 0);
    while (table->near.count <= id - table->first)
        *array_push(&table->near) = NONE;
    return &table->near.items[id - table->first];
}

static inline uint32_t id_table_get(const IdTable *table, uint64_t id)
{
    return id - table->first < table->near.count ? table->near.items[id - table->first]
                                                 : id_map_get(&table->far, id, 0);
}

static inline void id_table_free(IdTable *table)
{
    array_free(&table->near);
    id_map_free(&table->far);
}

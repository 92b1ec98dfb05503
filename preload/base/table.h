/* A growing hash map from 64-bit keys to 64-bit values, which any thread can read without a lock. A zeroed
 * Table is empty. A key must not be 0, and the value 0 means that the key is absent. The table stays
 * consistent in a forked child, even if another thread was writing to it at the fork. */
#pragma once

#include "base/system.h"

typedef struct {
    uint64_t key, value;
} TableSlot;

typedef struct {
    size_t mask, used;
    TableSlot slots[];
} TableArray;

typedef struct {
    TableArray *array;
} Table;

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    __uint128_t product =
        (__uint128_t)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xd1342543de82ef95));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The hash is never 0, and is the same on every machine and in every run. */
uint64_t hash_bytes(const void *bytes, size_t length);

/* Returns the slot that holds `key`, or the empty slot where it would go. `found` receives that slot's
 * key. */
static inline TableSlot *table_slot(TableArray *array, uint64_t key, uint64_t *found)
{
    for (size_t i = hash_mix(key, 0);; i++) {
        TableSlot *slot = &array->slots[i & array->mask];
        *found = LOAD(slot->key);
        if (*found == key || !*found)
            return slot;
    }
}

static inline uint64_t table_get(Table *table, uint64_t key)
{
    TableArray *array = LOAD(table->array);
    if (!array)
        return 0;
    uint64_t found;
    TableSlot *slot = table_slot(array, key, &found);
    return found ? LOAD(slot->value) : 0;
}

static inline void *table_get_pointer(Table *table, uint64_t key)
{
    return (void *)(uintptr_t)table_get(table, key);
}

/* Sets the value of a key. It does nothing if the table must grow and there is no memory left. */
void table_put(Table *table, uint64_t key, uint64_t value);
void table_clear(Table *table);

/* Unlike table_clear(), this also gives back the keys' slots. No other thread may be reading the table. */
void table_wipe(Table *table);
void table_after_fork(void);

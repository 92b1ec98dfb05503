/* A growing map from words to words that any thread reads with no lock. A zeroed Table is empty. No key may
 * be 0, and the value 0 means absent. It stays whole across a fork, whatever other threads were doing to it.
 */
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

/* Never 0. The same on every machine, and from run to run. */
uint64_t hash_bytes(const void *bytes, size_t length);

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

/* Does nothing if memory has run out. */
void table_put(Table *table, uint64_t key, uint64_t value);
void table_clear(Table *table);
void table_after_fork(void);

#include "base/table.h"

#include <string.h>

enum {
    INITIAL_SLOTS = 64
};

/* Writes are rare, so all tables share one lock. */
static pthread_mutex_t write_lock = PTHREAD_MUTEX_INITIALIZER;

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const char *next = bytes;
    uint64_t hash = length, words[2];
    for (; length >= sizeof words; next += sizeof words, length -= sizeof words) {
        memcpy(words, next, sizeof words);
        hash = hash_mix(words[0] ^ hash, words[1]);
    }
    words[0] = words[1] = 0;
    memcpy(words, next, length);
    return hash_mix(words[0] ^ hash, words[1]) | 1;
}

static void insert(TableArray *array, uint64_t key, uint64_t value)
{
    uint64_t found;
    TableSlot *slot = table_slot(array, key, &found);
    STORE(slot->value, value);
    if (!found) {
        array->used++;
        STORE(slot->key, key);
    }
}

/* Returns a copy with twice as many slots. The old array is never freed, because a reader may still be using
 * it. This wastes little: all old arrays together are smaller than the new one. */
static TableArray *copy_to_larger_array(const TableArray *old)
{
    size_t slots = old ? 2 * (old->mask + 1) : INITIAL_SLOTS;
    TableArray *array = permanent_memory(sizeof *array + slots * sizeof(TableSlot));
    if (!array)
        return NULL;
    array->mask = slots - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i].key && old->slots[i].value)
            insert(array, old->slots[i].key, old->slots[i].value);
    return array;
}

void table_put(Table *table, uint64_t key, uint64_t value)
{
    if (!key || table_get(table, key) == value)
        return;
    LOCKED(&write_lock);
    TableArray *array = table->array;
    if (!array || array->used > array->mask / 2) {
        array = copy_to_larger_array(array);
        if (!array)
            return;
        STORE(table->array, array);
    }
    insert(array, key, value);
}

void table_clear(Table *table)
{
    LOCKED(&write_lock);
    for (size_t i = 0; table->array && i <= table->array->mask; i++)
        STORE(table->array->slots[i].value, 0);
}

void table_wipe(Table *table)
{
    LOCKED(&write_lock);
    if (!table->array)
        return;
    memset(table->array->slots, 0, (table->array->mask + 1) * sizeof(TableSlot));
    table->array->used = 0;
}

void table_after_fork(void)
{
    pthread_mutex_init(&write_lock, NULL);
}

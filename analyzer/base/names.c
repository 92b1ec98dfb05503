#include "base/names.h"

#include "base/hash.h"

#include <stdlib.h>

enum {
    FIRST_SLOTS = 64,
    PREFETCH_DISTANCE = 16,
    BLOCK_BYTES = 32 << 10
};

/* An id is less than the number of slots, so the high bits of a slot are free. They hold the high bits of the
 * text's hash. A look-up can then skip nearly every other text's slot without reading its entry. */
static void grow_slots(Names *names)
{
    free(names->slots);
    names->slot_count = FIRST_SLOTS;
    while (names->slot_count <= names->entries.count * 2)
        names->slot_count *= 2;
    names->slots = memory_zeroed(names->slot_count, sizeof *names->slots);
    uint32_t mask = names->slot_count - 1;
    for (size_t i = 0; i < names->entries.count; i++) {
        uint32_t hash = names->entries.items[i].hash, slot = hash & mask;
        if (i + PREFETCH_DISTANCE < names->entries.count)
            __builtin_prefetch(&names->slots[names->entries.items[i + PREFETCH_DISTANCE].hash & mask]);
        while (names->slots[slot] != NO_NAME)
            slot = (slot + 1) & mask;
        names->slots[slot] = (hash & ~mask) | (i + 1);
    }
}

static const char *store_text(Names *names, const char *text, size_t length)
{
    if (length >= names->spare_bytes) {
        names->spare_bytes = length < BLOCK_BYTES ? BLOCK_BYTES : length + 1;
        names->spare = memory_new(names->spare_bytes, 1);
        *array_push(&names->blocks) = names->spare;
    }
    char *copy = memcpy(names->spare, text, length);
    copy[length] = '\0';
    names->spare += length + 1;
    names->spare_bytes -= length + 1;
    return copy;
}

NameId names_intern(Names *names, const char *text, size_t length)
{
    if (length == 0)
        return NO_NAME;
    if (names->entries.count * 2 >= names->slot_count)
        grow_slots(names);
    uint32_t hash = hash_bytes(text, length);
    uint32_t mask = names->slot_count - 1, slot = hash & mask;
    for (; names->slots[slot] != NO_NAME; slot = (slot + 1) & mask) {
        NameId id = names->slots[slot] ^ (hash & ~mask);
        if (id > mask)
            continue;
        const Name *name = &names->entries.items[id - 1];
        if (name->length == length && memcmp(name->text, text, length) == 0)
            return id;
    }
    *array_push(&names->entries) = (Name){store_text(names, text, length), length, hash};
    names->slots[slot] = (hash & ~mask) | names->entries.count;
    return names->entries.count;
}

void names_trim(Names *names)
{
    free(names->slots);
    names->slots = NULL;
    names->slot_count = 0;
}

void names_free(Names *names)
{
    ARRAY_FOR_EACH (block, &names->blocks)
        free(*block);
    array_free(&names->blocks);
    array_free(&names->entries);
    free(names->slots);
    *names = (Names){0};
}

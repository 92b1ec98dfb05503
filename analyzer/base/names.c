#include "base/names.h"

#include "base/hash.h"

#include <stdlib.h>

enum {
    FIRST_SLOTS = 64,
    BLOCK_BYTES = 32 << 10
};

static void grow_slots(Names *names)
{
    free(names->slots);
    names->slot_count = names->slot_count ? names->slot_count * 2 : FIRST_SLOTS;
    names->slots = memory_zeroed(names->slot_count, sizeof *names->slots);
    size_t mask = names->slot_count - 1;
    for (size_t i = 0; i < names->entries.count; i++) {
        size_t slot = names->entries.items[i].hash & mask;
        while (names->slots[slot] != NO_NAME)
            slot = (slot + 1) & mask;
        names->slots[slot] = i + 1;
    }
}

static const char *keep_text(Names *names, const char *text, size_t length)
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
    size_t mask = names->slot_count - 1;
    size_t slot = hash & mask;
    for (; names->slots[slot] != NO_NAME; slot = (slot + 1) & mask) {
        const Name *name = &names->entries.items[names->slots[slot] - 1];
        if (name->hash == hash && name->length == length && memcmp(name->text, text, length) == 0)
            return names->slots[slot];
    }
    *array_push(&names->entries) = (Name){keep_text(names, text, length), length, hash};
    return names->slots[slot] = names->entries.count;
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

#include "base/id_map.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>

enum {
    FIRST_SLOTS = 16
};

static IdMapSlot *slot_of(const IdMap *map, uint64_t first, uint64_t second)
{
    const uint64_t key[] = {first, second};
    size_t mask = map->slot_count - 1;
    for (size_t i = hash_bytes(key, sizeof key) & mask;; i = (i + 1) & mask) {
        IdMapSlot *slot = &map->slots[i];
        if (!slot->used || (slot->first == first && slot->second == second))
            return slot;
    }
}

static void grow(IdMap *map)
{
    IdMap old = *map;
    map->slot_count = old.slot_count ? old.slot_count * 2 : FIRST_SLOTS;
    map->slots = memory_zeroed(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].used)
            *slot_of(map, old.slots[i].first, old.slots[i].second) = old.slots[i];
    free(old.slots);
}

uint32_t *id_map_at(IdMap *map, uint64_t first, uint64_t second)
{
    if (map->count * 3 >= map->slot_count * 2)
        grow(map);
    IdMapSlot *slot = slot_of(map, first, second);
    if (!slot->used) {
        *slot = (IdMapSlot){first, second, NONE, 1};
        map->count++;
    }
    return &slot->value;
}

uint32_t id_map_get(const IdMap *map, uint64_t first, uint64_t second)
{
    if (map->count == 0)
        return NONE;
    const IdMapSlot *slot = slot_of(map, first, second);
    return slot->used ? slot->value : NONE;
}

void id_map_free(IdMap *map)
{
    free(map->slots);
    *map = (IdMap){0};
}

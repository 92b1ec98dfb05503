#include "trace/known_stacks.h"

#include "base/table.h"
#include "trace/unwinder.h"

enum {
    MOST_BYTES = 2 << 20,
    MOST_LOOKUPS = 32
};

/* It never changes. One with no addresses and the id 0 stands for a stack whose places could not be found. */
typedef struct {
    uint32_t id, count;
    ReturnAddress returns[];
} Entry;

static Table entries;
static size_t used_bytes;

/* Stacks with the same frame address form a tree: the first address that differs from an entry's leads to the
 * next entry. A place is read only if those before it match, so it is always in a live frame. */
KnownStack known_stacks_find(const void *frame)
{
    uint64_t key = (uintptr_t)frame;
    for (int lookups = 0; lookups < MOST_LOOKUPS; lookups++) {
        const Entry *entry = table_get_pointer(&entries, key);
        if (!entry)
            return (KnownStack){.key = key};
        const ReturnAddress *at = entry->returns, *end = at + entry->count;
        while (at < end && *at->place == at->content)
            at++;
        if (at == end)
            return (KnownStack){.id = entry->id};
        key = hash_mix(key, (uintptr_t)*at->place);
    }
    return (KnownStack){0};
}

void known_stacks_add(KnownStack stack, const void *frame, void *const addresses[], size_t count)
{
    size_t bytes = sizeof(Entry) + count * sizeof(ReturnAddress);
    if (!stack.key || LOAD(used_bytes) >= MOST_BYTES)
        return;
    ADD(used_bytes, bytes);
    Entry *entry = permanent_memory(bytes);
    if (!entry)
        return;
    if (unwinder_find_places(frame, addresses, count, entry->returns))
        *entry = (Entry){stack.id, count};
    table_put(&entries, stack.key, (uintptr_t)entry);
}

void known_stacks_clear(void)
{
    table_clear(&entries);
}

#include "trace/known_stacks.h"

#include "base/table.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <ucontext.h>

enum {
    MOST_BYTES = 2 << 20,
    MOST_LOOKUPS = 32
};

typedef struct {
    void *const *place;
    const void *address;
} ReturnAddress;

/* It never changes. One with no addresses and the id 0 stands for a stack whose places could not be found. */
typedef struct {
    uint32_t id, count;
    ReturnAddress returns[];
} Entry;

static Table entries;
static size_t used_bytes;
static __typeof__(&unw_init_local) init_cursor;
static __typeof__(&unw_get_reg) read_register;
static __typeof__(&unw_step) step_out;

/* The header renames each function for the architecture. */
#define QUOTED(name) #name
#define FIND(library, function) (__typeof__(&(function)))dlsym(library, QUOTED(function))

void known_stacks_load(void *library)
{
    STORE(init_cursor, FIND(library, unw_init_local));
    STORE(read_register, FIND(library, unw_get_reg));
    STORE(step_out, FIND(library, unw_step));
}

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
        while (at < end && *at->place == at->address)
            at++;
        if (at == end)
            return (KnownStack){.id = entry->id};
        key = hash_mix(key, (uintptr_t)*at->place);
    }
    return (KnownStack){0};
}

/* A call leaves its return address just below the caller's stack pointer. A signal's frame does not. */
static bool find_places(unw_cursor_t *cursor, const void *frame, void *const addresses[], size_t count,
                        ReturnAddress returns[])
{
    for (size_t found = 0; found < count;) {
        unw_word_t stack_pointer;
        if (LOAD(step_out)(cursor) <= 0 || LOAD(read_register)(cursor, UNW_REG_SP, &stack_pointer) != 0)
            return false;
        void *const *place = (void *const *)stack_pointer - 1;
        if (found == 0 && (const void *)place < frame)
            continue;
        if ((found > 0 && place <= returns[found - 1].place) || *place != addresses[found])
            return false;
        returns[found] = (ReturnAddress){place, addresses[found]};
        found++;
    }
    return true;
}

void known_stacks_add(KnownStack stack, const void *frame, void *const addresses[], size_t count)
{
    size_t bytes = sizeof(Entry) + count * sizeof(ReturnAddress);
    if (!stack.key || !LOAD(init_cursor) || !LOAD(read_register) || !LOAD(step_out) ||
        LOAD(used_bytes) >= MOST_BYTES)
        return;
    ADD(used_bytes, bytes);
    Entry *entry = permanent_memory(bytes);
    if (!entry)
        return;
    ucontext_t context;
    unw_cursor_t cursor;
    if (getcontext(&context) == 0 && LOAD(init_cursor)(&cursor, (unw_context_t *)&context) == 0 &&
        find_places(&cursor, frame, addresses, count, entry->returns))
        *entry = (Entry){stack.id, count};
    table_put(&entries, stack.key, (uintptr_t)entry);
}

void known_stacks_clear(void)
{
    table_clear(&entries);
}

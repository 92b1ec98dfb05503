#include "trace/stacks.h"

#include "base/table.h"
#include "trace/definitions.h"
#include "trace/objects.h"

#include <dlfcn.h>

/* Bounds the memory and the disk that a program with ever new stacks can take. */
enum {
    MOST_STACKS = 1 << 18
};

int (*stacks_backtrace)(void **, int);
THREAD_LOCAL bool stacks_unwinding;

static Table by_hash;
static uint32_t last_id;
static bool unusable;

/* Set by the linker. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

/* Linked or global, libunwind would take over the program's exceptions. */
void stacks_load(void)
{
    if (LOAD(unusable))
        return;
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    void *backtrace = library ? dlsym(library, "unw_backtrace") : NULL;
    dlerror();
    STORE(stacks_backtrace, backtrace);
    if (!backtrace && !EXCHANGE(unusable, true))
        note("Stacks are missing, because libunwind.so.8 is not installed (Debian and Ubuntu: libunwind8).");
}

/* The products do not wait for one another, which makes this several times as fast as a chained hash. */
static uint64_t hash_addresses(void *const *addresses, size_t count)
{
    uint64_t sum = 0, position = 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        position += UINT64_C(0x2545f4914f6cdd1d);
        sum += hash_mix((uintptr_t)addresses[i] + position, (uintptr_t)addresses[i + 1] - position);
    }
    return hash_mix(sum + count, (uintptr_t)addresses[count - 1]) | 1;
}

uint32_t stacks_intern(void *const *addresses, size_t count)
{
    for (; count && (const char *)*addresses >= __ehdr_start && (const char *)*addresses < __etext; count--)
        addresses++;
    if (!count)
        return 0;
    uint64_t hash = hash_addresses(addresses, count);
    uint32_t id = (uint32_t)table_get(&by_hash, hash);
    if (LIKELY(id) || LOAD(last_id) >= MOST_STACKS)
        return id;

    KspanStack record = {.id = ADD(last_id, 1)};
    if (record.id == MOST_STACKS)
        note("The program has more than %d different stacks; calls from further ones have none.",
             MOST_STACKS);
    if (!objects_define(addresses, count) ||
        !definitions_write(KSPAN_STACK, &record, sizeof record, addresses, count * sizeof *addresses))
        return 0;
    table_put(&by_hash, hash, record.id);
    return record.id;
}

void stacks_forget_addresses(void)
{
    objects_forget();
    table_clear(&by_hash);
}

void stacks_after_fork(void)
{
    /* Another thread may have held libunwind's locks. The parent had called CUDA, so the child cannot. */
    unusable |= stacks_backtrace != NULL;
    stacks_backtrace = NULL;
}

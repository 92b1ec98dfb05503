#include "trace/stacks.h"

#include "base/table.h"
#include "trace/definitions.h"
#include "trace/objects.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

/* Limits the memory and disk space used for a program that keeps producing new stacks. */
enum {
    MAX_STACKS = 1 << 18
};

int (*stacks_backtrace)(void **, int);
THREAD_LOCAL bool stacks_unwinding;

static Table by_hash;
static uint32_t last_id;
static bool unusable;
static uint64_t multipliers[MAX_FRAMES];

/* The linker sets these to the start of the recorder's library and the end of its code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static void choose_multipliers(void)
{
    for (size_t i = 0; i < MAX_FRAMES; i++)
        multipliers[i] = hash_mix(hash_mix(i, 0), i) | 1;
}

/* libunwind is opened with RTLD_LOCAL: if it were linked or global, it would also handle the program's C++
 * exceptions. It takes a lock when a thread exits, which crashes under ThreadSanitizer. In that case the C
 * library's slower backtrace() is used instead. */
static void *find_backtrace(void)
{
    bool sanitized = dlsym(RTLD_DEFAULT, "__tsan_init");
    void *library = dlopen(sanitized ? LIBC_SO : "libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    void *backtrace = library ? dlsym(library, sanitized ? "backtrace" : "unw_backtrace") : NULL;
    dlerror();
    return backtrace;
}

void stacks_load(void)
{
    if (LOAD(unusable))
        return;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_multipliers);
    void *backtrace = find_backtrace();
    STORE(stacks_backtrace, backtrace);
    if (!backtrace && !EXCHANGE(unusable, true))
        note("Stacks are missing, because libunwind.so.8 is not installed (Debian and Ubuntu: libunwind8).");
}

/* Uses one multiplication per frame. They are independent, so the CPU can overlap them. */
static uint64_t hash_addresses(void *const *addresses, size_t count)
{
    uint64_t sum = count;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        sum += (uintptr_t)addresses[i] * multipliers[i];
    return sum ? sum : 1;
}

uint32_t stacks_intern(void *const *addresses, size_t count)
{
    /* Skip the recorder's own frames. */
    for (; count && (const char *)*addresses >= __ehdr_start && (const char *)*addresses < __etext; count--)
        addresses++;
    if (!count)
        return 0;
    uint64_t hash = hash_addresses(addresses, count);
    uint32_t id = (uint32_t)table_get(&by_hash, hash);
    if (LIKELY(id) || LOAD(last_id) >= MAX_STACKS)
        return id;

    KspanStack record = {.id = ADD(last_id, 1)};
    if (record.id == MAX_STACKS)
        note("The program has more than %d different stacks; calls from further ones have none.", MAX_STACKS);
    if (!objects_define(addresses, count) ||
        !definitions_write(KSPAN_STACK, &record, sizeof record, addresses, count * sizeof *addresses))
        return 0;
    table_put(&by_hash, hash, record.id);
    return record.id;
}

void stacks_clear_cache(void)
{
    objects_clear_cache();
    table_clear(&by_hash);
}

void stacks_after_fork(void)
{
    /* If the parent has loaded libunwind, another thread may have held its locks at the fork, so the child
     * must not use it. Nothing is lost: that parent had called CUDA, so the child cannot use CUDA. */
    unusable |= stacks_backtrace != NULL;
    stacks_backtrace = NULL;
}

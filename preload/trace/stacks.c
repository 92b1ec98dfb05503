#include "trace/stacks.h"

#include "base/libraries.h"
#include "base/table.h"
#include "internal_unwinder.h"
#include "trace/definitions.h"
#include "trace/known_stacks.h"
#include "trace/objects.h"
#include "trace/unwinder.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

/* Limits the memory and disk space used for a program that keeps producing new stacks. */
enum {
    MAX_STACKS = 1 << 18,
    MAX_FRAMES = 128
};

static Backtrace stacks_backtrace; /* NULL while stacks are not available */
THREAD_LOCAL bool stacks_unwinding;

static Table by_hash;
static uint32_t last_id;
static bool unusable;
static uint64_t multipliers[MAX_FRAMES];

static void choose_multipliers(void)
{
    for (size_t i = 0; i < MAX_FRAMES; i++)
        multipliers[i] = hash_mix(hash_mix(i, 0), i) | 1;
}

/* libunwind takes a lock when a thread exits, which crashes under ThreadSanitizer. In that case the C
 * library's slower backtrace() is used instead. */
static Backtrace find_backtrace(void)
{
    void *libc = dlsym(RTLD_DEFAULT, "__tsan_init") ? dlopen(LIBC_SO, RTLD_NOW | RTLD_LOCAL) : NULL;
    Backtrace backtrace = libc ? (Backtrace)dlsym(libc, "backtrace") : unwinder_load();
    dlerror();
    return backtrace;
}

void stacks_load(void)
{
    if (LOAD(unusable))
        return;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_multipliers);
    Backtrace backtrace = find_backtrace();
    STORE(stacks_backtrace, backtrace);
    if (!backtrace && !EXCHANGE(unusable, true))
        note("Stacks are missing, because " UNWINDER_LIBRARY
             " is not installed (Debian and Ubuntu: " UNWINDER_PACKAGE ").");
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

bool stacks_may_interrupt_recorder(void)
{
    Backtrace backtrace = LOAD(stacks_backtrace);
    if (!backtrace || stacks_unwinding)
        return true;
    void *addresses[MAX_FRAMES];
    stacks_unwinding = true;
    int count = backtrace(addresses, MAX_FRAMES);
    stacks_unwinding = false;
    for (int i = 1; i < count; i++)
        if (is_in_recorder(addresses[i]) && !is_in_recorder(addresses[i - 1]))
            return true;
    return false;
}

static uint32_t intern(void *const *addresses, size_t count)
{
    /* Skip the recorder's own frames. */
    for (; count && is_in_recorder(*addresses); count--)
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

/* It is not inlined, so that its frame is its own. */
__attribute__((noinline)) uint32_t stacks_take(void)
{
    Backtrace backtrace = LOAD(stacks_backtrace);
    if (!backtrace)
        return 0;
    const void *frame = __builtin_frame_address(0);
    KnownStack stack = known_stacks_find(frame);
    if (LIKELY(stack.id))
        return stack.id;
    void *addresses[MAX_FRAMES];
    PRESERVE_THREAD_STATE;
    stacks_unwinding = true;
    int count = backtrace(addresses, MAX_FRAMES);
    stacks_unwinding = false;
    stack.id = count > 0 ? intern(addresses, (size_t)count) : 0;
    if (stack.id && count > 1) {
        stacks_unwinding = true;
        known_stacks_add(stack, frame, addresses + 1, (size_t)count - 1);
        stacks_unwinding = false;
    }
    return stack.id;
}

void stacks_clear_cache(void)
{
    known_stacks_clear();
    objects_clear_cache();
    table_clear(&by_hash);
}

void stacks_after_fork(void)
{
    /* If the parent has loaded the unwinder, another thread may have held its locks at the fork, so the child
     * must not use it. Nothing is lost: that parent had called CUDA, so the child cannot use CUDA. */
    unusable |= stacks_backtrace != NULL;
    stacks_backtrace = NULL;
}

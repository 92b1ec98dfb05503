#include "base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* An array of MAPPED_BYTES or more is a mapping, which can grow without a copy. One of HUGE_BYTES or more
 * asks for huge pages, because page faults would otherwise be most of the cost of filling it. */
enum {
    FIRST_CAPACITY = 8,
    MAPPED_BYTES = 256 << 10,
    HUGE_PAGE_BYTES = 2 << 20,
    HUGE_BYTES = 8 << 20,
    MOST_REUSED_BYTES = 32 << 20, /* the highest threshold that glibc takes */
    MOST_SPARE_MAPPINGS = 128
};

static void (*exhaustion_handler)(void);

void memory_tune(void)
{
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, HUGE_BYTES);
}

/* The mappings of arrays that were released while blocks are reused. */
static struct {
    pthread_mutex_t lock;
    bool is_on;
    size_t count;
    struct {
        void *items;
        size_t bytes;
    } mappings[MOST_SPARE_MAPPINGS];
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

void memory_reuse_blocks(bool reuses)
{
    if (spares.is_on == reuses)
        return;
    spares.is_on = reuses;
    mallopt(M_MMAP_THRESHOLD, reuses ? MOST_REUSED_BYTES : MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, reuses ? INT32_MAX : HUGE_BYTES);
    mallopt(M_TOP_PAD, reuses ? 2 * MOST_REUSED_BYTES : MAPPED_BYTES / 2);
    for (; spares.count > 0; spares.count--)
        munmap(spares.mappings[spares.count - 1].items, spares.mappings[spares.count - 1].bytes);
    if (!reuses)
        malloc_trim(0);
}

/* Takes the smallest spare that has *bytes, and sets *bytes to its size. Returns NULL if there is none. */
static void *take_spare(size_t *bytes)
{
    if (!spares.is_on)
        return NULL;
    pthread_mutex_lock(&spares.lock);
    size_t best = spares.count;
    for (size_t i = 0; i < spares.count; i++)
        if (spares.mappings[i].bytes >= *bytes &&
            (best == spares.count || spares.mappings[i].bytes < spares.mappings[best].bytes))
            best = i;
    void *items = best < spares.count ? spares.mappings[best].items : NULL;
    if (items) {
        *bytes = spares.mappings[best].bytes;
        spares.mappings[best] = spares.mappings[--spares.count];
    }
    pthread_mutex_unlock(&spares.lock);
    return items;
}

static void release_mapping(void *items, size_t bytes)
{
    pthread_mutex_lock(&spares.lock);
    bool is_kept = spares.is_on && spares.count < MOST_SPARE_MAPPINGS && bytes <= MOST_REUSED_BYTES;
    if (is_kept)
        spares.mappings[spares.count++] = (__typeof__(*spares.mappings)){items, bytes};
    pthread_mutex_unlock(&spares.lock);
    if (!is_kept)
        munmap(items, bytes);
}

void memory_on_exhaustion(void (*handler)(void))
{
    exhaustion_handler = handler;
}

void memory_exhausted(void)
{
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

static void *checked(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

static size_t bytes_of(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        memory_exhausted();
    return bytes ? bytes : 1;
}

static void *with_huge_pages(void *block, size_t bytes)
{
    if (bytes >= HUGE_BYTES) {
        size_t skipped = -(uintptr_t)block % HUGE_PAGE_BYTES;
        madvise((char *)block + skipped, (bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
    }
    return block;
}

void *memory_new(size_t count, size_t size)
{
    size_t bytes = bytes_of(count, size);
    return with_huge_pages(checked(malloc(bytes)), bytes);
}

void *memory_zeroed(size_t count, size_t size)
{
    size_t bytes = bytes_of(count, size);
    return with_huge_pages(checked(calloc(bytes, 1)), bytes);
}

uint32_t *memory_new_indexes(size_t count)
{
    return memset(memory_new(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return checked(realloc(block, bytes_of(count, size)));
}

char *memory_copy_text(const char *text, size_t length)
{
    char *copy = memory_new(length + 1, 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *memory_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    return text;
}

/* If the size is a whole number of huge pages, the kernel aligns the mapping, and its pages stay huge when it
 * moves. */
static size_t mapped_size(size_t bytes)
{
    return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

static void *grow_mapping(void *items, size_t old_bytes, size_t bytes)
{
    void *grown =
        old_bytes >= MAPPED_BYTES
            ? mremap(items, mapped_size(old_bytes), mapped_size(bytes), MREMAP_MAYMOVE)
            : mmap(NULL, mapped_size(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown == MAP_FAILED)
        memory_exhausted();
    if (bytes >= HUGE_BYTES)
        madvise(grown, mapped_size(bytes), MADV_HUGEPAGE);
    if (old_bytes && old_bytes < MAPPED_BYTES) {
        memcpy(grown, items, old_bytes);
        free(items);
    }
    return grown;
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t old_bytes = *capacity * item_size;
    size_t grown_capacity = *capacity ? *capacity + *capacity / 2 + 1 : FIRST_CAPACITY;
    *capacity = wanted > grown_capacity ? wanted : grown_capacity;
    size_t bytes = bytes_of(*capacity, item_size);
    if (bytes < MAPPED_BYTES)
        return memory_resize(items, bytes, 1);
    size_t spare_bytes = mapped_size(bytes);
    void *spare =
        old_bytes >= MAPPED_BYTES && mapped_size(old_bytes) == spare_bytes ? NULL : take_spare(&spare_bytes);
    if (!spare)
        return grow_mapping(items, old_bytes, bytes);
    if (old_bytes)
        memcpy(spare, items, old_bytes);
    array_release(items, old_bytes);
    *capacity = spare_bytes / item_size;
    return spare;
}

void array_release(void *items, size_t bytes)
{
    if (bytes < MAPPED_BYTES)
        free(items);
    else
        release_mapping(items, mapped_size(bytes));
}

/* Allocation that does not fail, and arrays that grow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The handler runs, on any thread, when memory cannot be had, and must not return. The default aborts. */
void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);

/* Keeps large blocks out of the heap. Left to itself, glibc moves them there, and each file's buffers then
 * lie stranded between the rows that outlive them. */
void memory_tune(void);

/* What these return is released with free(). */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *memory_copy_text(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *memory_format(const char *format, ...);

/* For a pass over an array too large for the cache: the processor's own prefetching does not look far enough.
 */
static inline void memory_read_ahead(const void *item)
{
    enum {
        AHEAD_BYTES = 4096
    };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point past the array, which a pointer's sum must not
    __builtin_prefetch((const void *)((uintptr_t)item + AHEAD_BYTES));
}

/* An array is empty when zeroed. Growing moves its items, and large ones are remapped, not copied, so they
 * must be released with array_free(). */
#define ARRAY(Type)                                                                                          \
    struct {                                                                                                 \
        __typeof__(Type) *items;                                                                             \
        size_t count, capacity;                                                                              \
    }

#define array_reserve(array, wanted)                                                                         \
    ((wanted) > (array)->capacity ? (void)((array)->items = array_grow((array)->items, &(array)->capacity,   \
                                                                       wanted, sizeof *(array)->items))      \
                                  : (void)0)

/* Adds an item and points at it. The item is not initialized. */
#define array_push(array) (array_reserve(array, (array)->count + 1), &(array)->items[(array)->count++])

/* Makes the array this long. New items are not initialized. */
#define array_resize(array, length) (array_reserve(array, length), (void)((array)->count = (length)))

#define array_free(array)                                                                                    \
    (array_release((array)->items, (array)->capacity * (sizeof *(array)->items)),                            \
     (void)((array)->items = NULL), (void)((array)->count = (array)->capacity = 0))

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define ARRAY_FOR_EACH(item, array)                                                                          \
    for (__typeof__(*(array)->items) *item = (array)->items,                                                 \
                                     *item##_end = item ? item + (array)->count : item;                      \
         item != item##_end; item++)
// NOLINTEND(bugprone-macro-parentheses)

__attribute__((returns_nonnull)) void *array_grow(void *items, size_t *capacity, size_t wanted,
                                                  size_t item_size);
void array_release(void *items, size_t bytes);

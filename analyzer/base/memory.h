/* Allocation that never returns NULL, and arrays that grow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Sets the function that runs, on any thread, when memory runs out. It must not return. The default aborts.
 */
void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);

/* Makes glibc map every large block separately. By default it starts to put them in the heap, where one
 * file's buffers cannot be returned to the system because longer-lived rows lie around them. */
void memory_tune(void);

/* While this is on, large blocks that are freed stay with the process. That suits work that needs the same
 * memory again and again, for which fresh pages would cost a third of the time. Call it while no other thread
 * runs. */
void memory_reuse_blocks(bool reuses);

/* The caller releases the result of each of these with free(). */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) uint32_t *memory_new_indexes(size_t count); /* each is NONE */
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *memory_copy_text(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *memory_format(const char *format, ...);

/* Prefetches the memory after an item. Use it in a pass over an array that is too large for the cache, where
 * the processor's own prefetching does not look far enough ahead. */
static inline void memory_read_ahead(const void *item)
{
    enum {
        AHEAD_BYTES = 4096
    };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic past the array's end is undefined
    __builtin_prefetch((const void *)((uintptr_t)item + AHEAD_BYTES));
}

/* A growing array. A zeroed one is empty. Growing may move its items. A large array is a mapping and not a
 * heap block, so release every array with array_free(), never with free(). */
#define ARRAY(Type)                                                                                          \
    struct {                                                                                                 \
        __typeof__(Type) *items;                                                                             \
        size_t count, capacity;                                                                              \
    }

#define array_reserve(array, wanted)                                                                         \
    ((wanted) > (array)->capacity ? (void)((array)->items = array_grow((array)->items, &(array)->capacity,   \
                                                                       wanted, sizeof *(array)->items))      \
                                  : (void)0)

/* Adds an item and returns a pointer to it. The item is not initialized. */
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

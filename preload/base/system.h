/* System services for the recorder, in forms that do not disturb the program: clocks, private memory, file
 * descriptors with high numbers, and messages. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))
/* A symbol of the Python interpreter. Its address is NULL in a process that did not start with one. */
#define FROM_PYTHON __attribute__((weak, visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Atomic access to values that another thread, or a reader of the trace file, may read without a lock. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), (value), __ATOMIC_ACQ_REL)
#define SET_BITS(place, bits) __atomic_fetch_or(&(place), (bits), __ATOMIC_ACQ_REL)
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), (value), __ATOMIC_ACQ_REL)
/* STORE() only keeps earlier stores before it. Arm may still show a later one first, unless this is between.
 */
#define ORDER_STORES() __atomic_thread_fence(__ATOMIC_RELEASE)

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

static inline uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

static inline uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND_NS), .tv_nsec = (long)(ns % SECOND_NS)};
}

static inline size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

typedef struct {
    int error, cancel_state;
} SavedThreadState;

static inline SavedThreadState save_thread_state(void)
{
    SavedThreadState saved = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
    return saved;
}

static inline void restore_thread_state(const SavedThreadState *saved)
{
    pthread_setcancelstate(saved->cancel_state, NULL);
    errno = saved->error;
}

/* Put this at the start of every slow path. Until the end of the scope, the thread cannot be cancelled, and
 * errno is restored at the end. */
#define PRESERVE_THREAD_STATE                                                                                \
    __attribute__((cleanup(restore_thread_state), unused)) const SavedThreadState saved_state =              \
        save_thread_state()

static inline void unlock_at_scope_end(pthread_mutex_t *const *lock)
{
    pthread_mutex_unlock(*lock);
}

/* Holds the mutex until the end of the scope. Code that holds a lock must not call the dynamic loader: the
 * loader has its own lock, and the two could deadlock. */
#define LOCKED(mutex)                                                                                        \
    __attribute__((cleanup(unlock_at_scope_end), unused)) pthread_mutex_t *const held =                      \
        (pthread_mutex_lock(mutex), (mutex))

/* Returns zeroed memory that is never freed, or NULL if there is none left. It comes from mmap, so neither
 * the program's malloc nor a leak checker sees it. */
void *permanent_memory(size_t bytes);
char *permanent_text(const char *text, size_t length);
void system_after_fork(void);

/* Moves a file descriptor to a high number and returns that, so that the program's own descriptors get the
 * same numbers as without the recorder. */
int move_to_high_descriptor(int descriptor);

/* Whether a descriptor still refers to this file. The program may have closed it, and reused its number. */
bool descriptor_is_file(int descriptor, const struct stat *identity);

/* Starts a thread of the recorder's own, which blocks all signals and is never joined. Returns 0, or an errno
 * value. */
int start_own_thread(void *(*run)(void *));

/* Reads the start of a small file into `buffer`, and appends a NUL. Returns the number of bytes read, or 0 on
 * failure. */
size_t read_small_file(const char *path, char *buffer, size_t size);

/* Writes "kernspan: TEXT" to standard error. It raises no signal if that is a broken pipe or a file at its
 * size limit. */
void print_message(const char *text);

/* Sleeps for at most this long, unless the word no longer has the value, or until futex_wake(). */
void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns);
void futex_wake(uint32_t *word);

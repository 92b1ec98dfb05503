#include "base/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    ARENA_BYTES = 256 * 1024,
    CACHE_LINE = 64,
    SELECT_LIMIT = 1024,
    RESERVED_DESCRIPTORS = 24
};

static pthread_mutex_t arena_lock = PTHREAD_MUTEX_INITIALIZER;
static char *arena;
static size_t arena_left;

static void *map_zeros(size_t bytes)
{
    PRESERVE_THREAD_STATE;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void *permanent_memory(size_t bytes)
{
    bytes = round_up(bytes, CACHE_LINE);
    if (bytes > ARENA_BYTES / 4)
        return map_zeros(bytes);
    LOCKED(&arena_lock);
    if (bytes > arena_left) {
        char *fresh = map_zeros(ARENA_BYTES);
        if (!fresh)
            return NULL;
        arena = fresh;
        arena_left = ARENA_BYTES;
    }
    arena_left -= bytes;
    return arena + arena_left;
}

char *permanent_text(const char *text, size_t length)
{
    char *copy = permanent_memory(length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void system_after_fork(void)
{
    pthread_mutex_init(&arena_lock, NULL);
    arena_left = 0;
}

int move_to_high_descriptor(int descriptor)
{
    struct rlimit limit;
    if (descriptor < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return descriptor;
    int top = limit.rlim_cur < SELECT_LIMIT ? (int)limit.rlim_cur : SELECT_LIMIT;
    int moved =
        top > 2 * RESERVED_DESCRIPTORS ? fcntl(descriptor, F_DUPFD_CLOEXEC, top - RESERVED_DESCRIPTORS) : -1;
    if (moved < 0)
        return descriptor;
    close(descriptor);
    return moved;
}

bool descriptor_is_file(int descriptor, const struct stat *identity)
{
    struct stat status;
    return descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_dev == identity->st_dev &&
           status.st_ino == identity->st_ino;
}

int start_own_thread(void *(*run)(void *))
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_detach(thread);
    return error;
}

size_t read_small_file(const char *path, char *buffer, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, buffer, size - 1);
    if (descriptor >= 0)
        close(descriptor);
    length = length < 0 ? 0 : length;
    buffer[length] = '\0';
    return (size_t)length;
}

void print_message(const char *text)
{
    PRESERVE_THREAD_STATE;
    sigset_t raised, before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    const struct iovec parts[] = {{"kernspan: ", 10}, {(char *)text, strlen(text)}, {"\n", 1}};
    if (writev(STDERR_FILENO, parts, COUNT_OF(parts)) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns)
{
    struct timespec timeout = timespec_of(timeout_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &timeout, NULL, 0);
}

void futex_wake(uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

/* Opening a file of /proc costs several times as much as reading it again, and briefly takes a descriptor
 * that the program might have got. So the files that were used last stay open. */
#include "process/thread_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_OPEN_FILES = 32
};

typedef struct {
    pid_t thread;
    const char *name; /* NULL if this entry is unused */
    int descriptor;   /* -1 if the kernel has no such file */
    struct stat identity;
    uint64_t last_use;
} ThreadFile;

static ThreadFile files[MAX_OPEN_FILES];

bool thread_running_ns(pid_t thread, uint64_t *running_ns)
{
    /* This is the id that pthread_getcpuclockid() makes. That function is unsafe for a thread that may end.
     */
    enum {
        SCHEDULER_CLOCK_OF_A_THREAD = 6
    };
    struct timespec time;
    if (clock_gettime((clockid_t)(~(unsigned)thread << 3 | SCHEDULER_CLOCK_OF_A_THREAD), &time) != 0)
        return false;
    *running_ns = nanoseconds_of(time);
    return true;
}

static void close_file(ThreadFile *file)
{
    if (file->name && descriptor_is_file(file->descriptor, &file->identity))
        close(file->descriptor);
    file->name = NULL;
}

static ThreadFile *find_file(pid_t thread, const char *name)
{
    ThreadFile *oldest = files;
    for (ThreadFile *file = files; file < files + MAX_OPEN_FILES; file++) {
        if (file->thread == thread && file->name == name &&
            (file->descriptor < 0 || descriptor_is_file(file->descriptor, &file->identity)))
            return file;
        oldest = file->last_use < oldest->last_use ? file : oldest;
    }
    close_file(oldest);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    oldest->descriptor = move_to_high_descriptor(open(path, O_RDONLY | O_CLOEXEC));
    fstat(oldest->descriptor, &oldest->identity);
    oldest->thread = thread;
    oldest->name = name;
    return oldest;
}

static void read_file(pid_t thread, const char *name, char *text, size_t size)
{
    static uint64_t uses;
    ThreadFile *file = find_file(thread, name);
    file->last_use = ++uses;
    ssize_t length = file->descriptor < 0 ? 0 : pread(file->descriptor, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
}

/* The file has the running time, the waiting time, and a count. */
uint64_t thread_core_wait_ns(pid_t thread)
{
    char text[96], *second;
    read_file(thread, "schedstat", text, sizeof text);
    strtoull(text, &second, 10);
    return strtoull(second, NULL, 10);
}

/* The file has the number of a system call and its arguments, or the word "running". */
ThreadWait thread_wait(pid_t thread)
{
    char text[64], *arguments;
    read_file(thread, "syscall", text, sizeof text);
    long call = strtol(text, &arguments, 10);
    return (ThreadWait){.is_known = *text != '\0',
                        .is_blocked = arguments != text,
                        .futex = call == SYS_futex ? strtoull(arguments, NULL, 16) : 0};
}

void thread_files_after_fork(void)
{
    for (size_t i = 0; i < MAX_OPEN_FILES; i++)
        close_file(&files[i]);
}

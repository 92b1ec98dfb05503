#include "device/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/settings.h"

#define WINDOW_BYTES (256 << 10)
#define MAX_NAME_BYTES (WINDOW_BYTES / 8)
#define MAX_FIELD_BYTES 640

typedef struct {
    pthread_mutex_t lock;
    char path[PATH_MAX];
    char *window;
    off_t next_window_offset;
    size_t used_bytes;
} LogFile;

static LogFile file = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void forget_parents_file(void)
{
    file = (LogFile){.lock = PTHREAD_MUTEX_INITIALIZER};
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parents_file);
}

bool sim_logging(void)
{
    return sim_settings()->log_folder;
}

static int open_file(void)
{
    if (*file.path)
        return open(file.path, O_RDWR | O_CLOEXEC);
    /* A process keeps its pid across exec, so the name also has a counter. */
    for (int image = 0;; image++) {
        (void)snprintf(file.path, sizeof file.path, "%s/%d-%d.jsonl", sim_settings()->log_folder, getpid(),
                       image);
        int descriptor = open(file.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

/* The unwritten part is filled with spaces, so the file can be read at any moment. */
static void map_next_window(void)
{
    if (file.window)
        munmap(file.window, WINDOW_BYTES);
    int descriptor = open_file();
    if (descriptor < 0 || ftruncate(descriptor, file.next_window_offset + WINDOW_BYTES) != 0)
        sim_misuse("SIM_LOG: %s: %s", file.path, strerror(errno));
    file.window =
        mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, file.next_window_offset);
    if (file.window == MAP_FAILED)
        sim_misuse("SIM_LOG: %s: %s", file.path, strerror(errno));
    close(descriptor);
    memset(file.window, ' ', WINDOW_BYTES);
    file.next_window_offset += WINDOW_BYTES;
    file.used_bytes = 0;
}

static char *put_escaped(char *out, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char letter = name[i];
        if (letter < ' ' || letter == '"' || letter == '\\')
            out += sprintf(out, "\\u%04x", letter);
        else
            *out++ = (char)letter;
    }
    return out;
}

void sim_log(const char *event, const char *name, const char *fields, ...)
{
    if (!sim_logging())
        return;
    char members[MAX_FIELD_BYTES];
    va_list arguments;
    va_start(arguments, fields);
    (void)vsnprintf(members, sizeof members, fields, arguments);
    va_end(arguments);
    size_t name_bytes = strnlen(name, MAX_NAME_BYTES);

    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&file.lock);
    if (!file.window || file.used_bytes + 6 * name_bytes + 2 * MAX_FIELD_BYTES > WINDOW_BYTES)
        map_next_window();
    char *out = file.window + file.used_bytes;
    out = stpcpy(stpcpy(stpcpy(out, "{\"event\":\""), event), "\",\"name\":\"");
    out = put_escaped(out, name, name_bytes);
    out = stpcpy(stpcpy(out, "\","), members);
    *out++ = '}';
    *out++ = '\n';
    file.used_bytes = out - file.window;
    pthread_mutex_unlock(&file.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

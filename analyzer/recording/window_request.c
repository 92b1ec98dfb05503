#include "recording/window_request.h"

#include "base/clock.h"
#include "kernspan_run.h"
#include "recording/folder.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    POLL_US = 20000
};

/* The serial must be above that of the last request and above every run's start time, even if the machines'
 * clocks differ. */
static uint64_t next_serial(const char *control_path, const Folder *folder)
{
    uint64_t serial = clock_now_ns(CLOCK_REALTIME);
    KspanControl last;
    FILE *file = fopen(control_path, "rbe");
    if (file && fread(&last, sizeof last, 1, file) == 1 && last.serial >= serial)
        serial = last.serial + 1;
    if (file)
        fclose(file);
    ARRAY_FOR_EACH (trace, &folder->traces)
        if (trace->header.run_start_unix_ns >= serial)
            serial = trace->header.run_start_unix_ns + 1;
    ARRAY_FOR_EACH (claim, &folder->claims)
        if (claim->run_start_unix_ns >= serial)
            serial = claim->run_start_unix_ns + 1;
    return serial;
}

static bool write_request(const char *path, const Folder *folder, KspanControl *request, Error *error)
{
    char *control = memory_format("%s/" KSPAN_CONTROL_NAME, path);
    char *temporary = memory_format("%s-%d", control, getpid());
    request->serial = next_serial(control, folder);
    FILE *file = fopen(temporary, "wbe");
    bool written = file && fwrite(request, sizeof *request, 1, file) == 1;
    written = file && fclose(file) == 0 && written && rename(temporary, control) == 0;
    if (!written) {
        error_set(error, "cannot write in %s: %s", path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    free(control);
    return written;
}

/* A preloaded program creates its file only when it first records something, so an empty folder may belong to
 * a running program. */
static bool may_be_running(const char *path, const Folder *folder, Error *error)
{
    bool running = false;
    ARRAY_FOR_EACH (trace, &folder->traces)
        running |= trace->running;
    ARRAY_FOR_EACH (claim, &folder->claims)
        running |= claim->held;
    if (!running && folder->traces.count)
        return error_set(error, "%s: its program has ended", path);
    return running || !folder->other_files || error_set(error, "%s: nothing is being recorded into it", path);
}

/* Returns the id of a process that has not answered yet, or 0 if all have. */
static int count_answers(const Folder *folder, uint64_t serial, size_t *answers)
{
    int late = 0;
    *answers = 0;
    ARRAY_FOR_EACH (trace, &folder->traces) {
        if (trace->header.request_done >= serial)
            ++*answers;
        else if (trace->running && trace->header.state == KSPAN_RUNNING)
            late = trace->header.pid;
    }
    return late;
}

/* Waits up to a second for the folder, because a script may run `start` right after it starts `record` in the
 * background. */
static void await_folder(const char *path)
{
    uint64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + UINT64_C(1000000000);
    for (bool absent = access(path, F_OK) != 0; absent && clock_now_ns(CLOCK_MONOTONIC) < deadline_ns;) {
        absent = access(path, F_OK) != 0;
        usleep(POLL_US); /* also after the folder appears, so that its claim can appear too */
    }
}

bool window_request(const char *path, bool open, uint64_t timeout_ns, size_t *processes, Error *error)
{
    Folder folder;
    KspanControl request = {.magic = KSPAN_CONTROL_MAGIC, .open = open};
    await_folder(path);
    if (!folder_list(path, &folder, error))
        return false;
    bool requested = may_be_running(path, &folder, error) && write_request(path, &folder, &request, error);
    folder_free(&folder);
    uint64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + timeout_ns;
    while (requested && folder_list(path, &folder, error)) {
        int late = count_answers(&folder, request.serial, processes);
        folder_free(&folder);
        if (!late || !timeout_ns)
            return true;
        if (clock_now_ns(CLOCK_MONOTONIC) > deadline_ns)
            return error_set(
                error, "%s: process %d has not answered, and may be suspended; the request stays in effect",
                path, late);
        usleep(POLL_US);
    }
    return false;
}

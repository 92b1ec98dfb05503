#include "process/slow_steps.h"

#include "base/options.h"
#include "kernspan_run.h"
#include "process/window.h"
#include "trace/ledger.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    RECENT_STEPS = 31,
    LEAST_RECENT_STEPS = 5
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    uint64_t lengths_ns[RECENT_STEPS], count;
    uint64_t start_ns; /* of the running step, or 0 */
    int64_t number;
    uint32_t window;
    KspanSaved *records;
    off_t read_bytes; /* of the run's list of slow steps */
} steps;

static uint64_t recent_median_ns(void)
{
    size_t count = steps.count < RECENT_STEPS ? steps.count : RECENT_STEPS;
    uint64_t sorted[RECENT_STEPS] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > steps.lengths_ns[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = steps.lengths_ns[i];
    }
    return sorted[count / 2];
}

static void save(KspanSaved stretch)
{
    if (steps.records || (steps.records = ledger_add(KSPAN_SAVED, sizeof stretch, MOST_SAVED_STRETCHES)))
        file_save_stretch(steps.records, stretch);
}

static KspanSaved shifted(KspanSaved stretch, uint64_t by_ns)
{
    stretch.from_ns += by_ns;
    stretch.to_ns += by_ns;
    return stretch;
}

static int open_list(int flags)
{
    char path[PATH_MAX + sizeof KSPAN_SLOW_STEPS_NAME];
    snprintf(path, sizeof path, "%s/" KSPAN_SLOW_STEPS_NAME, options.output);
    return open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
}

static void tell_others(KspanSaved stretch)
{
    stretch = shifted(stretch, file_header->start_unix_ns - file_header->start_ns);
    int list = open_list(O_WRONLY | O_APPEND | O_CREAT);
    if (list < 0)
        return;
    /* Writing past the file size limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)lseek(list, 0, SEEK_END) < limit.rlim_cur / 2)
        (void)!write(list, &stretch, sizeof stretch);
    close(list);
}

static void judge_step(uint64_t end_ns)
{
    uint64_t length_ns = end_ns - steps.start_ns, median_ns = recent_median_ns();
    float factor = (float)length_ns / (float)(median_ns ?: 1);
    if (steps.count >= LEAST_RECENT_STEPS && factor >= options.keep_slow_factor) {
        uint64_t around_ns = KSPAN_SAVED_STEPS_AROUND * median_ns + median_ns / 2;
        KspanSaved stretch = {.factor = factor,
                              .from_ns = steps.start_ns > around_ns ? steps.start_ns - around_ns : 0,
                              .to_ns = end_ns + around_ns,
                              .step = steps.number};
        ADD(file_header->slow_steps, 1);
        ADD(file_header->slow_excess_ns, length_ns > median_ns ? length_ns - median_ns : 0);
        save(stretch);
        tell_others(stretch);
    }
    steps.lengths_ns[steps.count++ % RECENT_STEPS] = length_ns;
}

void slow_steps_note_start(int64_t number)
{
    PRESERVE_THREAD_STATE;
    LOCKED(&lock);
    /* Threads that each drive a GPU begin the same step. */
    if (steps.start_ns && number == steps.number)
        return;
    ADD(file_header->steps_begun, 1);
    uint32_t window = LOAD(window_serial);
    if (steps.start_ns && window & 1 && window == steps.window)
        judge_step(now_ns());
    steps.start_ns = now_ns();
    steps.number = number;
    steps.window = window;
}

void slow_steps_follow_others(void)
{
    int list = options.keep_slow_factor ? open_list(O_RDONLY) : -1;
    if (list < 0)
        return;
    for (KspanSaved stretch; pread(list, &stretch, sizeof stretch, steps.read_bytes) == sizeof stretch;
         steps.read_bytes += sizeof stretch) {
        if (stretch.to_ns <= file_header->start_unix_ns || stretch.from_ns >= stretch.to_ns ||
            !(stretch.factor > 1))
            continue;
        stretch.from_ns =
            stretch.from_ns > file_header->start_unix_ns ? stretch.from_ns : file_header->start_unix_ns;
        LOCKED(&lock);
        save(shifted(stretch, file_header->start_ns - file_header->start_unix_ns));
    }
    close(list);
}

void slow_steps_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    memset(&steps, 0, sizeof steps);
}

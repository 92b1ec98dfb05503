#include "process/usage.h"

#include "trace/file.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t time_ns, process_ns, busy_ticks, total_ticks;
} Sample;

static void read_machine(Sample *sample)
{
    /* The columns of /proc/stat. The guest columns after these eight are skipped, because the first two
     * already include them. */
    enum {
        IDLE = 3,
        IO_WAIT = 4,
        COLUMNS = 8
    };
    char text[256];
    read_small_file("/proc/stat", text, sizeof text);
    if (strncmp(text, "cpu ", 4) != 0)
        return;
    char *next = text + 4;
    sample->busy_ticks = sample->total_ticks = 0;
    for (int column = 0; column < COLUMNS; column++) {
        uint64_t ticks = strtoull(next, &next, 10);
        sample->total_ticks += ticks;
        sample->busy_ticks += column == IDLE || column == IO_WAIT ? 0 : ticks;
    }
}

void usage_sample(bool counts)
{
    static Sample last;
    Sample sample = last;
    read_machine(&sample);
    sample.time_ns = now_ns();
    sample.process_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (counts) {
        ADD(file_header->recorded_ns, sample.time_ns - last.time_ns);
        ADD(file_header->process_cpu_ns, sample.process_ns - last.process_ns);
        ADD(file_header->system_busy_ticks, sample.busy_ticks - last.busy_ticks);
        ADD(file_header->system_total_ticks, sample.total_ticks - last.total_ticks);
    }
    last = sample;
}

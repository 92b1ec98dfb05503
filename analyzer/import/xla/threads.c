/* Moves the calls of AMD's GPUs to the threads that made them.
 *
 * XLA's ranges are on lines with XLA's own thread ids. Its tracer for ROCm uses the system's ids instead, so
 * a thread's calls are on a second line, and the file does not say which two lines belong together. The times
 * do: each call lies inside a range of its own thread, that range is hardly longer than the call, and the
 * thread starts nothing else meanwhile.
 *
 *     line 583   hipModuleLaunchKernel  from 12 to 28
 *     line A     loop_fusion            from 10 to 30   Its ranges are the closest fit, so 583 joins A.
 *     line B     loop_fusion            from 15 to 35   It does not hold the call.
 *     line C     Execute                from  0 to 90   It holds the call, but with more time to spare.
 *
 * A few calls of each line are enough to tell. */
#include "base/sorted.h"
#include "import/xla/builder.h"

#include <stdlib.h>

enum {
    SAMPLES_PER_LINE = 32,
    MOST_ENCLOSURES = 1 << 22 /* Real files have far fewer. Beyond this, the lines stay apart. */
};

typedef struct {
    uint32_t calls, ranges; /* how many of each it has */
    uint32_t samples;
    uint32_t partner; /* the line that it is joined with, or NONE */
    /* For a line of ranges: its last event, and the next call to put among its events. */
    uint32_t last_event, next_call;
} Line;

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t line;
} Sample;

/* How well a line of ranges fits one sample, or all samples of a line of calls. */
typedef struct {
    uint32_t call_line, range_line;
    uint32_t samples, enclosed; /* how many samples the line has, and how many of them lie inside a range */
    int64_t ranges_ns;          /* the lengths of the shortest such ranges */
} Fit;

typedef ARRAY(Sample) Samples;
typedef ARRAY(Fit) Fits;

/* Returns whether there are both calls and ranges, but never on the same line. */
static bool survey_lines(const Trace *trace, Line lines[])
{
    bool has_calls = false, has_ranges = false;
    for (size_t i = 0; i < trace->host.count; i++) {
        Line *line = &lines[trace->host.items[i].thread];
        bool is_call = trace->host.items[i].correlation != 0;
        line->calls += is_call;
        line->ranges += !is_call;
        line->last_event = i;
        line->partner = line->next_call = NONE;
        has_calls |= is_call;
        has_ranges |= !is_call;
        if (line->calls > 0 && line->ranges > 0)
            return false;
    }
    return has_calls && has_ranges;
}

static int by_start(const void *left, const void *right)
{
    return value_order(&((const Sample *)left)->start_ns, &((const Sample *)right)->start_ns);
}

/* Takes calls from the whole length of each line. */
static Samples take_samples(const Trace *trace, Line lines[])
{
    Samples samples = {0};
    uint32_t *seen = memory_zeroed(trace->threads.count, sizeof *seen);
    ARRAY_FOR_EACH (event, &trace->host) {
        Line *line = &lines[event->thread];
        if (line->calls == 0 || seen[event->thread]++ % (line->calls / SAMPLES_PER_LINE + 1) != 0)
            continue;
        line->samples++;
        *array_push(&samples) = (Sample){event->start_ns, event->end_ns, event->thread};
    }
    free(seen);
    if (samples.count > 0)
        qsort(samples.items, samples.count, sizeof *samples.items, by_start);
    return samples;
}

static size_t first_sample_from(const Samples *samples, int64_t time_ns)
{
    return SORTED_COUNT_UNTIL(samples, start_ns, value_add(time_ns, -1));
}

/* Searches the events of a line, which are in the order of their starts. */
static bool starts_event_during(const HostEvent *first, const HostEvent *last, const Sample *sample)
{
    first += PARTITION_POINT(at, 0, last - first, first[at].start_ns <= sample->start_ns);
    return first->start_ns > sample->start_ns && first->start_ns < sample->end_ns;
}

static Fit *fit_at(Fits *fits, IdMap *index, uint32_t key, Fit empty)
{
    uint32_t *at = id_map_at(index, key, empty.range_line);
    if (*at == NONE) {
        *at = fits->count;
        *array_push(fits) = empty;
    }
    return &fits->items[*at];
}

/* Finds the shortest range of each line around each sample. */
static Fits fit_samples(const Trace *trace, const Line lines[], const Samples *samples)
{
    Fits fits = {0};
    IdMap index = {0};
    size_t enclosures = 0;
    ARRAY_FOR_EACH (range, &trace->host) {
        if (range->correlation != 0 || range->type == EVENT_PYTHON || enclosures > MOST_ENCLOSURES)
            continue;
        for (size_t i = first_sample_from(samples, range->start_ns);
             i < samples->count && samples->items[i].start_ns < range->end_ns; i++, enclosures++) {
            if (samples->items[i].end_ns > range->end_ns ||
                starts_event_during(range, &trace->host.items[lines[range->thread].last_event],
                                    &samples->items[i]))
                continue;
            Fit *fit = fit_at(&fits, &index, i,
                              (Fit){samples->items[i].line, range->thread, .ranges_ns = INT64_MAX});
            fit->ranges_ns = value_min(fit->ranges_ns, range->end_ns - range->start_ns);
        }
    }
    id_map_free(&index);
    if (enclosures > MOST_ENCLOSURES)
        fits.count = 0;
    return fits;
}

static Fits fit_lines(const Trace *trace, Line lines[])
{
    Samples samples = take_samples(trace, lines);
    Fits of_samples = fit_samples(trace, lines, &samples), of_lines = {0};
    IdMap index = {0};
    ARRAY_FOR_EACH (fit, &of_samples) {
        Fit *sum = fit_at(&of_lines, &index, fit->call_line,
                          (Fit){fit->call_line, fit->range_line, .samples = lines[fit->call_line].samples});
        sum->enclosed++;
        sum->ranges_ns = value_add(sum->ranges_ns, fit->ranges_ns);
    }
    id_map_free(&index);
    array_free(&of_samples);
    array_free(&samples);
    return of_lines;
}

/* A line with few calls may fit another thread by chance, so the lines with more choose first. */
static int best_first(const void *left, const void *right)
{
    const Fit *a = left, *b = right;
    if (a->samples != b->samples)
        return a->samples > b->samples ? -1 : 1;
    int64_t a_ns = a->ranges_ns / a->enclosed, b_ns = b->ranges_ns / b->enclosed;
    if (a_ns != b_ns)
        return a_ns < b_ns ? -1 : 1;
    return a->call_line != b->call_line ? (a->call_line < b->call_line ? -1 : 1)
                                        : (a->range_line > b->range_line) - (a->range_line < b->range_line);
}

/* The two clocks differ a little, so one call in eight may stick out of its range. Returns whether any lines
 * were paired. */
static bool pair_lines(Fits *fits, Line lines[])
{
    if (fits->count > 0)
        qsort(fits->items, fits->count, sizeof *fits->items, best_first);
    bool paired = false;
    ARRAY_FOR_EACH (fit, fits) {
        Line *calls = &lines[fit->call_line], *ranges = &lines[fit->range_line];
        if (calls->partner != NONE || ranges->partner != NONE ||
            fit->enclosed < fit->samples - fit->samples / 8)
            continue;
        calls->partner = fit->range_line;
        ranges->partner = fit->call_line;
        paired = true;
    }
    return paired;
}

/* Chains the calls that move to each line of ranges, from its `next_call` on. The caller frees the links. */
static uint32_t *chain_calls(const Trace *trace, Line lines[])
{
    uint32_t *successors = memory_new(trace->host.count, sizeof *successors);
    for (size_t i = trace->host.count; i-- > 0;) {
        const Line *line = &lines[trace->host.items[i].thread];
        if (line->calls > 0 && line->partner != NONE) {
            successors[i] = lines[line->partner].next_call;
            lines[line->partner].next_call = i;
        }
    }
    return successors;
}

/* Returns where the next event goes. */
static HostEvent *put_calls_before(HostEvent *to, const HostEvent events[], const uint32_t successors[],
                                   Line lines[], uint32_t thread, int64_t time_ns)
{
    uint32_t *next = &lines[thread].next_call;
    for (; *next != NONE && events[*next].start_ns < time_ns; *next = successors[*next]) {
        *to = events[*next];
        to++->thread = thread;
    }
    return to;
}

/* A line's events stay together, and in the order of their starts. */
static void merge_lines(Trace *trace, Line lines[])
{
    uint32_t *successors = chain_calls(trace, lines);
    HostEvent *events = memory_new(trace->host.count, sizeof *events), *to = trace->host.items;
    memcpy(events, to, trace->host.count * sizeof *events);
    for (size_t i = 0; i < trace->host.count; i++) {
        uint32_t thread = events[i].thread;
        if (lines[thread].calls > 0 && lines[thread].partner != NONE)
            continue;
        to = put_calls_before(to, events, successors, lines, thread, events[i].start_ns);
        *to++ = events[i];
        if (i == lines[thread].last_event)
            to = put_calls_before(to, events, successors, lines, thread, INT64_MAX);
    }
    free(events);
    free(successors);
}

void xla_join_threads(Trace *trace)
{
    Line *lines = memory_zeroed(trace->threads.count, sizeof *lines);
    if (survey_lines(trace, lines)) {
        Fits fits = fit_lines(trace, lines);
        if (pair_lines(&fits, lines))
            merge_lines(trace, lines);
        array_free(&fits);
    }
    free(lines);
}

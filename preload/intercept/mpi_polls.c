#include "intercept/mpi_polls.h"

#include "process/window.h"

#include <string.h>

enum {
    SHORT_GAP_NS = 2000, /* no longer than a loop takes to come round */
    SHORT_GAP_DIVISOR = 8,
    CHORES_DIVISOR = 4,
    MOST_OVERHEAD_NS = 200000, /* the CPU time of a sleep or an interrupt */
    LEAST_RECORDED_SPIN_NS = 1000000
};

/* It changes whenever the thread records something. */
typedef struct {
    const char *cursor;
    uint64_t chunk;
    uint32_t range_count, window;
} Position;

typedef struct {
    uint64_t start_ns;
    uint64_t failed_ns; /* when the latest poll returned, or 0 if there is no spin */
    KspanCall *record;  /* NULL until it has one */
    KspanCall *paused;  /* the record of the spin before, if the thread has only computed since; or NULL */
    uint64_t chores_ns; /* the time of computing that the record has taken in */
    Position position;

    /* The time and the thread's CPU time, shortly before the latest poll or after the latest long gap. */
    uint64_t measured_ns, measured_cpu_ns;
} Spin;

static THREAD_LOCAL Spin spin;

static Position position_now(void)
{
    const Writer *writer = &this_thread->writer;
    return (Position){writer->cursor, writer->chunk.memory ? writer->chunk.memory->sequence : 0,
                      this_thread->range_count, LOAD(window_serial)};
}

static bool is_undisturbed(void)
{
    Position now = position_now();
    return memcmp(&now, &spin.position, sizeof now) == 0;
}

static void begin_spin(uint64_t time_ns)
{
    spin.start_ns = time_ns;
    spin.failed_ns = 0;
    spin.record = spin.paused = NULL;
    spin.position = position_now();
}

static void pause_spin(uint64_t time_ns)
{
    KspanCall *paused = spin.record ? spin.record : spin.paused;
    begin_spin(time_ns);
    spin.paused = paused;
}

/* The thread is still waiting, so a short chore, or an interrupt that looked like one, has cost it nothing.
 */
static bool resume_spin(void)
{
    KspanCall *paused = spin.paused;
    if (!paused)
        return false;
    spin.chores_ns += spin.start_ns - paused->end_ns;
    if (spin.chores_ns > (spin.failed_ns - paused->start_ns) / CHORES_DIVISOR)
        return false;
    STORE(paused->end_ns, spin.failed_ns);
    spin.start_ns = paused->start_ns;
    spin.record = paused;
    return true;
}

static void measure(uint64_t time_ns)
{
    PRESERVE_THREAD_STATE;
    spin.measured_ns = time_ns;
    spin.measured_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Whether the thread has computed since its last poll. A gap that is short beside the spin is taken for an
 * interrupt. Reading the thread's CPU time is a system call, so it is the last resort. */
static bool has_computed(uint64_t time_ns)
{
    uint64_t gap_ns = time_ns - spin.failed_ns;
    if (gap_ns <= SHORT_GAP_NS ||
        (gap_ns <= MOST_OVERHEAD_NS && gap_ns <= (spin.failed_ns - spin.start_ns) / SHORT_GAP_DIVISOR))
        return false;
    uint64_t cpu_if_idle_ns = spin.measured_cpu_ns + (spin.failed_ns - spin.measured_ns);
    measure(time_ns);
    spin.failed_ns = time_ns; /* so that a poll of a completed request does not judge this gap again */
    return spin.measured_cpu_ns >
           cpu_if_idle_ns + (gap_ns / 2 < MOST_OVERHEAD_NS ? gap_ns / 2 : MOST_OVERHEAD_NS);
}

bool poll_begins(void)
{
    if (!this_thread || !window_is_open())
        return false;
    uint64_t time_ns = now_ns();
    if (!spin.failed_ns || !is_undisturbed())
        begin_spin(time_ns);
    else if (has_computed(time_ns))
        pause_spin(time_ns);
    return true;
}

/* The library may make CUDA calls inside a poll. The spin's record has to come after theirs. */
static uint64_t poll_ends(void)
{
    uint64_t time_ns = now_ns();
    if (!is_undisturbed())
        begin_spin(time_ns);
    if (spin.record)
        STORE(spin.record->end_ns, time_ns);
    return time_ns;
}

bool poll_fails(void)
{
    spin.failed_ns = poll_ends();
    if (spin.measured_ns < spin.start_ns || spin.failed_ns - spin.measured_ns > MOST_OVERHEAD_NS)
        measure(spin.failed_ns);
    return !spin.record && spin.failed_ns - spin.start_ns >= LEAST_RECORDED_SPIN_NS && !resume_spin();
}

bool spin_succeeds(void)
{
    poll_ends();
    spin.failed_ns = 0;
    if (spin.record)
        STORE(spin.record->result, 0);
    return spin.record != NULL;
}

uint64_t spin_start_ns(void)
{
    return spin.start_ns;
}

void spin_record(OpenCall *open, bool has_succeeded)
{
    KspanCall *record = open && open->record ? &open->record->call : NULL;
    call_end(open, has_succeeded ? 0 : KSPAN_NOT_READY);
    spin.record = record;
    spin.chores_ns = 0;
    spin.position = position_now();
    spin.failed_ns = has_succeeded || !record ? 0 : now_ns();
}

bool is_spinning(uint64_t time_ns)
{
    return spin.failed_ns && time_ns - spin.failed_ns <= SHORT_GAP_NS;
}

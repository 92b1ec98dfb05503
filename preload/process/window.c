#include "process/window.h"

#include "base/options.h"
#include "device/timing.h"
#include "kernspan_run.h"
#include "process/helper.h"
#include "process/sampler.h"
#include "process/slow_steps.h"
#include "process/usage.h"
#include "trace/file.h"
#include "trace/thread.h"

#include <stdio.h>

/* After a window closes, the helper waits this long for launch calls that began in it to return, and for
 * their device work to finish. */
#define LAUNCH_TIMEOUT_NS SECOND_NS
#define DEVICE_TIMEOUT_NS (3 * SECOND_NS)
#define CLOSING_TICK_NS (5 * MILLISECOND_NS)

uint32_t window_serial;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t next_step;
static bool inherited, inherited_open; /* a forked child starts with its parent's window state */

static struct {
    Writer writer;
    uint64_t opens_ns, closes_ns; /* when the timers of --delay and --duration expire; 0 if not set */
    uint64_t closed_ns; /* when the last window closed, while its device events are still pending; else 0 */
    uint64_t request;   /* the serial of the last start or stop request that was read */
} window;

static void write_change(bool open, KspanWindowCause cause, uint64_t time_ns)
{
    KspanWindow *record = writer_append(&window.writer, sizeof *record);
    if (record) {
        *record = (KspanWindow){.open = open, .cause = cause, .time_ns = time_ns};
        record_commit(&record->head, KSPAN_WINDOW, 0, sizeof *record);
    }
}

static void open_window(uint64_t time_ns)
{
    timing_follow_window(true);
    window.opens_ns = window.closed_ns = 0;
    window.closes_ns = options.duration_ns ? time_ns + options.duration_ns : 0;
    SET_BITS(file_header->flags, KSPAN_FILE_WINDOW_OPEN);
    ADD(window_serial, 1);
}

static void change(bool open, KspanWindowCause cause)
{
    if (open == window_is_open())
        return;
    uint64_t time_ns = now_ns();
    if (open) {
        open_window(time_ns);
    } else {
        ADD(window_serial, 1);
        window.closed_ns = time_ns = now_ns();
        window.closes_ns = 0;
        STORE(file_header->window_closed_ns, time_ns);
        __atomic_fetch_and(&file_header->flags, ~(uint32_t)KSPAN_FILE_WINDOW_OPEN, __ATOMIC_RELEASE);
    }
    write_change(open, cause, time_ns);
    usage_sample(!open);
}

static void change_from_program(bool open, KspanWindowCause cause)
{
    if (open == window_is_open())
        return;
    PRESERVE_THREAD_STATE;
    LOCKED(&lock);
    change(open, cause);
    helper_wake();
}

static bool read_new_request(KspanControl *request)
{
    char path[PATH_MAX + sizeof KSPAN_CONTROL_NAME], bytes[sizeof *request + 1];
    snprintf(path, sizeof path, "%s/" KSPAN_CONTROL_NAME, options.output);
    if (read_small_file(path, bytes, sizeof bytes) != sizeof *request)
        return false;
    memcpy(request, bytes, sizeof *request);
    if (memcmp(request->magic, KSPAN_CONTROL_MAGIC, sizeof request->magic) != 0 ||
        request->serial < options.run_start_unix_ns || request->serial == window.request)
        return false;
    window.request = request->serial;
    return true;
}

/* Converts a wall-clock time to this process's monotonic clock. Returns 1 for a time before that clock's
 * zero, because 0 means "not set". */
static uint64_t monotonic_ns(uint64_t unix_ns)
{
    int64_t ns = (int64_t)(unix_ns - file_header->start_unix_ns + file_header->start_ns);
    return ns > 0 ? (uint64_t)ns : 1;
}

void window_start(void)
{
    LOCKED(&lock);
    window.writer = (Writer){.kind = KSPAN_CHUNK_HOST, .thread = file_header->pid};
    KspanWindowCause cause = options.by_steps   ? KSPAN_BY_STEPS
                             : options.delay_ns ? KSPAN_BY_TIMER
                                                : KSPAN_BY_REQUEST;
    bool scheduled = !options.by_steps && (options.delay_ns || !options.paused);
    uint64_t opens_ns = scheduled ? monotonic_ns(options.run_start_unix_ns + options.delay_ns) : 0;
    uint64_t now = now_ns();
    KspanControl request;
    if (read_new_request(&request))
        opens_ns = request.open ? monotonic_ns(request.serial) : 0;
    if (inherited && (inherited_open || opens_ns <= now))
        opens_ns = inherited_open ? now : 0;
    /* Without --delay, --duration counts from the first event that there is to record. */
    if (opens_ns && (!options.delay_ns || window.request))
        opens_ns = now;

    if (opens_ns && opens_ns <= now && (!options.duration_ns || now < opens_ns + options.duration_ns)) {
        open_window(opens_ns);
    } else {
        window.opens_ns = opens_ns > now ? opens_ns : 0;
        write_change(false, cause, file_header->start_ns);
    }
    usage_sample(false);
}

void window_set_by_program(bool open)
{
    if (!options.by_steps && !options.delay_ns)
        change_from_program(open, KSPAN_BY_PROGRAM);
}

int64_t window_step_begins(int64_t number)
{
    sampler_note_step();
    if (number < 0)
        number = ADD(next_step, 1) - 1;
    else
        STORE(next_step, number < INT64_MAX ? number + 1 : number);
    if (options.keep_slow_factor)
        slow_steps_note_start(number);
    /* The window opens only once. It does not reopen after --duration has closed it, or when the step numbers
     * start over. */
    static bool opened;
    if (options.by_steps && number > options.last_step)
        change_from_program(false, KSPAN_BY_STEPS);
    else if (options.by_steps && number >= options.first_step && !EXCHANGE(opened, true))
        change_from_program(true, KSPAN_BY_STEPS);
    return number;
}

void window_last_step_ended(void)
{
    change_from_program(false, KSPAN_BY_STEPS);
}

static void handle_timers_and_requests(void)
{
    KspanControl request;
    if (read_new_request(&request))
        change(request.open, KSPAN_BY_REQUEST);
    if (window.opens_ns && now_ns() >= window.opens_ns)
        change(true, KSPAN_BY_TIMER);
    if (window.closes_ns && now_ns() >= window.closes_ns)
        change(false, KSPAN_BY_TIMER);
}

/* Waits, over several rounds, for the device events of the window that has just closed. Unfinished work is
 * flushed by force only when the wait has timed out and `kernspan stop` is waiting for an answer. */
static void finish_closing(void)
{
    uint64_t waited_ns = now_ns() - window.closed_ns;
    if (waited_ns < CLOSING_TICK_NS || (threads_are_launching() && waited_ns < LAUNCH_TIMEOUT_NS))
        return;
    timing_follow_window(false);
    bool overdue = waited_ns > DEVICE_TIMEOUT_NS, awaited = window.request != file_header->request_done;
    if (timing_is_drained(overdue && awaited) || overdue)
        window.closed_ns = 0;
}

static uint64_t earlier(uint64_t time_ns, uint64_t timer_ns)
{
    return timer_ns && timer_ns < time_ns ? timer_ns : time_ns;
}

uint64_t window_tick(uint64_t latest_ns)
{
    LOCKED(&lock);
    handle_timers_and_requests();
    if (window_is_open())
        usage_sample(true);
    if (window.closed_ns)
        finish_closing();
    if (window.closed_ns)
        return now_ns() + CLOSING_TICK_NS;
    STORE(file_header->request_done, window.request);
    return earlier(earlier(latest_ns, window.opens_ns), window.closes_ns);
}

void window_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    if (window.writer.kind) {
        inherited = true;
        inherited_open = window_is_open();
    }
    memset(&window, 0, sizeof window);
    window_serial = 0;
}

int64_t window_next_step(void)
{
    return LOAD(next_step);
}

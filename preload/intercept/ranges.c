#include "intercept/ranges.h"

#include "base/options.h"
#include "intercept/autograd.h"
#include "intercept/captures.h"
#include "internal_step_names.h"
#include "interpreter/call_sites.h"
#include "process/process.h"
#include "process/window.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 4096,
    MAX_STEP_NAME_BYTES = 128
};

/* Reserves a range's record, and fills in everything except its times and head. Returns NULL if the trace has
 * no room. */
static KspanRange *reserve_range(Thread *thread, KernspanKind kind, const char *name)
{
    size_t length = strnlen(name, MAX_NAME_BYTES);
    /* If the name is truncated, do not split a UTF-8 character. */
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    KspanRange *record =
        thread_reserve_with_caller(thread, sizeof *record + round_up(length, 8), call_sites_own());
    if (!record) {
        writer_count_dropped(&thread->writer, 1);
        return NULL;
    }
    record->kind = kind;
    record->length = (uint16_t)length;
    memcpy(record->name, name, length);
    return record;
}

static void commit_range(KspanRange *record, uint8_t flags)
{
    record_commit(&record->head, KSPAN_RANGE, flags, sizeof *record + round_up(record->length, 8));
}

/* With --steps or --keep-slow, the report cannot count the steps that were not recorded. So a step without a
 * number in its name gets one here: "step" becomes "step 10". */
static const char *begin_step(const char *name, char numbered[MAX_STEP_NAME_BYTES], bool *is_last)
{
    int64_t own_number = kspan_step_number(name), number = window_step_begins(own_number);
    *is_last = options.by_steps && number == options.last_step;
    if (own_number >= 0 || !(options.by_steps || options.keep_slow_factor))
        return name;
    snprintf(numbered, MAX_STEP_NAME_BYTES, "%.100s %" PRId64, name, number);
    return numbered;
}

static bool has_explicit_steps;

void ranges_note_explicit_step(void)
{
    STORE(has_explicit_steps, true);
}

static bool begins_step(const Thread *thread, KernspanKind kind, const char *name)
{
    if (kind == KERNSPAN_STEP)
        ranges_note_explicit_step();
    else if (!(options.by_steps || options.keep_slow_factor) || kind != KERNSPAN_RANGE ||
             LOAD(has_explicit_steps) || !kspan_is_step_name(name))
        return false;
    return !thread->open_steps;
}

int range_push(const void *domain, KernspanKind kind, const char *name)
{
    Thread *thread = thread_current();
    if (!thread)
        return 0;
    if (thread->range_count == MAX_OPEN_RANGES) {
        writer_count_dropped(&thread->writer, window_is_open());
        return (int)(MAX_OPEN_RANGES + thread->ranges_too_deep++);
    }
    autograd_check_thread(thread);
    OpenRange range = {.domain = domain,
                       .is_operator = kind == KERNSPAN_OPERATOR,
                       .is_step = name && begins_step(thread, kind, name)};
    char numbered[MAX_STEP_NAME_BYTES];
    if (range.is_step)
        name = begin_step(name, numbered, &range.ends_window);
    range.window = LOAD(window_serial);
    uint8_t flags = 0;
    if (name && captures_or_window_record(range.window, &flags))
        range.record = reserve_range(thread, kind, name);
    if (range.record) {
        range.record->start_ns = now_ns();
        commit_range(range.record, flags);
    }
    thread->open_operators += range.is_operator;
    thread->open_steps += range.is_step;
    thread->ranges[thread->range_count] = range;
    return (int)thread->range_count++;
}

int range_pop(const void *domain)
{
    Thread *thread = this_thread;
    if (thread && thread->ranges_too_deep)
        return (int)(MAX_OPEN_RANGES + --thread->ranges_too_deep);
    int level = thread ? (int)thread->range_count - 1 : -1;
    while (level >= 0 && thread->ranges[level].domain != domain)
        level--;
    if (level < 0)
        return -1;
    OpenRange range = thread->ranges[level];
    /* If the range's window has closed, the record is left open. A reader then ends it at the end of that
     * window. */
    if (range.record && (range.window == LOAD(window_serial) || !(range.window & 1)))
        STORE(range.record->end_ns, now_ns());
    thread->range_count--;
    for (uint32_t i = (uint32_t)level; i < thread->range_count; i++)
        thread->ranges[i] = thread->ranges[i + 1];
    thread->open_operators -= range.is_operator;
    thread->open_steps -= range.is_step;
    if (range.ends_window)
        window_last_step_ended();
    return level;
}

/* For marks and start/end ranges. If such a range is the last step of --steps, its end is not tracked, so the
 * window closes when the next step begins. */
static KspanRange *reserve_unnested_range(const char *name)
{
    Thread *thread = thread_current();
    char numbered[MAX_STEP_NAME_BYTES];
    bool is_last;
    if (thread && begins_step(thread, KERNSPAN_RANGE, name))
        name = begin_step(name, numbered, &is_last);
    return thread && window_is_open() ? reserve_range(thread, KERNSPAN_RANGE, name) : NULL;
}

void range_mark(const char *name)
{
    KspanRange *record = reserve_unnested_range(name);
    if (record) {
        record->start_ns = record->end_ns = now_ns();
        commit_range(record, 0);
    }
}

/* The low 16 bits of an id hold window_serial at the start of the range. So the id is even if no window was
 * open. */
uint64_t range_new_id(void)
{
    static uint64_t last_number;
    return ADD(last_number, 1) << 16 | (LOAD(window_serial) & 0xffff);
}

static bool is_of_open_window(uint64_t id)
{
    return (id & 1) && (id & 0xffff) == (LOAD(window_serial) & 0xffff);
}

static void commit_detached(KspanRange *record, uint64_t id)
{
    if (!record)
        return;
    record->id = id;
    record->start_ns = now_ns();
    commit_range(record, KSPAN_DETACHED);
}

uint64_t range_start(const char *name)
{
    KspanRange *record = reserve_unnested_range(name);
    uint64_t id = record ? range_new_id() : range_new_id() & ~UINT64_C(1);
    commit_detached(record, id);
    return id;
}

void range_start_shared(uint64_t id, KernspanKind kind, const char *name)
{
    if (is_of_open_window(id))
        commit_detached(reserve_range(this_thread, kind, name), id);
}

void range_stop(uint64_t id)
{
    uint64_t end_ns = now_ns();
    Thread *thread = is_of_open_window(id) ? thread_current() : NULL;
    KspanRangeStop *record = thread ? thread_reserve(thread, sizeof *record) : NULL;
    if (record) {
        *record = (KspanRangeStop){.id = id, .end_ns = end_ns};
        record_commit(&record->head, KSPAN_RANGE_STOP, 0, sizeof *record);
    }
}

/* Records a framework's operators, modules and steps. Their ranges nest with those of NVTX and kernspan.h. */
#include "base/options.h"
#include "device/timing.h"
#include "framework/framework.h"
#include "framework/records.h"
#include "intercept/autograd.h"
#include "intercept/captures.h"
#include "intercept/nvtx.h"
#include "intercept/ranges.h"
#include "interpreter/call_sites.h"
#include "kernspan_framework.h"
#include "process/process.h"
#include "process/window.h"
#include "trace/definitions.h"

enum {
    MAX_LABEL_BYTES = 1024
};

static const char module_token;

int kernspan_framework_is_light(void)
{
    process_prepare();
    return options.light;
}

void kernspan_framework_note(const char *sentence)
{
    if (thread_current())
        note("%s", sentence);
}

void kernspan_framework_attach(const char *name_and_version)
{
    STORE(nvtx_framework_is_recorded, true);
    process_name_framework(name_and_version);
}

void kernspan_framework_work_for(int parent)
{
    process_name_parent(parent);
}

void kernspan_framework_hand_over_cupti(void)
{
    timing_hand_over();
}

void kernspan_framework_backward_begins(void)
{
    autograd_pass_begins();
}

void kernspan_framework_backward_ends(void)
{
    autograd_pass_ends();
}

void kernspan_framework_set_rank(int32_t rank, int32_t world_size)
{
    if (thread_current() && file_header->rank < 0) {
        file_header->world_size = world_size;
        STORE(file_header->rank, rank);
    }
}

uint32_t kernspan_framework_window(void)
{
    return thread_current() ? LOAD(window_serial) : 0;
}

int kernspan_framework_records_operators(void)
{
    uint8_t flags;
    return thread_current() && captures_or_window_record(LOAD(window_serial), &flags);
}

static inline void begin_signed(const void *token, KernspanKind kind, uint32_t signature, uint32_t link)
{
    Thread *thread = thread_current();
    if (UNLIKELY(!thread || thread->range_count == MAX_OPEN_RANGES)) {
        range_push(token, kind, ""); /* this counts the range as dropped */
        return;
    }
    OpenRange range = {
        .domain = token, .window = LOAD(window_serial), .is_operator = kind == KERNSPAN_OPERATOR};
    KspanSignedRange *record = NULL;
    uint8_t flags;
    if (captures_or_window_record(range.window, &flags) && signature)
        record = thread_reserve_with_caller(
            thread, sizeof *record, range.is_operator && !thread->open_operators ? call_sites_own() : 0);
    if (record) {
        record->kind = kind;
        record->link = link;
        record->signature = signature;
        record->start_ns = now_ns();
        record_commit(&record->head, KSPAN_RANGE, KSPAN_SIGNED | flags, sizeof *record);
        range.record = (KspanRange *)record;
    } else if (range.window & 1) {
        writer_count_dropped(&thread->writer, 1);
    }
    thread->open_operators += range.is_operator;
    thread->ranges[thread->range_count++] = range;
}

void kernspan_framework_begin_operator(const void *token, uint32_t signature, uint32_t link)
{
    begin_signed(token, KERNSPAN_OPERATOR, signature, link);
}

void kernspan_framework_begin_range(const void *token, int kind, const char *name)
{
    range_push(token, (KernspanKind)kind, name);
}

void kernspan_framework_end(const void *token)
{
    range_pop(token);
}

void kernspan_framework_begin_module(uint32_t signature)
{
    Thread *thread = thread_current();
    if (thread)
        autograd_check_thread(thread);
    begin_signed(&module_token, KERNSPAN_MODULE, signature, 0);
}

void kernspan_framework_end_module(uint32_t signature)
{
    Thread *thread = this_thread;
    for (uint32_t level = signature && thread && !thread->ranges_too_deep ? thread->range_count : 0;
         level--;) {
        const OpenRange *range = &thread->ranges[level];
        if (range->domain != &module_token)
            continue;
        if (range->record)
            ((KspanSignedRange *)range->record)->signature = signature;
        break;
    }
    range_pop(&module_token);
}

void kernspan_framework_step_begins(int64_t number)
{
    ranges_note_explicit_step();
    if (thread_current())
        window_step_begins(number);
}

static void write_found(uint8_t type, KspanFoundStep found, const char *label)
{
    framework_write(type, &found, sizeof found, label ? label : "", MAX_LABEL_BYTES);
}

void kernspan_framework_step_found(uint32_t cause, int64_t number, uint64_t start_ns, uint64_t end_ns,
                                   const char *label)
{
    write_found(KSPAN_FOUND_STEP,
                (KspanFoundStep){.cause = cause, .start_ns = start_ns, .end_ns = end_ns, .number = number},
                label);
}

void kernspan_framework_engine_found(void)
{
    uint64_t time_ns = now_ns();
    write_found(KSPAN_FOUND_ENGINE, (KspanFoundStep){.start_ns = time_ns, .end_ns = time_ns}, NULL);
}

void kernspan_framework_evaluation_found(int64_t number, uint64_t start_ns, uint64_t end_ns)
{
    write_found(KSPAN_FOUND_EVALUATION,
                (KspanFoundStep){.start_ns = start_ns, .end_ns = end_ns, .number = number}, NULL);
}

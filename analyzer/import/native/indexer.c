#include "import/native/indexer.h"

#include "import/native/record_times.h"
#include "internal_step_names.h"
#include "kernspan.h"
#include "kernspan_framework.h"

#include <string.h>

enum {
    /* Checkpoints take at most about this part of a file, and a reader goes through at most this many times a
     * checkpoint's records to get to a stretch. */
    CHECKPOINT_DIVISOR = 16,
    MOST_STEP_NAME_BYTES = 255
};

static SegmentIndex empty_segment(void)
{
    return (SegmentIndex){.head = {.host = EMPTY_SPAN, .device = EMPTY_SPAN, .first_event_ns = UINT64_MAX}};
}

Indexer indexer_new(const KspanFile *header, Earlier *earlier)
{
    return (Indexer){earlier, header->keep_last_bytes != 0, .segment = empty_segment()};
}

void segment_index_free(SegmentIndex *index)
{
    for (int i = 0; i < SEGMENT_EXTRAS; i++)
        array_free(&index->extras[i]);
}

void indexer_free(Indexer *indexer)
{
    earlier_free(indexer->earlier);
    segment_index_free(&indexer->segment);
}

static Bytes *extra_of(Indexer *indexer, uint16_t kind)
{
    return &indexer->segment.extras[kind - PACKED_STEPS];
}

static void add_step(Indexer *indexer, KspanFoundStep step)
{
    PackedSegment *head = &indexer->segment.head;
    Bytes *steps = extra_of(indexer, PACKED_STEPS);
    if (step.cause < head->step_cause)
        return;
    if (step.cause > head->step_cause || head->step_count == 0) {
        head->step_count = steps->count = 0;
        head->step_cause = step.cause;
        head->least_step = head->most_step = step.number;
        head->first_step_ns = head->last_step_ns = step.start_ns;
    }
    head->step_count++;
    head->least_step = step.number < head->least_step ? step.number : head->least_step;
    head->most_step = step.number > head->most_step ? step.number : head->most_step;
    head->first_step_ns = step.start_ns < head->first_step_ns ? step.start_ns : head->first_step_ns;
    head->last_step_ns = step.start_ns > head->last_step_ns ? step.start_ns : head->last_step_ns;
    step.head = (KspanHead){KSPAN_FOUND_STEP, 0, sizeof step / sizeof(uint64_t)};
    bytes_append(steps, &step, sizeof step);
}

/* A step inside another of its thread is only a range. */
static void add_range_if_step(Indexer *indexer, int32_t thread, const KspanRange *range, RecordTime time)
{
    char name[MOST_STEP_NAME_BYTES + 1] = "";
    if (range->length < sizeof name && range->length <= record_bytes(&range->head) - sizeof *range)
        memcpy(name, range->name, range->length);
    if (range->kind != KERNSPAN_STEP && !kspan_is_step_name(name))
        return;
    bool is_same_thread = thread == indexer->last_step_thread;
    if (range->head.flags & KSPAN_CARRIED && is_same_thread && time.start_ns == indexer->last_step.start_ns)
        indexer->last_step = time;
    if (range->head.flags & KSPAN_CARRIED || (is_same_thread && time.start_ns < indexer->last_step.end_ns))
        return;
    indexer->last_step = time;
    indexer->last_step_thread = thread;
    add_step(indexer,
             (KspanFoundStep){.cause = range->kind == KERNSPAN_STEP ? PACKED_STATED_STEP : PACKED_NAMED_STEP,
                              .start_ns = time.start_ns,
                              .end_ns = range->head.flags & KSPAN_CONTINUED ? 0 : time.end_ns,
                              .number = kspan_step_number(name)});
}

/* The block that has the end of a long range covers all of it, so every stretch in between finds that end. In
 * a ring, the last copy of a range that never ended does too. */
static uint64_t reach_of(const Indexer *indexer, const KspanHead *head, RecordTime time)
{
    if (head->type == KSPAN_RANGE_STOP && indexer->earlier)
        return earlier_detached_start_ns(indexer->earlier, ((const KspanRangeStop *)head)->id)
                   ?: time.start_ns;
    bool is_provisional =
        (head->type == KSPAN_RANGE && head->flags & KSPAN_CONTINUED) || (!time.end_ns && !indexer->is_ring);
    return record_is_carried(head) && is_provisional ? UINT64_MAX : time.start_ns;
}

static void note_event(Indexer *indexer, RecordTime time)
{
    PackedSegment *head = &indexer->segment.head;
    uint64_t last_ns = time.end_ns > time.start_ns ? time.end_ns : time.start_ns;
    head->first_event_ns = time.start_ns < head->first_event_ns ? time.start_ns : head->first_event_ns;
    head->last_event_ns = last_ns > head->last_event_ns ? last_ns : head->last_event_ns;
}

static void note_host_record(Indexer *indexer, int32_t thread, const KspanHead *head, RecordTime time)
{
    const KspanRange *range = head->type == KSPAN_RANGE ? (const KspanRange *)head : NULL;
    const KspanFoundStep *found = head->type == KSPAN_FOUND_STEP ? RECORD_AS(KspanFoundStep, head) : NULL;
    if (record_nests(head) && head->flags & KSPAN_BACKGROUND)
        return;
    bool launches = (head->type == KSPAN_LAUNCH || head->type == KSPAN_GRAPH_LAUNCH) &&
                    !(head->flags & KSPAN_CAPTURED) && record_bytes(head) >= sizeof(KspanCall) &&
                    ((const KspanCall *)head)->result == 0;
    indexer->last_launch_ns =
        launches && time.start_ns > indexer->last_launch_ns ? time.start_ns : indexer->last_launch_ns;
    if (found || record_nests(head))
        note_event(indexer, time);
    if (found)
        add_step(indexer, *found);
    else if (range && !(head->flags & KSPAN_SIGNED) && range->kind <= KERNSPAN_STEP)
        add_range_if_step(indexer, thread, range, time);
    else if (head->type == KSPAN_COLLECTIVE)
        indexer->segment.head.traits |= PACKED_HAS_COLLECTIVES;
}

PackedSpan indexer_add(Indexer *indexer, uint16_t kind, int32_t thread, Records records)
{
    PackedSpan span = EMPTY_SPAN;
    bool is_host = kind == KSPAN_CHUNK_HOST;
    Earlier *earlier = is_host ? indexer->earlier : NULL;
    const uint8_t *first = records.at;
    uint64_t count = 0;
    indexer->saw_capture = false;
    if (earlier)
        earlier_begin_thread(earlier, thread);
    for (const KspanHead *head; (head = records_next(&records)); count++) {
        RecordTime time;
        if (!record_is_carried(head))
            span_add_correlation(&span, record_correlation(head));
        if (record_time(head, &time)) {
            span_add_time(&span, reach_of(indexer, head, time),
                          time.end_ns > time.start_ns ? time.end_ns : time.start_ns);
            if (is_host)
                note_host_record(indexer, thread, head, time);
            else if (record_is_work(head->type))
                note_event(indexer, time);
        } else if (head->type == KSPAN_WINDOW) {
            bytes_append(extra_of(indexer, PACKED_WINDOWS), head, record_bytes(head));
            indexer->segment.head.traits |= PACKED_HAS_WINDOWS;
        } else if (head->type == KSPAN_GRAPH_NODE && span.first_ns == UINT64_MAX) {
            span_add_time(&span, 1, 1); /* It has no time, and must reach every stretch. */
        }
        indexer->saw_capture |=
            head->type == KSPAN_GRAPH_NODE || (head->flags & KSPAN_CAPTURED && record_is_call(head->type));
        if (earlier)
            earlier_add(earlier, head);
    }
    indexer->record_bytes += records.at - first;
    indexer->segment.head.record_count += count;
    span_include(is_host ? &indexer->segment.head.host : &indexer->segment.head.device, &span);
    return span;
}

SegmentIndex indexer_end_segment(Indexer *indexer)
{
    indexer->records_since_checkpoint += indexer->segment.head.record_count;
    if (indexer->earlier &&
        indexer->records_since_checkpoint >= CHECKPOINT_DIVISOR * indexer->checkpoint_records) {
        indexer->checkpoint_records =
            earlier_write_checkpoint(&indexer->earlier, extra_of(indexer, PACKED_CHECKPOINT));
        indexer->records_since_checkpoint = 0;
        indexer->segment.head.traits |= PACKED_HAS_CHECKPOINT;
    }
    SegmentIndex segment = indexer->segment;
    indexer->segment = empty_segment();
    indexer->record_bytes = 0;
    return segment;
}

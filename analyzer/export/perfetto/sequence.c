#include "export/perfetto/sequence.h"

#include "base/value.h"
#include "export/perfetto/protobuf.h"

/* Field numbers and enum values from perfetto_trace.proto, grouped by message. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
    PACKET_IS_FIRST = 87,
    STATE_CLEARED = 1,
    NEEDS_STATE = 2,

    TRACK_ID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    PROCESS_LABEL = 8,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    COUNTER_UNIT = 3,
    UNIT_BYTES = 3,

    EVENT_CATEGORY = 3,
    EVENT_ARGUMENT = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_COUNTER_VALUE = 30,
    EVENT_FLOW = 47,
    EVENT_ENDING_FLOW = 48,
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,

    ARGUMENT_KEY = 1,
    ARGUMENT_INTEGER = 4,
    ARGUMENT_TEXT = 17,
    INTERNED_ID = 1,
    INTERNED_TEXT = 2
};

static const unsigned INTERNED_LISTS[] = {
    [TEXT_CATEGORY] = 1, [TEXT_EVENT_NAME] = 2, [TEXT_ARGUMENT_KEY] = 3, [TEXT_ARGUMENT_VALUE] = 29};

enum {
    MOST_SPARES_TRIED = 16
};

static Buffer *open_packet(Sequence *sequence)
{
    buffer_write_if_full(&sequence->out, sequence->file);
    sequence->packet = protobuf_open(&sequence->out, TRACE_PACKET);
    protobuf_integer(&sequence->out, PACKET_SEQUENCE, sequence->id);
    return &sequence->out;
}

/* Ends the packet, and the event or track in it. */
static void close_packet(Sequence *sequence)
{
    Buffer *out = &sequence->out;
    protobuf_close(out, sequence->event);
    if (sequence->new_texts.count > 0) {
        size_t interned = protobuf_open(out, PACKET_INTERNED);
        ARRAY_FOR_EACH (added, &sequence->new_texts) {
            size_t entry = protobuf_open(out, INTERNED_LISTS[added->use]);
            protobuf_integer(out, INTERNED_ID, added->text + 1);
            protobuf_string(out, INTERNED_TEXT, names_text(sequence->names, added->text));
            protobuf_close(out, entry);
        }
        protobuf_close(out, interned);
        sequence->new_texts.count = 0;
    }
    protobuf_close(out, sequence->packet);
}

void sequence_begin(Sequence *sequence)
{
    Buffer *out = open_packet(sequence);
    protobuf_integer(out, PACKET_FLAGS, STATE_CLEARED);
    protobuf_integer(out, PACKET_IS_FIRST, true);
    protobuf_close(out, sequence->packet);
}

void sequence_end(Sequence *sequence)
{
    buffer_write(&sequence->out, sequence->file);
    array_free(&sequence->out);
    array_free(&sequence->sent);
    array_free(&sequence->new_texts);
    id_map_free(&sequence->constants);
}

static Buffer *open_track(Sequence *sequence, uint64_t parent)
{
    Buffer *out = open_packet(sequence);
    sequence->event = protobuf_open(out, PACKET_TRACK);
    protobuf_integer(out, TRACK_ID, ++sequence->last_track);
    if (parent)
        protobuf_integer(out, TRACK_PARENT, parent);
    return out;
}

uint64_t sequence_process(Sequence *sequence, int32_t pid, const char *name, const char *label)
{
    Buffer *out = open_track(sequence, 0);
    size_t process = protobuf_open(out, TRACK_PROCESS);
    protobuf_integer(out, PROCESS_PID, pid);
    protobuf_string(out, PROCESS_NAME, name);
    if (*label)
        protobuf_string(out, PROCESS_LABEL, label);
    protobuf_close(out, process);
    close_packet(sequence);
    return sequence->last_track;
}

PerfettoTrack sequence_track(Sequence *sequence, uint64_t process, int32_t pid, int32_t tid, const char *name)
{
    Buffer *out = open_track(sequence, tid ? 0 : process);
    if (tid) {
        size_t thread = protobuf_open(out, TRACK_THREAD);
        protobuf_integer(out, THREAD_PID, pid);
        protobuf_integer(out, THREAD_TID, tid);
        protobuf_string(out, THREAD_NAME, name);
        protobuf_close(out, thread);
    } else {
        protobuf_string(out, TRACK_NAME, name);
    }
    close_packet(sequence);
    return (PerfettoTrack){.id = sequence->last_track, .parent = process, .name = name};
}

uint64_t sequence_byte_counter(Sequence *sequence, uint64_t process, const char *name)
{
    Buffer *out = open_track(sequence, process);
    protobuf_string(out, TRACK_NAME, name);
    size_t counter = protobuf_open(out, TRACK_COUNTER);
    protobuf_integer(out, COUNTER_UNIT, UNIT_BYTES);
    protobuf_close(out, counter);
    close_packet(sequence);
    return sequence->last_track;
}

static Buffer *open_event(Sequence *sequence, uint64_t track, unsigned type, int64_t time_ns)
{
    Buffer *out = open_packet(sequence);
    protobuf_integer(out, PACKET_TIMESTAMP, time_ns + sequence->shift_ns);
    if (type == TYPE_BEGIN || type == TYPE_INSTANT)
        protobuf_integer(out, PACKET_FLAGS, NEEDS_STATE);
    sequence->event = protobuf_open(out, PACKET_EVENT);
    protobuf_integer(out, EVENT_TYPE, type);
    protobuf_integer(out, EVENT_TRACK, track);
    return out;
}

void sequence_count(Sequence *sequence, uint64_t counter, int64_t time_ns, int64_t value)
{
    protobuf_integer(open_event(sequence, counter, TYPE_COUNTER, time_ns), EVENT_COUNTER_VALUE, value);
    close_packet(sequence);
}

static void put_text(Sequence *sequence, unsigned field, TextUse use, NameId text)
{
    while (sequence->sent.count <= text)
        *array_push(&sequence->sent) = 0;
    if (!(sequence->sent.items[text] & 1U << use)) {
        sequence->sent.items[text] |= 1U << use;
        *array_push(&sequence->new_texts) = (NewText){use, text};
    }
    protobuf_integer(&sequence->out, field, text + 1);
}

static NameId name_of_constant(Sequence *sequence, const char *text)
{
    uint32_t *name = id_map_at(&sequence->constants, (uintptr_t)text, 0);
    if (*name == NONE)
        *name = names_add(sequence->names, text);
    return *name;
}

static void end_slice(Sequence *sequence, uint64_t track, int64_t end_ns)
{
    open_event(sequence, track, TYPE_END, end_ns);
    close_packet(sequence);
}

static void end_slices_until(Sequence *sequence, PerfettoTrack *track, int64_t time_ns)
{
    while (track->open_ends_ns.count > 0 &&
           track->open_ends_ns.items[track->open_ends_ns.count - 1] <= time_ns)
        end_slice(sequence, track->id, track->open_ends_ns.items[--track->open_ends_ns.count]);
}

/* Returns a spare track that is free during the slice, and adds one if needed. Spare tracks have the name
 * of their main track, so Perfetto draws them together. */
static uint64_t take_spare(Sequence *sequence, PerfettoTrack *track, const PerfettoSlice *slice)
{
    for (size_t tried = 0; tried < track->spares.count && tried < MOST_SPARES_TRIED; tried++) {
        SpareTrack *spare = &track->spares.items[track->next_spare++ % track->spares.count];
        if (spare->free_ns <= slice->start_ns) {
            spare->free_ns = slice->end_ns;
            return spare->id;
        }
    }
    uint64_t id = sequence_track(sequence, track->parent, 0, 0, track->name).id;
    *array_push(&track->spares) = (SpareTrack){id, slice->end_ns};
    return id;
}

static void put_title(Sequence *sequence, const PerfettoSlice *slice)
{
    put_text(sequence, EVENT_CATEGORY, TEXT_CATEGORY, name_of_constant(sequence, slice->category));
    put_text(sequence, EVENT_NAME, TEXT_EVENT_NAME, slice->name);
}

void slice_open(Sequence *sequence, PerfettoTrack *track, PerfettoSlice *slice)
{
    end_slices_until(sequence, track, slice->start_ns);
    size_t depth = track->open_ends_ns.count;
    bool nests = depth == 0 || slice->end_ns <= track->open_ends_ns.items[depth - 1];
    slice->spare = nests ? 0 : take_spare(sequence, track, slice);
    if (nests)
        *array_push(&track->open_ends_ns) = slice->end_ns;
    open_event(sequence, nests ? track->id : slice->spare, TYPE_BEGIN, slice->start_ns);
    put_title(sequence, slice);
}

void slice_open_instant(Sequence *sequence, const PerfettoTrack *track, const PerfettoSlice *slice)
{
    open_event(sequence, track->id, TYPE_INSTANT, slice->start_ns);
    put_title(sequence, slice);
}

void slice_close(Sequence *sequence, const PerfettoSlice *slice)
{
    close_packet(sequence);
    if (slice->spare)
        end_slice(sequence, slice->spare, slice->end_ns);
}

static size_t open_argument(Sequence *sequence, const char *key)
{
    size_t argument = protobuf_open(&sequence->out, EVENT_ARGUMENT);
    put_text(sequence, ARGUMENT_KEY, TEXT_ARGUMENT_KEY, name_of_constant(sequence, key));
    return argument;
}

void slice_integer(Sequence *sequence, const char *key, int64_t value)
{
    if (value == UNKNOWN)
        return;
    size_t argument = open_argument(sequence, key);
    protobuf_integer(&sequence->out, ARGUMENT_INTEGER, value);
    protobuf_close(&sequence->out, argument);
}

void slice_name(Sequence *sequence, const char *key, NameId name)
{
    if (name == NO_NAME)
        return;
    size_t argument = open_argument(sequence, key);
    put_text(sequence, ARGUMENT_TEXT, TEXT_ARGUMENT_VALUE, name);
    protobuf_close(&sequence->out, argument);
}

void slice_constant(Sequence *sequence, const char *key, const char *text)
{
    slice_name(sequence, key, name_of_constant(sequence, text));
}

void slice_flow(Sequence *sequence, uint64_t flow, bool ends)
{
    protobuf_fixed64(&sequence->out, ends ? EVENT_ENDING_FLOW : EVENT_FLOW, flow);
}

void track_end(Sequence *sequence, PerfettoTrack *track)
{
    end_slices_until(sequence, track, INT64_MAX);
    array_free(&track->open_ends_ns);
    array_free(&track->spares);
}

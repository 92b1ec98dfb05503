/* Writes a timeline as the JSON that script/tracks.js reads. To save space, a row is one flat list of
 * numbers. Each slice starts with the time since the previous slice's end, its length and its label.
 *
 * - A merged slice has -label - 1 instead, and then its number of events and its busy time.
 * - In a stream, a single event is followed by the row of its launch, or -1, and by the time since that
 * launch.
 *
 * Example, in a thread: [5, 20, 3, 10, 40, -1, 6, 30] is an event from 5 to 25 with label 3, and then a
 * merged slice from 35 to 75 with label 0, whose 6 events are busy for 30 ns. */
#include "page/json.h"
#include "page/timeline.h"

#include <stdlib.h>

static const char *const track_kinds[TRACK_KIND_COUNT] = {"pauses", "steps",  "phases",
                                                          "path",   "stream", "thread"};

/* Gives new numbers to the labels or texts in the order of their first use, so that unused ones are not
 * written. */
typedef struct {
    uint32_t *numbers; /* each item's new number plus 1, or 0 */
    ARRAY(uint32_t) used;
} Numbering;

static int64_t number_of(Numbering *numbering, uint32_t item)
{
    if (numbering->numbers[item] == 0) {
        *array_push(&numbering->used) = item;
        numbering->numbers[item] = numbering->used.count;
    }
    return numbering->numbers[item] - 1;
}

static void put_next(FILE *out, int64_t value)
{
    putc_unlocked(',', out);
    json_put_integer(out, value);
}

static void write_row(FILE *out, const Timeline *timeline, const Track *track, uint32_t index,
                      Numbering *labels)
{
    const SliceRow *row = &timeline->slices.rows.items[index];
    int64_t time_ns = timeline->start_ns;
    fprintf(out, "{\"id\":%u,\"slices\":[", index);
    ARRAY_FOR_EACH (slice, row) {
        json_put_comma(out, slice - row->items);
        json_put_integer(out, slice->start_ns - time_ns);
        put_next(out, slice->end_ns - slice->start_ns);
        time_ns = slice->end_ns;
        int64_t label = number_of(labels, slice->label);
        put_next(out, slice->events > 1 ? -label - 1 : label);
        if (slice->events > 1) {
            put_next(out, slice->events);
            put_next(out, slice->busy_ns);
        } else if (track->kind == TRACK_STREAM) {
            put_next(out, slice->launch_row == NONE ? -1 : (int64_t)slice->launch_row);
            put_next(out, slice->launch_row == NONE ? 0 : slice->start_ns - slice->launch_ns);
        }
    }
    fputs("]}", out);
}

static void write_tracks(FILE *out, const Timeline *timeline, Numbering *labels)
{
    size_t written = 0;
    ARRAY_FOR_EACH (track, &timeline->tracks) {
        if (track->rows.count == 0)
            continue;
        json_put_comma(out, written++);
        fprintf(out, "\n{\"kind\":\"%s\",\"owner\":\"%lld\",\"id\":\"%lld\",\"rows\":[",
                track_kinds[track->kind], (long long)track->owner, (long long)track->id);
        ARRAY_FOR_EACH (row, &track->rows) {
            json_put_comma(out, row - track->rows.items);
            write_row(out, timeline, track, *row, labels);
        }
        fputs("]}", out);
    }
}

static void write_labels(FILE *out, const Timeline *timeline, const Numbering *labels)
{
    Numbering texts = {.numbers = memory_zeroed(names_limit(&timeline->texts), sizeof *texts.numbers)};
    fputs("\"labels\":[", out);
    ARRAY_FOR_EACH (index, &labels->used) {
        const Label *label = &timeline->labels.items[*index];
        json_put_comma(out, index - labels->used.items);
        json_put_integer(out, number_of(&texts, label->name));
        put_next(out, number_of(&texts, label->type));
        put_next(out, number_of(&texts, label->note));
    }
    fputs("],\n\"texts\":[", out);
    ARRAY_FOR_EACH (text, &texts.used) {
        json_put_comma(out, text - texts.used.items);
        json_put_text(out, names_text(&timeline->texts, *text));
    }
    fputc(']', out);
    free(texts.numbers);
    array_free(&texts.used);
}

static void write_all(FILE *out, const Timeline *timeline)
{
    const Slices *slices = &timeline->slices;
    const struct {
        const char *key;
        int64_t value;
    } facts[] = {
        {"length", timeline->end_ns - timeline->start_ns},
        {"events", timeline->events},
        {"eventsLeftOut", timeline->events_left_out},
        {"resolution", slices->resolution_ns},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        fprintf(out, "%c\"%s\":", i ? ',' : '{', facts[i].key);
        json_put_integer(out, facts[i].value);
    }
    const char *middle_step = *timeline->middle_step.text ? timeline->middle_step.text : NULL;
    fputs(",\"middleStep\":", out);
    json_put_text(out, middle_step);
    fputs(",\"detailedStep\":", out);
    json_put_text(out, slices->detailed.end_ns > slices->detailed.start_ns ? middle_step : NULL);
    Numbering labels = {.numbers = memory_zeroed(timeline->labels.count, sizeof *labels.numbers)};
    fputs(",\"tracks\":[", out);
    write_tracks(out, timeline, &labels);
    fputs("],\n", out);
    write_labels(out, timeline, &labels);
    fputc('}', out);
    free(labels.numbers);
    array_free(&labels.used);
}

void timeline_write(FILE *out, Timeline *timeline, size_t most_bytes)
{
    for (size_t count = SIZE_MAX; timeline->slices.count < count;) {
        count = timeline->slices.count;
        Draft draft;
        draft_begin(&draft);
        write_all(draft.stream, timeline);
        size_t length = draft_length(&draft);
        if (length <= most_bytes)
            draft_copy(&draft, out);
        draft_free(&draft);
        if (length <= most_bytes)
            return;
        slices_limit(&timeline->slices, 0.9 * count * most_bytes / length);
    }
    fputs("null", out);
}

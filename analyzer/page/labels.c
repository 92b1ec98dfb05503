#include "page/labels.h"

#include "analysis/graph/path.h"
#include "render/amounts.h"

#include <inttypes.h>

enum {
    WORDS_BYTES = 160
};

typedef struct {
    const char *name, *type, *note;
} Words;

static Words host_words(const Model *model, uint32_t index)
{
    const HostEvent *event = &model->trace->host.items[index];
    const char *note = model_source_of(model, index);
    if (event->detail != NONE && model->trace->details.items[event->detail].shape != NO_NAME)
        note = model_name(model, model->trace->details.items[event->detail].shape);
    if (event->flags & (HOST_FAILED | HOST_UNFINISHED))
        note = event->flags & HOST_FAILED ? "it returned an error" : "still open when the trace ends";
    return (Words){model_name(model, event->name), event_type_name(event->type), note};
}

static Words device_words(const Model *model, uint32_t index, char text[WORDS_BYTES])
{
    const DeviceEvent *event = &model->trace->device.items[index];
    Words words = {model_name(model, event->name),
                   event_type_name(model->device[index].communicates ? EVENT_COMMUNICATION : event->type),
                   NULL};
    if (event->type != EVENT_KERNEL && event->bytes != UNKNOWN) {
        words.note = amount_text(text, CELL_BYTES, (Cell){.integer = event->bytes}, UNIT_AUTO);
    } else if (event->type == EVENT_KERNEL && event->launch_shape != NONE) {
        const LaunchShape *shape = &model->trace->launch_shapes.items[event->launch_shape];
        snprintf(text, WORDS_BYTES, "grid %dx%dx%d, block %dx%dx%d", shape->grid[0], shape->grid[1],
                 shape->grid[2], shape->block[0], shape->block[1], shape->block[2]);
        words.note = shape->grid[0] >= 0 && shape->block[0] >= 0 ? text : NULL;
    }
    return words;
}

static Words words_of(const Model *model, TrackKind kind, uint32_t label, char text[WORDS_BYTES])
{
    switch (kind) {
    case TRACK_STEPS:
        snprintf(text, WORDS_BYTES, "step %" PRId64, model->steps.items[label].number);
        return (Words){text, event_type_name(EVENT_STEP), NULL};
    case TRACK_PHASES:
        return (Words){event_type_name(label), event_type_name(label), NULL};
    case TRACK_PATH:
        return (Words){path_label(model, label % PART_COUNT, label / PART_COUNT),
                       part_names[label % PART_COUNT], NULL};
    case TRACK_STREAM:
        return device_words(model, label, text);
    default:
        return host_words(model, label);
    }
}

static uint32_t label_of(Timeline *timeline, IdMap *known, Words words)
{
    Label label = {names_add(&timeline->texts, words.name), names_add(&timeline->texts, words.type),
                   words.note ? names_add(&timeline->texts, words.note) : NO_NAME};
    uint32_t *index = id_map_at(known, (uint64_t)label.name << 32 | label.type, label.note);
    if (*index == NONE) {
        *index = timeline->labels.count;
        *array_push(&timeline->labels) = label;
    }
    return *index;
}

void labels_resolve(Timeline *timeline, const Model *model)
{
    IdMap known = {0};
    char text[WORDS_BYTES];
    ARRAY_FOR_EACH (track, &timeline->tracks)
        ARRAY_FOR_EACH (row, &track->rows)
            ARRAY_FOR_EACH (slice, &timeline->slices.rows.items[*row])
                slice->label = label_of(timeline, &known, words_of(model, track->kind, slice->label, text));
    id_map_free(&known);
}

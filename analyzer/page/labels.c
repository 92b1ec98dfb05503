#include "page/labels.h"

#include "analysis/graph/path.h"
#include "render/amounts.h"

enum {
    TEXT_BYTES = 160
};

typedef struct {
    const char *name, *type, *note;
} LabelTexts;

static LabelTexts host_texts(const Model *model, uint32_t index)
{
    const HostEvent *event = &model->trace->host.items[index];
    const char *note = model_source_of(model, index);
    if (event->detail != NONE && model->trace->details.items[event->detail].shape != NO_NAME)
        note = model_name(model, model->trace->details.items[event->detail].shape);
    if (event->flags & (HOST_FAILED | HOST_UNFINISHED))
        note = event->flags & HOST_FAILED ? "it returned an error" : "still open when the trace ends";
    return (LabelTexts){model_name(model, event->name), event_type_name(event->type), note};
}

static LabelTexts device_texts(const Model *model, uint32_t index, char text[TEXT_BYTES])
{
    const DeviceEvent *event = &model->trace->device.items[index];
    LabelTexts texts = {
        model_name(model, event->name),
        event_type_name(model->device[index].communicates ? EVENT_COMMUNICATION : event->type), NULL};
    if (event->type != EVENT_KERNEL && event->bytes != UNKNOWN) {
        texts.note = amount_text(text, CELL_BYTES, (Cell){.integer = event->bytes}, UNIT_AUTO);
    } else if (event->type == EVENT_KERNEL && event->launch_shape != NONE) {
        const LaunchShape *shape = &model->trace->launch_shapes.items[event->launch_shape];
        snprintf(text, TEXT_BYTES, "grid %dx%dx%d, block %dx%dx%d", shape->grid[0], shape->grid[1],
                 shape->grid[2], shape->block[0], shape->block[1], shape->block[2]);
        texts.note = shape->grid[0] >= 0 && shape->block[0] >= 0 ? text : NULL;
    }
    return texts;
}

static LabelTexts texts_of(const Model *model, TrackKind kind, uint32_t label, char text[TEXT_BYTES])
{
    switch (kind) {
    case TRACK_PAUSES:
        return (LabelTexts){label ? "waiting for requests" : "not recorded", "pause",
                            "This time counts in no step and is not idle time."};
    case TRACK_STEPS:
        snprintf(text, TEXT_BYTES, "step %s",
                 step_label(model->steps.items[label].round, model->steps.items[label].number).text);
        return (LabelTexts){text, event_type_name(EVENT_STEP), NULL};
    case TRACK_PHASES:
        return (LabelTexts){event_type_name(label), event_type_name(label), NULL};
    case TRACK_PATH:
        return (LabelTexts){path_label(model, label % PART_COUNT, label / PART_COUNT),
                            part_names[label % PART_COUNT], NULL};
    case TRACK_STREAM:
        return device_texts(model, label, text);
    default:
        return host_texts(model, label);
    }
}

static uint32_t label_of(Timeline *timeline, IdMap *known, LabelTexts texts)
{
    Label label = {names_add(&timeline->texts, texts.name), names_add(&timeline->texts, texts.type),
                   texts.note ? names_add(&timeline->texts, texts.note) : NO_NAME};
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
    char text[TEXT_BYTES];
    ARRAY_FOR_EACH (track, &timeline->tracks)
        ARRAY_FOR_EACH (row, &track->rows)
            ARRAY_FOR_EACH (slice, &timeline->slices.rows.items[*row])
                slice->label = label_of(timeline, &known, texts_of(model, track->kind, slice->label, text));
    id_map_free(&known);
}

#include "analysis/breakdown/part_keys.h"

#include "base/cpp_names.h"

char *part_key_name(const Model *model, PartKey key)
{
    const char *name = model_name(model, key.name);
    size_t length;
    const char *kernel = name_of_function(model_name(model, key.kernel), &length);
    switch (key.naming) {
    case NAMED_AT_START:
        return memory_format("at the start");
    case NAMED_AFTER:
        return length ? memory_format("after the launch of %.*s", (int)length, kernel)
                      : memory_format("after %s", name);
    case NAMED_AFTER_BACKWARD:
        return memory_format("after the backward pass");
    case NAMED_BETWEEN_STEPS:
        return memory_format("between steps");
    case NAMED_IN_FUNCTION:
        return memory_format("of %s()", name);
    default:
        return key.name == NO_NAME ? NULL : memory_format("%s", name);
    }
}

PartKey part_key_of_event(const CodePlaces *places, uint32_t index)
{
    const Model *model = places->teams->model;
    const HostEvent *event = &model->trace->host.items[index];
    PartKey key = {places->of_event[index].place, model->host[index].phase, .kind = STEP_PART_HOST};
    CallKind call = event->flags & HOST_CAPTURED ? CALL_OTHER : model_call_kind(model, event);
    bool in_aten = model_name_is(model, places->list.items[key.place].operator_name, NAME_ATEN);
    if (call_kind_may_block(call))
        key.kind = STEP_PART_WAIT;
    if (model_name_is(model, event->name, NAME_HOST_COLLECTIVE))
        key.kind = STEP_PART_PEERS;
    if (event->type == EVENT_RUNTIME && (!in_aten || key.kind == STEP_PART_WAIT || call == CALL_ALLOCATE))
        key.name = event->name;
    return key;
}

uint32_t host_event_left(const Model *model, uint32_t previous, uint32_t container)
{
    if (previous != NONE && container != NONE && previous <= container)
        return NONE;
    while (previous != NONE && model->host[previous].parent != NONE &&
           model->host[previous].parent != container)
        previous = model->host[previous].parent;
    return previous;
}

static void name_code(const CodePlaces *places, const HostPiece *piece, PartKey *key)
{
    const Model *model = places->teams->model;
    const HostEvent *events = model->trace->host.items;
    if (piece->event != NONE && events[piece->event].type == EVENT_PYTHON) {
        key->name = places->of_event[piece->event].subject;
        key->naming = key->name == NO_NAME ? NAMED_PLAINLY : NAMED_IN_FUNCTION;
    } else if (piece->left == NONE) {
        key->naming = key->phase == NO_PHASE && key->place == 0 ? NAMED_AT_START : NAMED_PLAINLY;
    } else if (events[piece->left].type == EVENT_STEP) {
        key->naming = NAMED_BETWEEN_STEPS;
    } else if (events[piece->left].type == EVENT_BACKWARD) {
        key->naming = key->phase == EVENT_BACKWARD ? NAMED_PLAINLY : NAMED_AFTER_BACKWARD;
    } else {
        key->naming = NAMED_AFTER;
        key->name = events[piece->left].name;
        key->kernel =
            events[piece->left].type == EVENT_RUNTIME ? places->of_event[piece->left].subject : NO_NAME;
    }
}

PartKey part_key_of_piece(const CodePlaces *places, HostPiece *piece)
{
    const Model *model = places->teams->model;
    PartKey key =
        piece->event == NONE ? (PartKey){.phase = NO_PHASE} : part_key_of_event(places, piece->event);
    const CodePlace *place = &places->list.items[key.place];
    if (key.kind != STEP_PART_HOST || key.name != NO_NAME ||
        model_name_is(model, place->operator_name, NAME_ATEN))
        return key;
    for (int phase = EVENT_DATALOADER; key.phase == NO_PHASE && phase <= EVENT_EVALUATION; phase++)
        if (range_set_holds(&places->in_phase[phase], piece->start_ns, &piece->end_ns))
            key.phase = phase;
    const HostEvent *left = piece->left == NONE ? NULL : &model->trace->host.items[piece->left];
    if (range_set_holds(&places->in_host_collective, piece->start_ns, &piece->end_ns)) {
        key.kind = STEP_PART_PEERS;
    } else if (left && model_call_kind(model, left) == CALL_POLL) {
        key.kind = STEP_PART_WAIT;
        key.name = left->name;
    } else {
        key.kind = STEP_PART_CODE;
        if (!place->in_module)
            name_code(places, piece, &key);
    }
    return key;
}

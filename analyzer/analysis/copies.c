/* The `copies` table: the outermost host ranges and calls that copy or set memory. */
#include "analysis/inclusive.h"

#include <stdlib.h>

static const Column columns[] = {INCLUSIVE_COLUMNS(SHOW_IF_ROOM)};

static void collect(Tally *tally, const Model *model)
{
    tally_use_names(tally);
    bool *in_copy = memory_new(model->trace->host.count, sizeof *in_copy);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        uint32_t parent = model->host[i].parent;
        in_copy[i] = parent != NONE && in_copy[parent];
        bool may_copy =
            event->type == EVENT_RANGE || event->type == EVENT_INTERNAL || event->type == EVENT_RUNTIME;
        if (in_copy[i] || !may_copy || event->flags & HOST_CAPTURED ||
            !model_name_is(model, event->name, NAME_COPY))
            continue;
        in_copy[i] = true;
        inclusive_add(tally, i);
    }
    free(in_copy);
}

const View copies_view = {
    .title = "Copies on the host",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"device_ns", "cpu_ns"},
    INCLUSIVE_ORDERS,
    .collect = collect,
    .derive = inclusive_derive,
};

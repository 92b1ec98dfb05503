/* The user's own ranges. Those named for a copy are in the table of copies. */
#include "analysis/inclusive.h"

static const Column columns[] = {INCLUSIVE_COLUMNS(SHOW_IF_ROOM)};

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_RANGE))
        return;
    tally_use_names(tally);
    ARRAY_FOR_EACH (event, &model->trace->host)
        if (tally_takes(tally, event->name) && event->type == EVENT_RANGE &&
            !model_name_is(model, event->name, NAME_COPY))
            inclusive_add(tally, event - model->trace->host.items);
}

const View ranges_view = {
    .title = "Ranges",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"device_ns", "cpu_ns"},
    INCLUSIVE_ORDERS,
    .brief_rows = 4,
    .collect = collect,
    .derive = inclusive_derive,
};

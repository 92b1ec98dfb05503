/* The user's own ranges. Those named for a copy are in the table of copies. */
#include "analysis/inclusive.h"
#include "model/meanings.h"
#include "model/name_test.h"

static const Column columns[] = {INCLUSIVE_COLUMNS(SHOW_IF_ROOM)};

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_RANGE))
        return;
    tally_use_names(tally);
    NameTest is_copy = name_test_new(&model->trace->names, name_is_copy);
    ARRAY_FOR_EACH (event, &model->trace->host)
        if (tally_takes(tally, event->name) && event->type == EVENT_RANGE &&
            !name_test(&is_copy, event->name))
            inclusive_add(tally, event - model->trace->host.items);
    name_test_free(&is_copy);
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

#include "compare/sources.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_LISTED = 3
};

/* One thing that launches of a kernel have, such as their grid. */
typedef enum {
    TRAIT_GRID,
    TRAIT_BLOCK,
    TRAIT_REGISTERS,
    TRAIT_SHARED,
    TRAIT_COUNT
} TraitKind;

typedef struct {
    uint32_t entry;
    TraitKind kind;
    int32_t values[3];
} Trait;

typedef ARRAY(Trait) Traits;

static void add_traits(Traits *traits, uint32_t entry, const LaunchShape *shape)
{
    const Trait all[] = {
        {entry, TRAIT_GRID, {shape->grid[0], shape->grid[1], shape->grid[2]}},
        {entry, TRAIT_BLOCK, {shape->block[0], shape->block[1], shape->block[2]}},
        {entry, TRAIT_REGISTERS, {shape->registers}},
        {entry, TRAIT_SHARED, {shape->shared_bytes}},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].values[0] >= 0)
            *array_push(traits) = all[i];
}

/* By entry and kind, then largest first. */
static int compare_traits(const void *left, const void *right)
{
    const Trait *a = left;
    const Trait *b = right;
    if (a->entry != b->entry)
        return a->entry < b->entry ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    for (size_t i = 0; i < COUNT_OF(a->values); i++)
        if (a->values[i] != b->values[i])
            return a->values[i] > b->values[i] ? -1 : 1;
    return 0;
}

static void describe(Entry *entry, const Trait *trait, int position)
{
    static const char *const labels[TRAIT_COUNT] = {"grid ", "block ", "registers ", "shared memory "};
    if (position > MOST_LISTED)
        return;
    char value[64] = "others";
    if (position < MOST_LISTED && trait->kind <= TRAIT_BLOCK)
        snprintf(value, sizeof value, "%dx%dx%d", trait->values[0], trait->values[1], trait->values[2]);
    else if (position < MOST_LISTED)
        snprintf(value, sizeof value, "%d%s", trait->values[0], trait->kind == TRAIT_SHARED ? " B" : "");
    char *before = entry->launch;
    entry->launch = memory_format("%s%s%s%s", before ? before : "", before && position == 0 ? "; " : "",
                                  position == 0 ? labels[trait->kind] : ", ", value);
    free(before);
}

static void describe_launches(Ledger *ledger, Traits *traits)
{
    if (traits->count > 0)
        qsort(traits->items, traits->count, sizeof *traits->items, compare_traits);
    int position = 0;
    ARRAY_FOR_EACH (trait, traits) {
        const Trait *last = trait == traits->items ? NULL : trait - 1;
        if (last && compare_traits(last, trait) == 0)
            continue;
        position = last && last->entry == trait->entry && last->kind == trait->kind ? position + 1 : 0;
        describe(&ledger->entries.items[trait->entry], trait, position);
    }
}

void measure_device(Ledger *ledger)
{
    const Model *model = ledger->model;
    Traits traits = {0};
    IdMap shapes_seen = {0};
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        const DeviceNode *node = &model->device[i];
        if (!ledger_counts(ledger, node->step))
            continue;
        int64_t time_ns = event->flags & DEVICE_UNTIMED ? UNKNOWN : event->end_ns - event->start_ns;
        if (event->type != EVENT_KERNEL) {
            const char *name = event->type == EVENT_MEMSET ? "memset" : direction_name(event->direction);
            ledger_add(ledger, ledger_entry_named(ledger, GROUP_TRANSFER, name), node->step,
                       (Amounts){{time_ns, 1, event->bytes}});
            continue;
        }
        uint32_t entry = ledger_entry(ledger, GROUP_KERNEL, event->name);
        ledger_add(ledger, entry, node->step, (Amounts){{time_ns, 1}});
        ledger->entries.items[entry].waits |= node->communicates;
        uint32_t *seen = id_map_at(&shapes_seen, entry, event->launch_shape);
        if (*seen == NONE && event->launch_shape != NONE)
            add_traits(&traits, entry, &model->trace->launch_shapes.items[event->launch_shape]);
        *seen = 0;
    }
    describe_launches(ledger, &traits);
    array_free(&traits);
    id_map_free(&shapes_seen);
}

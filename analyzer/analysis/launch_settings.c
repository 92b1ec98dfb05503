#include "analysis/launch_settings.h"

#include "analysis/tally.h"

#include <stdlib.h>

/* Every column is a key, so merging ranks keeps the values of all of them. */
static const Column columns[] = {
    {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    {"grid_x", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"grid_y", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"grid_z", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"block_x", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"block_y", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"block_z", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"registers", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"shared_memory_bytes", CELL_BYTES, MERGE_KEY, SHOW_ALWAYS},
};

/* How many columns each setting has. They follow the name, in this order. */
static const int size_counts[SETTING_COUNT] = {3, 3, 1, 1};

int setting_value_order(const SettingValue *left, const SettingValue *right)
{
    int order = 0;
    for (size_t i = 0; order == 0 && i < COUNT_OF(left->sizes); i++)
        order = value_order(&left->sizes[i], &right->sizes[i]);
    return order;
}

void setting_values_add(SettingValues *values, SettingValue value)
{
    int at = 0;
    while (at < values->count && setting_value_order(&values->values[at], &value) > 0)
        at++;
    bool is_there = at < values->count && setting_value_order(&values->values[at], &value) == 0;
    if (value.sizes[0] < 0 || is_there || at == KEPT_SETTING_VALUES)
        return;
    values->count = value_min(values->count + 1, KEPT_SETTING_VALUES);
    memmove(&values->values[at + 1], &values->values[at], (values->count - 1 - at) * sizeof value);
    values->values[at] = value;
}

void launch_settings_write(Table *table, const char *kernel, const KernelSettings *settings)
{
    for (int at = 0; at < KEPT_SETTING_VALUES; at++) {
        Cell keys[COUNT_OF(columns)] = {{.text = kernel}}, *key = keys + 1;
        bool has_value = false;
        for (int setting = 0; setting < SETTING_COUNT; setting++) {
            const SettingValues *values = &settings->of[setting];
            has_value |= at < values->count;
            for (int size = 0; size < size_counts[setting]; size++)
                key++->integer = at < values->count ? values->values[at].sizes[size] : UNKNOWN;
        }
        if (has_value)
            table_find_or_add(table, keys);
    }
}

void launch_settings_read(const Cell row[], KernelSettings *settings)
{
    const Cell *cell = row + 1;
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        SettingValue value = {0};
        for (int size = 0; size < size_counts[setting]; size++)
            value.sizes[size] = cell++->integer;
        setting_values_add(&settings->of[setting], value);
    }
}

static void add_shape(KernelSettings *settings, const LaunchShape *shape)
{
    const SettingValue values[SETTING_COUNT] = {{{shape->grid[0], shape->grid[1], shape->grid[2]}},
                                                {{shape->block[0], shape->block[1], shape->block[2]}},
                                                {{shape->registers}},
                                                {{shape->shared_bytes}}};
    for (int setting = 0; setting < SETTING_COUNT; setting++)
        setting_values_add(&settings->of[setting], values[setting]);
}

/* Each is a kernel's name in the high 32 bits, and a launch shape that it had in the low 32 bits. */
typedef ARRAY(int64_t) KernelShapes;

static KernelShapes list_distinct_launches(const Model *model)
{
    KernelShapes launches = {0};
    IdMap seen = {0};
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->type != EVENT_KERNEL || event->launch_shape == NONE || !counts_in_share(model, node->step))
            continue;
        uint32_t *listed = id_map_at(&seen, event->name, event->launch_shape);
        if (*listed == NONE)
            *array_push(&launches) = (int64_t)((uint64_t)event->name << 32 | event->launch_shape);
        *listed = 0;
    }
    id_map_free(&seen);
    if (launches.count > 0)
        qsort(launches.items, launches.count, sizeof *launches.items, value_order);
    return launches;
}

static void collect(Tally *tally, const Model *model)
{
    KernelShapes launches = list_distinct_launches(model);
    KernelSettings settings = {0};
    ARRAY_FOR_EACH (launch, &launches) {
        add_shape(&settings, &model->trace->launch_shapes.items[(uint32_t)*launch]);
        if (launch + 1 == launch_end || launch[1] >> 32 != *launch >> 32) {
            launch_settings_write(tally->table, model_name(model, *launch >> 32), &settings);
            settings = (KernelSettings){0};
        }
    }
    array_free(&launches);
}

const View launch_settings_view = {
    .title = "Launch settings",
    VIEW_COLUMNS(columns),
    .internal = true,
    .collect = collect,
};

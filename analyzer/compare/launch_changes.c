#include "compare/launch_changes.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

static KernelSettings *settings_of(LaunchChanges *changes, Side side, const char *kernel)
{
    NameId id = names_add(&changes->kernels, kernel);
    while (changes->settings[side].count <= id)
        *array_push(&changes->settings[side]) = (KernelSettings){0};
    return &changes->settings[side].items[id];
}

LaunchChanges launch_changes_new(const Comparison *comparison)
{
    LaunchChanges changes = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        const Table *table =
            comparison->runs[side].count ? comparison->runs[side].items[0].launch_settings : NULL;
        for (size_t row = 0; table && row < table->row_count; row++)
            if (table_row(table, row)[0].text)
                launch_settings_read(table_row(table, row),
                                     settings_of(&changes, side, table_row(table, row)[0].text));
    }
    return changes;
}

void launch_changes_free(LaunchChanges *changes)
{
    names_free(&changes->kernels);
    for (int side = 0; side < SIDE_COUNT; side++)
        array_free(&changes->settings[side]);
}

static bool differ(const SettingValues *before, const SettingValues *after)
{
    if (before->count == 0 || after->count == 0)
        return false;
    for (int i = 0; before->count == after->count && i < value_min(before->count, LISTED_SETTING_VALUES); i++)
        if (setting_value_order(&before->values[i], &after->values[i]) != 0)
            return true;
    return before->count != after->count;
}

/* The caller frees the result. */
static char *values_text(LaunchSetting setting, const SettingValues *values)
{
    char *list = NULL;
    for (int i = 0; i < values->count; i++) {
        const int64_t *sizes = values->values[i].sizes;
        char *value =
            i == LISTED_SETTING_VALUES ? memory_format("others")
            : setting == SETTING_GRID || setting == SETTING_BLOCK
                ? memory_format("%" PRId64 "x%" PRId64 "x%" PRId64, sizes[0], sizes[1], sizes[2])
                : memory_format("%" PRId64 "%s", sizes[0], setting == SETTING_SHARED_MEMORY ? " B" : "");
        text_append(&list, ", ", value);
        free(value);
    }
    return list;
}

char *launch_changes_describe(LaunchChanges *changes, const char *kernel)
{
    static const char *const labels[SETTING_COUNT] = {"grid", "block", "registers", "shared memory"};
    const KernelSettings *baseline = settings_of(changes, BASELINE, kernel);
    const KernelSettings *candidate = settings_of(changes, CANDIDATE, kernel);
    char *description = NULL;
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        if (!differ(&baseline->of[setting], &candidate->of[setting]))
            continue;
        char *before = values_text(setting, &baseline->of[setting]);
        char *after = values_text(setting, &candidate->of[setting]);
        char *change = memory_format("%s %s -> %s", labels[setting], before, after);
        text_append(&description, "; ", change);
        free(change);
        free(after);
        free(before);
    }
    return description;
}

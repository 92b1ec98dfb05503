/* The grids, blocks, register counts and shared memory sizes that each kernel was launched with. `diff` and
 * `gate` read the internal view `launch_settings` to say that one of these has changed.
 *
 * A kernel may have thousands of grids, so only the few largest values of each setting are kept. A kernel's
 * first row holds the largest value of each setting, its second row the second largest, and so on. */
#pragma once

#include "table/table.h"

typedef enum {
    SETTING_GRID,
    SETTING_BLOCK,
    SETTING_REGISTERS,
    SETTING_SHARED_MEMORY,
    SETTING_COUNT
} LaunchSetting;

enum {
    LISTED_SETTING_VALUES = 3,
    KEPT_SETTING_VALUES = LISTED_SETTING_VALUES + 1 /* one more shows that there are others */
};

/* A grid or a block has three sizes. The other settings use only the first. */
typedef struct {
    int64_t sizes[3];
} SettingValue;

/* Distinct values, largest first. */
typedef struct {
    SettingValue values[KEPT_SETTING_VALUES];
    int count;
} SettingValues;

/* It is empty when zeroed. */
typedef struct {
    SettingValues of[SETTING_COUNT];
} KernelSettings;

/* Ignores a value whose first size is negative or unknown. */
void setting_values_add(SettingValues *values, SettingValue value);

int setting_value_order(const SettingValue *left, const SettingValue *right);

/* Adds a kernel's rows to the view's table. */
void launch_settings_write(Table *table, const char *kernel, const KernelSettings *settings);

/* Adds the values in one row of the view's table to `settings`. The row's first cell is the kernel's name. */
void launch_settings_read(const Cell row[], KernelSettings *settings);

/* Tells how a kernel's launch settings differ between the baseline and the candidate. */
#pragma once

#include "analysis/launch_settings.h"
#include "compare/comparison.h"

typedef struct {
    Names kernels;
    ARRAY(KernelSettings) settings[SIDE_COUNT]; /* indexed by a name's id in `kernels` */
} LaunchChanges;

/* Takes each side's settings from its first run. */
LaunchChanges launch_changes_new(const Comparison *comparison);
void launch_changes_free(LaunchChanges *changes);

/* Returns a text such as "grid 8x1x1 -> 4x1x1; registers 32 -> 40", or NULL if no setting that both sides
 * know differs. The caller frees it. */
char *launch_changes_describe(LaunchChanges *changes, const char *kernel);

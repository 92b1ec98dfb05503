/* Chooses the tables of the default report, and their order. The answer comes first. Then come the tables
 * that suit the kind of run, the most telling first, for as long as the report fits two screens. */
#pragma once

#include "brief/profile.h"
#include "render/render.h"

enum {
    BRIEF_MOST_LINES = 60
};

/* Leaves out the rows and columns that say little about this kind of run. Call it before the tables are
 * sorted. */
void brief_trim(const RunProfile *profile);

/* The tables must be sorted and cut to length. This may cut the findings further. If `fits` is
 * false, it leaves out no table for lack of room. Returns how many tables it put in `listed`. */
size_t brief_select(const RunProfile *profile, const RenderOptions *options, bool fits,
                    Table *listed[VIEW_COUNT]);

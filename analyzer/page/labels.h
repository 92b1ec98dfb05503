/* Gives texts to the slices that remain after merging, so that a timeline does not need its model afterwards.
 */
#pragma once

#include "page/timeline.h"

/* Replaces each slice's temporary label with an index into Timeline.labels. The temporary label depends on
 * the kind of track: a step's index, a phase's type, a path segment's name * PART_COUNT + its part, or an
 * event's index. */
void labels_resolve(Timeline *timeline, const Model *model);

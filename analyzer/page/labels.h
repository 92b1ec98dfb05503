/* Words the slices that are left after thinning, so that a timeline no longer needs its model. */
#pragma once

#include "page/timeline.h"

/* Each slice's label becomes an index into Timeline.labels. Until then it is, by the kind of its track: the
 * index of a step, the type of a phase, a segment's name * PART_COUNT + its part, or the index of an event.
 */
void labels_resolve(Timeline *timeline, const Model *model);

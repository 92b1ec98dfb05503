/* The self times of host events that may overlap without nesting.
 *
 * Each instant of a thread belongs to the open event that started last. So no time counts twice, and the self
 * times add up to the time that the thread's events cover. Where events nest, this is an event's time without
 * that of its children.
 *
 * Example: A lasts from 0 to 100, B from 10 to 90, and C from 20 to 91. A has 10 + 9, B has 10, and C has 71.
 */
#pragma once

#include "model/model.h"

/* Returns an array parallel to the host events. The caller frees it. */
int64_t *model_self_times(const Model *model);

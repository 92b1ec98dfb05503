/* Finds the warm-up and the outliers among a serving engine's steps. Those differ in their work, so a step is
 * compared only with its like: the steps of its kind, size and length of context.
 *
 * Even those can differ in their kernels' times, because few labels give the context. So a step is slow only
 * if the time without its GPU work is. */
#pragma once

#include "analysis/findings/window.h"

/* Fills each step's `class` and `usual_ns`, and Window.outliers. It takes the warm-up out of the window. */
void like_steps_mark(Window *window, const Model *model);

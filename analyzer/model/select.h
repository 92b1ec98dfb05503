/* Chooses steps by their position. model_select(), in model.h, chooses them by their number. */
#pragma once

#include "model/model.h"

/* Selects every step but the first `warmup_steps`, and nothing that lies outside the steps. In a rank with no
 * steps it selects the whole run. */
void model_select_after(Model *model, size_t warmup_steps);

/* Chooses steps by their position. model_select(), in model.h, chooses them by their number. */
#pragma once

#include "model/model.h"

/* Selects the steps at the positions from `first` up to but not including `end`, and nothing that lies
 * outside the steps. In a rank with no steps it selects the whole run. */
void model_select_positions(Model *model, size_t first, size_t end);

/* Adds the steps from position `first` on to the selection. To save time it does not update Model.launched,
 * but sets it to NULL. */
void model_select_later_steps(Model *model, size_t first);

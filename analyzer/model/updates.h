/* Lists the calls of an optimizer's step() in a trace, and tells the optimizers apart. */
#pragma once

#include "model/model.h"

typedef struct {
    uint32_t event, thread;
    uint32_t first_event; /* where the work that leads up to it begins: a fetch, or the model's call */
    bool has_fetch, has_backward; /* since the thread's previous update, or inside its own closure */
    bool is_skipped;              /* GradScaler skipped it, and `event` is the update of the scale */
    uint64_t optimizer;           /* the same for all updates by one optimizer, as far as the trace shows */
} Update;

typedef ARRAY(Update) Updates;

/* The updates are sorted by thread and time. The caller frees the array. */
Updates updates_find(const Model *model);

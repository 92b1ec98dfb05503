/* Looks up the name of a kernel that was registered with the runtime, by host function or by handle. */
#pragma once

#include "base/table.h"

extern Table kernel_name_ids;

uint32_t kernel_define_name(const void *function);

/* Returns the id of the kernel's name, or 0 if the name is unknown. */
static inline uint32_t kernel_name(const void *function)
{
    uint32_t id = (uint32_t)table_get(&kernel_name_ids, (uintptr_t)function);
    return LIKELY(id) ? id : kernel_define_name(function);
}

/* Clears the cached name ids. A forked child must do this, because those ids refer to its parent's file. */
void kernels_clear_name_ids(void);

/* The names of the kernels that the runtime has registered, by host function and by handle. */
#pragma once

#include "base/table.h"

extern Table kernel_name_ids;

uint32_t kernel_define_name(const void *function);

/* A name id, or 0. */
static inline uint32_t kernel_name(const void *function)
{
    uint32_t id = (uint32_t)table_get(&kernel_name_ids, (uintptr_t)function);
    return LIKELY(id) ? id : kernel_define_name(function);
}

/* A forked child's are those of its parent's file. */
void kernels_forget_ids(void);

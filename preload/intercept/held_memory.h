/* Keeps a KspanHeld in the ledger for each allocation that a reader could otherwise miss: one that is made or
 * freed while no window is open, or whose record --keep-last may overwrite.
 *
 * For example, with --steps 10:12 a program allocates 1 GiB at its start, and 1 MiB in each step, which it
 * frees again. The first record stays. The second is reused from step to step, because no window opens during
 * the life of any of those allocations. A plain recording needs no record at all. */
#pragma once

#include "trace/thread.h"

extern uint32_t held_memory_count;

/* Whether an allocation or a free has to be followed. */
static inline bool held_memory_matters(bool is_recorded)
{
    return !is_recorded || LOAD(held_memory_count) || file_header->keep_last_bytes;
}

/* The call has succeeded, and its record is complete. */
void held_memory_follow_call(const OpenCall *call);

/* `bytes` is negative for a free. `recorded_ns` is the time of its KspanTensor, or 0 if it has none. */
void held_memory_follow_tensor(KspanHeld tensor, uint64_t recorded_ns);

void held_memory_label_tensor(uint64_t address, uint32_t kind, const char *module);

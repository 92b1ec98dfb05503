/* Walks the calling thread's stack. Each architecture has a file of its own, because they differ in which
 * library does that well and in where a function keeps its return address. */
#pragma once

#include "base/system.h"

/* Has the interface of the C library's backtrace(). */
typedef int (*Backtrace)(void **addresses, int most);

typedef struct {
    void *const *place;  /* on the stack */
    const void *content; /* what is stored there: on Arm, the address may carry a signature */
} ReturnAddress;

/* Opens UNWINDER_LIBRARY. Returns NULL if it is not installed. */
Backtrace unwinder_load(void);

/* Finds where each of these return addresses lies on the stack. The first is that of the function whose frame
 * address is `frame`. Returns false if one is not found, or if the library is not loaded. */
bool unwinder_find_places(const void *frame, void *const addresses[], size_t count, ReturnAddress returns[]);

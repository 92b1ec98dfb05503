/* Recognizes a stack that was taken before, without unwinding it. A loop takes the same few stacks again and
 * again.
 *
 * The first time, the unwinder says where on the stack each return address lies. If the stack pointer is
 * later the same, and each of those places holds the same address again, then the callers are the same too.
 * Only a frame of varying size, as with alloca, could break that rule, and only if it hid all of the old
 * addresses unchanged. */
#pragma once

#include "base/system.h"

typedef struct {
    uint32_t id;  /* of the stack, or 0 if it must be unwound */
    uint64_t key; /* under which it can be remembered, or 0 */
} KnownStack;

/* `frame` is the frame address of the function that takes the stack. */
KnownStack known_stacks_find(const void *frame);

/* `addresses` begins with that function's return address. The thread must be ready to unwind. */
void known_stacks_add(KnownStack stack, const void *frame, void *const addresses[], size_t count);

void known_stacks_clear(void);

/* Unwinds with GCC's own unwinder. Distributions for Arm sign the return addresses on the stack (pointer
 * authentication). The unwinder that a system uses for C++ exceptions must understand those, while its
 * libunwind may be too old to. */
#include "trace/unwinder.h"

#ifdef __aarch64__

#include "internal_unwinder.h"

#include <dlfcn.h>
#include <unwind.h>

enum {
    FRAME_POINTER = 29, /* the number of the register x29 */
    MOST_SEARCHED_WORDS = 8192
};

static __typeof__(&_Unwind_Backtrace) walk_frames;
static __typeof__(&_Unwind_GetIP) address_of;
static __typeof__(&_Unwind_GetCFA) stack_pointer_of;
static __typeof__(&_Unwind_GetGR) register_of;

typedef struct {
    void **addresses;
    int count, most;
} Collection;

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument)
{
    Collection *collection = argument;
    void *address = (void *)LOAD(address_of)(context);
    if (!address)
        return _URC_END_OF_STACK;
    if (collection->count >= 0)
        collection->addresses[collection->count] = address;
    return ++collection->count < collection->most ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int take_backtrace(void **addresses, int most)
{
    Collection collection = {addresses, -1, most}; /* The first frame is this function's, and is left out. */
    LOAD(walk_frames)(collect, &collection);
    return collection.count;
}

Backtrace unwinder_load(void)
{
    void *library = dlopen(UNWINDER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NULL;
    STORE(address_of, dlsym(library, "_Unwind_GetIP"));
    STORE(stack_pointer_of, dlsym(library, "_Unwind_GetCFA"));
    STORE(register_of, dlsym(library, "_Unwind_GetGR"));
    STORE(walk_frames, dlsym(library, "_Unwind_Backtrace"));
    return LOAD(walk_frames) ? take_backtrace : NULL;
}

/* The instruction is XPACLRI. A processor without pointer authentication ignores it. */
static const void *without_signature(const void *address)
{
    register const void *link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

typedef struct {
    void *const *begin, *const *end;
    void *const *pointer; /* x29, which is any value in a function that is built without a frame pointer */
} StackFrame;

/* The frame pointer points to the caller's frame pointer, and the return address follows that. Without a
 * frame pointer, the address may be anywhere in the frame, so its place is known only if it is there once. */
static void *const *place_in(StackFrame frame, const void *address)
{
    if (frame.pointer >= frame.begin && frame.pointer < frame.end - 1 &&
        (uintptr_t)frame.pointer % sizeof(void *) == 0 && without_signature(frame.pointer[1]) == address)
        return frame.pointer + 1;
    void *const *place = NULL;
    int matches = 0;
    for (void *const *at = frame.begin; at < frame.end; at++)
        if (without_signature(*at) == address) {
            place = at;
            matches++;
        }
    return matches == 1 ? place : NULL;
}

typedef struct {
    const void *first_frame;
    void *const *addresses;
    ReturnAddress *returns;
    size_t count, found;
    StackFrame callee;
} Search;

/* A function's stack pointer is the end of its callee's frame, which holds the address to return to. */
static _Unwind_Reason_Code search_callee(struct _Unwind_Context *context, void *argument)
{
    Search *search = argument;
    StackFrame callee = search->callee;
    callee.end = (void *const *)LOAD(stack_pointer_of)(context);
    search->callee = (StackFrame){.begin = callee.end,
                                  .pointer = (void *const *)LOAD(register_of)(context, FRAME_POINTER)};
    if (search->found == 0 && (const void *)callee.end <= search->first_frame)
        return _URC_NO_REASON;
    /* A larger distance may be that between two stacks, as under a signal handler or in a coroutine. */
    bool is_frame = callee.begin < callee.end && callee.end - callee.begin <= MOST_SEARCHED_WORDS;
    void *const *place = is_frame ? place_in(callee, search->addresses[search->found]) : NULL;
    if (!place)
        return _URC_END_OF_STACK;
    search->returns[search->found++] = (ReturnAddress){place, *place};
    return search->found < search->count ? _URC_NO_REASON : _URC_END_OF_STACK;
}

bool unwinder_find_places(const void *frame, void *const addresses[], size_t count, ReturnAddress returns[])
{
    Search search = {frame, addresses, returns, .count = count};
    if (LOAD(walk_frames))
        LOAD(walk_frames)(search_callee, &search);
    return search.found == count;
}

#endif

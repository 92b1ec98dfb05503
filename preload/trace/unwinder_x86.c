/* Unwinds with libunwind. It is opened with RTLD_LOCAL: if it were linked or global, it would also handle the
 * program's C++ exceptions. */
#include "trace/unwinder.h"

#ifdef __x86_64__

#include "internal_unwinder.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <ucontext.h>

static __typeof__(&unw_init_local) init_cursor;
static __typeof__(&unw_get_reg) read_register;
static __typeof__(&unw_step) step_out;

/* The header renames each function for the architecture. */
#define QUOTED(name) #name
#define FIND(library, function) (__typeof__(&(function)))dlsym(library, QUOTED(function))

Backtrace unwinder_load(void)
{
    void *library = dlopen(UNWINDER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NULL;
    STORE(init_cursor, FIND(library, unw_init_local));
    STORE(read_register, FIND(library, unw_get_reg));
    STORE(step_out, FIND(library, unw_step));
    return (Backtrace)dlsym(library, "unw_backtrace");
}

/* A call leaves its return address just below the caller's stack pointer. A signal's frame does not. */
bool unwinder_find_places(const void *frame, void *const addresses[], size_t count, ReturnAddress returns[])
{
    ucontext_t context;
    unw_cursor_t cursor;
    if (!LOAD(init_cursor) || !LOAD(read_register) || !LOAD(step_out) || getcontext(&context) != 0 ||
        LOAD(init_cursor)(&cursor, (unw_context_t *)&context) != 0)
        return false;
    for (size_t found = 0; found < count;) {
        unw_word_t stack_pointer;
        if (LOAD(step_out)(&cursor) <= 0 || LOAD(read_register)(&cursor, UNW_REG_SP, &stack_pointer) != 0)
            return false;
        void *const *place = (void *const *)stack_pointer - 1;
        if (found == 0 && (const void *)place < frame)
            continue;
        if ((found > 0 && place <= returns[found - 1].place) || *place != addresses[found])
            return false;
        returns[found++] = (ReturnAddress){place, *place};
    }
    return true;
}

#endif

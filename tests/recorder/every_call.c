/* Makes each wrapped runtime call once, with all arguments zero, and prints its result. RUNTIME_MAJOR is the
 * version of the runtime that it is linked to. */
#include "intercept/rows.h"

#include <stdio.h>

#define AS_ZERO(type, name)                                                                                  \
    (type)                                                                                                   \
    {                                                                                                        \
        0                                                                                                    \
    }
#define CALL(name, ...)                                                                                      \
    {                                                                                                        \
        extern int name(PARAMETERS(__VA_ARGS__));                                                            \
        printf("%s %d\n", #name, name(EACH(AS_ZERO, COMMA, __VA_ARGS__)));                                   \
    }
#define CALL_BOTH(name, suffix, ...) CALL(name, __VA_ARGS__)
#define CALL_BOTH_PT(name, suffix, ...) CALL(name, __VA_ARGS__) CALL(name##suffix, __VA_ARGS__)
#define CALL_NEITHER(...)
#define CALL_NEITHER_PT(...)
#define CALL_UNVERSIONED(...)
#ifdef NEWEST_RUNTIME
#define CALL_NEWER CALL_BOTH
#define CALL_NEWER_PT CALL_BOTH_PT
#else
#define CALL_NEWER(...)
#define CALL_NEWER_PT(...)
#endif
#if RUNTIME_MAJOR == 12
#define CALL_ONLY_12_PT CALL_BOTH_PT
#define CALL_ONLY_13_PT(...)
#define CALL_ONLY_12 CALL_BOTH
#define CALL_ONLY_13(...)
#define CALL_V2_IN_12(name, ...) CALL_BOTH(name##_v2, __VA_ARGS__)
#define CALL_V2_IN_12_PT(name, ...) CALL_BOTH_PT(name##_v2, __VA_ARGS__)
#else
#define CALL_ONLY_12_PT(...)
#define CALL_ONLY_13_PT CALL_BOTH_PT
#define CALL_ONLY_12(...)
#define CALL_ONLY_13 CALL_BOTH
#define CALL_V2_IN_12 CALL_BOTH
#define CALL_V2_IN_12_PT CALL_BOTH_PT
#endif

int main(void)
{
#define ROW(row, name, wrappers, suffix, domain, id, per_thread_id, keep, ...)                               \
    CALL_##wrappers(name, suffix, __VA_ARGS__)
#include "intercept/rows.def"
    return 0;
}

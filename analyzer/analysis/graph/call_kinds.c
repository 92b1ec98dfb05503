#include "analysis/graph/call_kinds.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdbool.h>
#include <string.h>

/* What the name starts with after its library's prefix. The first that fits decides. */
static const struct {
    const char *stem;
    CallKind kind, async_kind;
} stems[] = {
    {"EventRecord", CALL_RECORD, CALL_OTHER},
    {"StreamWaitEvent", CALL_STREAM_WAIT, CALL_OTHER},
    {"DeviceSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {"ThreadSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {"CtxSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {"ExecutionCtxSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {"StreamSynchronize", CALL_STREAM_SYNC, CALL_OTHER},
    {"EventSynchronize", CALL_EVENT_SYNC, CALL_OTHER},
    {"Memcpy", CALL_COPY, CALL_ASYNC_COPY},
    {"Malloc", CALL_ALLOCATE, CALL_OTHER},
    {"MemAlloc", CALL_ALLOCATE, CALL_OTHER},
    {"MemCreate", CALL_ALLOCATE, CALL_OTHER},
    {"MemHostAlloc", CALL_ALLOCATE, CALL_OTHER},
    {"HostAlloc", CALL_ALLOCATE, CALL_OTHER},
    {"HostMalloc", CALL_ALLOCATE, CALL_OTHER},
    {"HostRegister", CALL_ALLOCATE, CALL_OTHER},
    {"Free", CALL_FREE, CALL_OTHER},
    {"MemFree", CALL_FREE, CALL_OTHER},
    {"HostFree", CALL_FREE, CALL_OTHER},
};

static CallKind kind_of_stem(const char *stem)
{
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (text_starts_with(stem, stems[i].stem))
            return strstr(stem, "Async") ? stems[i].async_kind : stems[i].kind;
    return CALL_OTHER;
}

CallKind call_kind_of(const char *name)
{
    static const char *const libraries[] = {"cuda", "cu", "hip"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_starts_with(name, libraries[i]))
            return kind_of_stem(name + strlen(libraries[i]));
    return CALL_OTHER;
}

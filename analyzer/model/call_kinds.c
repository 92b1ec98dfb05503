#include "model/call_kinds.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    AFTER_PREFIX,  /* the name starts with "cuda", "cu" or "hip", followed by the text */
    ANYWHERE,      /* the name contains the text */
    OTHER_LIBRARY, /* the name contains the text, and the call is not CUDA's or HIP's */
} Match;

/* The first row that matches decides. The second kind is for a name with "Async".
 * tests/unit/test_name_kinds.c checks this table against what the recorder knows of each call. */
static const struct {
    Match match;
    const char *text;
    CallKind kind, async_kind;
} calls[] = {
    {ANYWHERE, "GraphLaunch", CALL_GRAPH_LAUNCH, CALL_GRAPH_LAUNCH},
    {AFTER_PREFIX, "Graphics", CALL_OTHER, CALL_OTHER},
    {AFTER_PREFIX, "Graph", CALL_GRAPH_EDIT, CALL_GRAPH_EDIT},
    {AFTER_PREFIX, "DrvGraph", CALL_GRAPH_EDIT, CALL_GRAPH_EDIT},
    {AFTER_PREFIX, "EventRecord", CALL_RECORD, CALL_OTHER},
    {AFTER_PREFIX, "StreamWaitEvent", CALL_STREAM_WAIT, CALL_OTHER},
    {AFTER_PREFIX, "DeviceSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {AFTER_PREFIX, "ThreadSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {AFTER_PREFIX, "CtxSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {AFTER_PREFIX, "ExecutionCtxSynchronize", CALL_DEVICE_SYNC, CALL_OTHER},
    {AFTER_PREFIX, "StreamSynchronize", CALL_STREAM_SYNC, CALL_OTHER},
    {AFTER_PREFIX, "EventSynchronize", CALL_EVENT_SYNC, CALL_OTHER},
    {AFTER_PREFIX, "Memcpy", CALL_COPY, CALL_ASYNC_COPY},
    {AFTER_PREFIX, "DrvMemcpy", CALL_COPY, CALL_ASYNC_COPY},
    {AFTER_PREFIX, "Malloc", CALL_ALLOCATE, CALL_OTHER},
    {AFTER_PREFIX, "MemAlloc", CALL_ALLOCATE, CALL_OTHER},
    {AFTER_PREFIX, "MemCreate", CALL_ALLOCATE, CALL_OTHER},
    {AFTER_PREFIX, "MemHostAlloc", CALL_ALLOCATE, CALL_OTHER},
    {AFTER_PREFIX, "HostAlloc", CALL_ALLOCATE, CALL_OTHER},
    {AFTER_PREFIX, "HostMalloc", CALL_ALLOCATE, CALL_OTHER},
    {AFTER_PREFIX, "HostRegister", CALL_ALLOCATE, CALL_OTHER},
    {AFTER_PREFIX, "Free", CALL_FREE, CALL_OTHER},
    {AFTER_PREFIX, "MemFree", CALL_FREE, CALL_OTHER},
    {AFTER_PREFIX, "HostFree", CALL_FREE, CALL_OTHER},
    {ANYWHERE, "HostFunc", CALL_OTHER, CALL_OTHER},
    {ANYWHERE, "Launch", CALL_LAUNCH, CALL_LAUNCH},
    {ANYWHERE, "Synchronize", CALL_OTHER_SYNC, CALL_OTHER_SYNC},
    {ANYWHERE, "Query", CALL_POLL, CALL_POLL},
    {ANYWHERE, "GetAsyncError", CALL_POLL, CALL_POLL},
    {OTHER_LIBRARY, "block_until_ready", CALL_EVENT_SYNC, CALL_OTHER}, /* JAX's wait for an array */
    {OTHER_LIBRARY, "Memcpy", CALL_MAY_BLOCK, CALL_MAY_BLOCK},
    {OTHER_LIBRARY, "Free", CALL_MAY_BLOCK, CALL_OTHER},
};

/* Skips "cuda", "cu" or "hip". Returns the name itself if the call is not CUDA's or HIP's. */
static const char *after_prefix(const char *name)
{
    static const char *const prefixes[] = {"cuda", "cu", "hip"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return name + strlen(prefixes[i]);
    return name;
}

static bool matches(const char *name, const char *stem, Match match, const char *text)
{
    if (match == AFTER_PREFIX)
        return stem != name && text_starts_with(stem, text);
    return (match == ANYWHERE || stem == name) && strstr(name, text);
}

CallKind call_kind_of(const char *name)
{
    const char *stem = after_prefix(name);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (matches(name, stem, calls[i].match, calls[i].text))
            return strstr(name, "Async") ? calls[i].async_kind : calls[i].kind;
    return CALL_OTHER;
}

/* Most of HIP's names are CUDA's with another prefix. The caller frees the result. */
static char *cuda_name_of(const char *hip_name, size_t length)
{
    static const struct {
        const char *hip, *cuda;
    } others[] = {
        {"hipModuleLaunchKernel", "cuLaunchKernel"},
        {"hipExtModuleLaunchKernel", "cudaLaunchKernelExC"},
        {"hipExtLaunchKernel", "cudaLaunchKernelExC"},
        {"hipHostMalloc", "cudaHostAlloc"},
        {"hipHostFree", "cudaFreeHost"},
        {"hipMemcpyWithStream", "cudaMemcpyAsync"},
        {"hipGetDevicePropertiesR0600", "cudaGetDeviceProperties"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strlen(others[i].hip) == length && text_starts_with(hip_name, others[i].hip))
            return memory_format("%s", others[i].cuda);
    return memory_format("cuda%.*s", (int)(length - strlen("hip")), hip_name + strlen("hip"));
}

char *calls_spelled_as_cuda(const char *text)
{
    char *spelled = NULL;
    const char *rest = text;
    for (const char *word = strstr(text, "hip"); word; word = strstr(word + 1, "hip")) {
        if ((word > text && word[-1] != ' ') || !isupper((unsigned char)word[strlen("hip")]))
            continue;
        size_t length = strcspn(word, " ,");
        char *before = memory_copy_text(rest, word - rest), *name = cuda_name_of(word, length);
        text_append(&spelled, "", before);
        text_append(&spelled, "", name);
        free(name);
        free(before);
        rest = word + length;
    }
    if (spelled)
        text_append(&spelled, "", rest);
    return spelled;
}

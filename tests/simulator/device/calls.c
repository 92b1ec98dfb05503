#include "device/calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/clock.h"
#include "device/log.h"
#include "device/settings.h"

#define DRIVER_LIBRARY "libcuda.so.1"
#define SLOW_START_NS 300000000

static const char *const runtime_names[SIM_RUNTIME_IDS] = {
#include "runtime_names.inc"
#if CUPTI_API_VERSION < 130100
    [534] = "cudaExecutionCtxSynchronize_v13010",
    [548] = "cudaDeviceGetExecutionCtx_v13010",
#endif
#if CUPTI_API_VERSION < 130200
    [554] = "cudaMemcpyWithAttributesAsync_v13020",
    [555] = "cudaMemcpyWithAttributesAsync_ptsz_v13020",
#endif
};
static const char *const driver_names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
#include "driver_names.inc"
};

static const Tool *_Atomic attached;
static atomic_bool started, initialized, forked;
static _Atomic uint32_t last_correlation;
static _Thread_local Call *innermost;
static _Thread_local const char *callback_place;

static void ignore_call(Call *call)
{
    (void)call;
}

static void ignore_work(Op *op)
{
    (void)op;
}

static void ignore_resource(CUpti_CallbackIdResource id, const CUpti_ResourceData *data)
{
    (void)id, (void)data;
}

static void ignore_wait(CUpti_ActivitySynchronizationType type, const Stream *stream, uint32_t event_id)
{
    (void)type, (void)stream, (void)event_id;
}

void sim_attach(const Tool *tool)
{
    attached = tool;
}

const Tool *sim_tool(void)
{
    static const Tool none = {ignore_call, ignore_call, ignore_work, ignore_resource, ignore_wait};
    const Tool *tool = attached;
    return tool && !forked ? tool : &none;
}

const char *sim_set_callback_place(const char *place)
{
    const char *before = callback_place;
    callback_place = place;
    return before;
}

static void note_fork(void)
{
    forked = true;
}

static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path && *path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (!initialize)
        return;
    sim_set_callback_place("InitializeInjection");
    initialize();
    sim_set_callback_place(NULL);
}

static void start(void)
{
    if (!dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL))
        sim_misuse("%s", dlerror());
    started = true;
    pthread_atfork(NULL, NULL, note_fork);
    if (sim_quirk(QUIRK_WRAP))
        last_correlation = UINT32_MAX - 20;
    inject();
    if (sim_quirk(QUIRK_SLOW_START))
        sim_sleep(SLOW_START_NS);
    initialized = true;
    sim_tool()->resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, &(CUpti_ResourceData){0});
}

CUresult sim_initialize(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (callback_place)
        sim_misuse("a CUDA call inside %s may hang", callback_place);
    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!initialized) {
        int saved_errno = errno;
        pthread_once(&once, start);
        errno = saved_errno;
    }
    return sim_settings()->devices ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

bool sim_initialized(void)
{
    return initialized && !forked;
}

bool sim_driver_loaded(void)
{
    return started || dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
}

void sim_call_enter(Call *call)
{
    call->saved_errno = errno;
    if (callback_place)
        sim_misuse("%s inside %s may hang", call->name, callback_place);
    if (call->domain == CUPTI_CB_DOMAIN_DRIVER_API && started && !initialized && sim_quirk(QUIRK_SLOW_START))
        sim_misuse("%s while another thread is still inside cuInit may hang", call->name);
    if (call->domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        call->status = sim_initialize();
    else if (!sim_initialized())
        call->status = CUDA_ERROR_NOT_INITIALIZED;
    /* Runtime calls are never nested, so any call that is still open here was exited by a longjmp. */
    call->outer = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API ? NULL : innermost;
    innermost = call;
    call->correlation = call->outer ? call->outer->correlation : ++last_correlation;
    if (!call->correlation)
        call->correlation = ++last_correlation;
    call->start_ns = sim_now_ns();
    sim_tool()->call_entered(call);
}

int sim_call_leave(Call *call, int status)
{
    call->status = status;
    if (!call->outer && sim_logging())
        sim_log("call", call->name,
                "\"thread\":%d,\"correlation\":%u,\"status\":%d,\"start_ns\":%" PRId64 ",\"end_ns\":%" PRId64,
                gettid(), call->correlation, status, call->start_ns, sim_now_ns());
    sim_tool()->call_left(call);
    innermost = call->outer;
    errno = call->saved_errno;
    return status;
}

const Call *sim_current_call(void)
{
    const Call *call = innermost;
    while (call && call->outer)
        call = call->outer;
    return call;
}

const char *sim_callback_name(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id < SIM_RUNTIME_IDS)
        return runtime_names[id];
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE)
        return driver_names[id];
    return NULL;
}

CUpti_CallbackId sim_callback_id(CUpti_CallbackDomain domain, const char *function)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    size_t length = strlen(function);
    for (CUpti_CallbackId id = runtime ? SIM_RUNTIME_IDS : CUPTI_DRIVER_TRACE_CBID_SIZE; id--;) {
        const char *name = sim_callback_name(domain, id);
        if (!name || strncmp(name, function, length) != 0)
            continue;
        /* A runtime callback's name ends with the version that introduced it, such as _v3020. */
        if (runtime ? strrchr(name, '_') == name + length : !name[length])
            return id;
    }
    return 0;
}

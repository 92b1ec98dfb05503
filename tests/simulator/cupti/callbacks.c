#include "cupti/cupti_double.h"

#include <stdatomic.h>
#include <stdlib.h>

/* An invalid pointer, passed where the real CUPTI leaves garbage. */
#define NOT_A_STRING ((const char *)8)

struct CUpti_Subscriber_st {
    CUpti_CallbackFunc _Atomic callback;
    void *user_data;
    atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][MAX_CALLBACK_IDS];
};

static struct CUpti_Subscriber_st the_subscriber;
static atomic_bool attached, forked, torn_down;
static _Thread_local bool stream_is_being_destroyed;

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback = the_subscriber.callback;
    if (!callback || !the_subscriber.enabled[domain][id] || torn_down)
        return;
    const char *place = sim_set_callback_place("a CUPTI callback");
    callback(the_subscriber.user_data, domain, id, data);
    sim_set_callback_place(place);
}

static void notify_call(Call *call, CUpti_ApiCallbackSite site)
{
    Context *context = sim_context_current();
    CUpti_CallbackData data = {.callbackSite = site,
                               .functionName = call->name,
                               .functionParams = call->parameters,
                               .functionReturnValue = site == CUPTI_API_EXIT ? &call->status : NULL,
                               .symbolName = context ? call->kernel_name : NOT_A_STRING,
                               .context = context,
                               .contextUid = context ? context->id : 0,
                               .correlationData = &call->tool_data,
                               .correlationId = call->correlation};
    notify(call->domain, call->id, &data);
}

/* These checks come first for speed. PyTorch makes over ten calls per kernel, such as cudaGetDevice, that no
 * client subscribes to. */
static void call_entered(Call *call)
{
    if (activity_records_call(call))
        activity_call_entered(call);
    if (the_subscriber.enabled[call->domain][call->id])
        notify_call(call, CUPTI_API_ENTER);
}

/* If a callback is enabled during a call, it gets only that call's exit. */
static void call_left(Call *call)
{
    if (activity_records_call(call))
        records_add_call(call);
    if (the_subscriber.enabled[call->domain][call->id])
        notify_call(call, CUPTI_API_EXIT);
}

static void resource(CUpti_CallbackIdResource id, const CUpti_ResourceData *data)
{
    stream_is_being_destroyed = id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING;
    notify(CUPTI_CB_DOMAIN_RESOURCE, id, data);
    stream_is_being_destroyed = false;
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        buffers_check_flushed(sim_current_call());
}

void callbacks_fail(void)
{
    CUpti_StateData state = {.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "a simulated fatal error"}};
    notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
    cuptiFinalize();
}

bool in_stream_destroy_callback(void)
{
    return stream_is_being_destroyed;
}

static void note_fork(void)
{
    forked = attached;
}

static void tear_down(void)
{
    if (forked)
        return;
    torn_down = true;
    sim_attach(NULL);
    buffers_detach();
}

/* CUPTI registers its exit handler when it is loaded. So a client's handler runs before it only if that was
 * registered later. */
__attribute__((constructor)) static void load(void)
{
    pthread_atfork(NULL, NULL, note_fork);
    (void)atexit(tear_down);
}

void guard_entry(const char *function)
{
    static const Tool tool = {call_entered, call_left, records_add_work, resource, records_add_wait};
    if (forked)
        sim_misuse("%s in a child that was forked after CUPTI started may hang", function);
    if (torn_down)
        sim_misuse("%s after CUPTI's own exit handlers have run", function);
    if (attached)
        return;
    if (!sim_driver_loaded())
        sim_misuse("%s before a driver has loaded crashes CUPTI 13.2", function);
    sim_attach(&tool);
    attached = true;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *userdata)
{
    static atomic_flag subscribing;
    guard_entry(__func__);
    if (!subscriber || !callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (sim_quirk(QUIRK_REFUSED))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    while (atomic_flag_test_and_set(&subscribing))
        ;
    bool taken = the_subscriber.callback || sim_quirk(QUIRK_BUSY);
    if (!taken) {
        the_subscriber.user_data = userdata;
        the_subscriber.callback = callback;
        *subscriber = &the_subscriber;
    }
    atomic_flag_clear(&subscribing);
    return taken ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *userdata,
                              CUpti_SubscriberParams *pParams)
{
    (void)pParams;
    return cuptiSubscribe(subscriber, callback, userdata);
}

void callbacks_detach(void)
{
    if (the_subscriber.callback)
        cuptiEnableAllDomains(0, &the_subscriber);
    the_subscriber.callback = NULL;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    guard_entry(__func__);
    if (subscriber != &the_subscriber || !the_subscriber.callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    timestamps_lock_clock();
    callbacks_detach();
    return CUPTI_SUCCESS;
}

static CUpti_CallbackId id_count(CUpti_CallbackDomain domain)
{
    switch (domain) {
    case CUPTI_CB_DOMAIN_DRIVER_API:
        return CUPTI_DRIVER_TRACE_CBID_SIZE;
    case CUPTI_CB_DOMAIN_RUNTIME_API:
        return SIM_RUNTIME_IDS;
    case CUPTI_CB_DOMAIN_RESOURCE:
        return CUPTI_CBID_RESOURCE_SIZE;
    default:
        return domain > CUPTI_CB_DOMAIN_INVALID && domain < CUPTI_CB_DOMAIN_SIZE ? 64 : 0;
    }
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    guard_entry(__func__);
    if (subscriber != &the_subscriber || !the_subscriber.callback || !cbid || cbid >= id_count(domain))
        return CUPTI_ERROR_INVALID_PARAMETER;
    the_subscriber.enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    CUptiResult result = cuptiEnableCallback(enable, subscriber, domain, 1);
    for (CUpti_CallbackId id = 2; !result && id < id_count(domain); id++)
        the_subscriber.enabled[domain][id] = enable;
    return result;
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (int domain = CUPTI_CB_DOMAIN_DRIVER_API; !result && domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        result = cuptiEnableDomain(enable, subscriber, domain);
    return result;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    guard_entry(__func__);
    const char *known = sim_callback_name(domain, cbid);
    return known && !SIM_OUTPUT(name, known) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    guard_entry(__func__);
    return SIM_OUTPUT(version, CUPTI_API_VERSION) ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    guard_entry(__func__);
    switch (result) {
#define NAME(code)                                                                                           \
    case code:                                                                                               \
        *str = #code;                                                                                        \
        return CUPTI_SUCCESS
        NAME(CUPTI_SUCCESS);
        NAME(CUPTI_ERROR_INVALID_PARAMETER);
        NAME(CUPTI_ERROR_INVALID_CONTEXT);
        NAME(CUPTI_ERROR_INVALID_OPERATION);
        NAME(CUPTI_ERROR_INVALID_KIND);
        NAME(CUPTI_ERROR_INVALID_STREAM);
        NAME(CUPTI_ERROR_MAX_LIMIT_REACHED);
        NAME(CUPTI_ERROR_QUEUE_EMPTY);
        NAME(CUPTI_ERROR_OUT_OF_MEMORY);
        NAME(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
        NAME(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    default:
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    guard_entry(__func__);
    context = context ? context : sim_context_current();
    return context && !SIM_OUTPUT(deviceId, context->device) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    guard_entry(__func__);
    return context && !SIM_OUTPUT(contextId, context->id) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    guard_entry(__func__);
    Stream *found;
    if (sim_stream_find(!stream && perThreadStream ? CU_STREAM_PER_THREAD : stream, context, &found) ||
        (context && found->context != context))
        return CUPTI_ERROR_INVALID_STREAM;
    return SIM_OUTPUT(streamId, found->id) ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    guard_entry(__func__);
    return node && !SIM_OUTPUT(nodeId, node->id) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *pId)
{
    guard_entry(__func__);
    return graph && !SIM_OUTPUT(pId, graph->id) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetGraphExecId(CUgraphExec graphExec, uint32_t *pId)
{
    return cuptiGetGraphId((CUgraph)graphExec, pId);
}

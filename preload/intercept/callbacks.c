#include "intercept/callbacks.h"

#include "base/table.h"
#include "device/activity.h"
#include "device/timing.h"
#include "intercept/callback_ids.h"
#include "intercept/calls.h"
#include "intercept/rows.h"
#include "process/process.h"
#include "process/window.h"
#include "trace/definitions.h"

enum {
    ID_LIMIT = 1024,
    PER_THREAD = 0x8000, /* a flag in the entries of row_of: the id is that of the per-thread variant */
    MAX_PARAMETER_BYTES = 128
};

#define AS_FIELD_OF_GIVEN(type, name) given->name
#define ROW(row, name, wrappers, suffix, domain, id, per_thread_id, keep, ...)                               \
    static void unpack_##row(PendingCall *pending, const void *parameters)                                   \
    {                                                                                                        \
        __attribute__((unused)) const Parameters_##row *given = parameters;                                  \
        _Static_assert(sizeof *given <= MAX_PARAMETER_BYTES && (int)(id) < ID_LIMIT &&                       \
                           (int)(per_thread_id) < ID_LIMIT,                                                  \
                       "raise the limit");                                                                   \
        fill_##row(pending __VA_OPT__(, EACH(AS_FIELD_OF_GIVEN, COMMA, __VA_ARGS__)));                       \
    }
#include "intercept/rows.def"

static const struct {
    void (*unpack)(PendingCall *pending, const void *parameters);
    uint16_t domain, id, per_thread_id;
} rows[ROW_LIMIT] = {
#define ROW(row, name, wrappers, suffix, domain, id, per_thread_id, ...)                                     \
    [ROW_##row] = {unpack_##row, CUPTI_CB_DOMAIN_##domain##_API, id, per_thread_id},
#include "intercept/rows.def"
};

/* Other threads get callbacks while one thread still fills this in. */
static uint16_t row_of[CUPTI_CB_DOMAIN_RUNTIME_API + 1][ID_LIMIT];
static CUpti_SubscriberHandle subscriber;
static THREAD_LOCAL bool finalizing;

static void correlate(OpenCall *call, uint32_t correlation)
{
    if (LIKELY(call->record))
        call->record->call.correlation = correlation;
    if (call_puts_work_on_device(call->type))
        activity_expect(correlation, call->in_window);
}

static void start_from_callback(PendingCall *pending, uint16_t row, bool per_thread,
                                const CUpti_CallbackData *data)
{
    static const uint64_t no_parameters[MAX_PARAMETER_BYTES / 8];
    pending_call_init(pending, row, per_thread);
    rows[row].unpack(pending, data->functionParams ? data->functionParams : no_parameters);
    /* Some CUPTI versions leave garbage in symbolName when they have no name. So it is read only in the
     * driver's callback, which comes after the runtime's. Even there it is valid only if there is a current
     * context. */
    if (pending->type == KSPAN_LAUNCH && pending->function && data->context &&
        rows[row].domain == CUPTI_CB_DOMAIN_DRIVER_API)
        pending->symbol = data->symbolName;
}

/* Handles a callback for a call that is already open. One cudaLaunchKernel, for example, is seen up to three
 * times: by its wrapper, by the runtime's callback, and by the driver's callback for cuLaunchKernel. These
 * normally share one correlation id. But a call that makes CUDA initialize itself first causes other calls,
 * with other ids. So an id replaces an earlier one only if its callback is for the same type of call. */
static void merge(OpenCall *call, uint16_t row, const CUpti_CallbackData *data)
{
    const CallRecord *record = call->record;
    bool unnamed = record && call->type == KSPAN_LAUNCH && !record->launch.kernel;
    if (!unnamed &&
        (!record || !record->call.correlation || record->call.correlation == data->correlationId)) {
        correlate(call, data->correlationId);
        return;
    }
    PendingCall reported;
    start_from_callback(&reported, row, false, data);
    if (reported.type != call->type)
        return;
    correlate(call, data->correlationId);
    if (unnamed)
        call->record->launch.kernel = definitions_name(reported.symbol);
}

static void enter(uint16_t row, bool per_thread, const CUpti_CallbackData *data)
{
    OpenCall *call = call_innermost(this_thread);
    if (call && call->frame && UNLIKELY(call_frame_is_gone(call, __builtin_frame_address(0))))
        call = call_enclosing(this_thread, __builtin_frame_address(0));
    if (call && call->type != KSPAN_COLLECTIVE) {
        merge(call, row, data);
        return;
    }
    PendingCall pending;
    start_from_callback(&pending, row, per_thread, data);
    call = call_begin(&pending, NULL);
    if (call)
        correlate(call, data->correlationId);
}

static int32_t device_of(CUcontext context)
{
    uint32_t device;
    return cupti.GetDeviceId(context, &device) == CUPTI_SUCCESS ? (int32_t)device : -1;
}

/* The program may pass a stream of another device. Then only the stream's id is stored, and the analyzer
 * finds the device from that. */
static void identify_stream(KspanSync *sync, CUcontext context)
{
    bool per_thread = sync->stream == KSPAN_PER_THREAD_STREAM,
         is_default = sync->stream <= KSPAN_PER_THREAD_STREAM;
    CUstream stream = is_default ? NULL : (CUstream)(uintptr_t)sync->stream;
    uint32_t id;
    if (cupti.GetStreamIdEx(context, stream, per_thread, &id) == CUPTI_SUCCESS) {
        sync->stream_id = id;
        sync->device = device_of(context);
    } else if (stream && cupti.GetStreamIdEx(NULL, stream, false, &id) == CUPTI_SUCCESS) {
        sync->stream_id = id;
    }
}

/* Stores the call's device or stream id. The call must have succeeded, because only then are its handles safe
 * to pass to CUPTI. */
static void identify(OpenCall *call, CUcontext context)
{
    PRESERVE_THREAD_STATE;
    int32_t *device = call_missing_device(call);
    if (device)
        *device = device_of(context);
    else if (call_has_sync_record(call->type) && call->stream && !call->record->sync.stream_id &&
             !call->captured)
        identify_stream(&call->record->sync, context);
}

static uint32_t ended_contexts;

void callbacks_context_ends(void)
{
    ADD(ended_contexts, 1);
}

/* Writes the id of a context's default stream, once. A new context may have the address of one that has
 * ended. */
static void define_default_stream(CUcontext context)
{
    static THREAD_LOCAL CUcontext last_context;
    static THREAD_LOCAL uint32_t last_age;
    static Table defined;
    uint32_t age = LOAD(ended_contexts) + 1;
    if (LIKELY(context == last_context && age == last_age))
        return;
    PRESERVE_THREAD_STATE;
    last_context = context;
    last_age = age;
    if (!context || table_get(&defined, (uintptr_t)context) == age)
        return;
    table_put(&defined, (uintptr_t)context, age);
    KspanDefaultStream record = {0};
    if (cupti.GetDeviceId(context, &record.device) == CUPTI_SUCCESS &&
        cupti.GetStreamIdEx(context, NULL, false, &record.stream_id) == CUPTI_SUCCESS)
        definitions_write(KSPAN_DEFAULT_STREAM, &record, sizeof record, "", 0);
}

static void leave(uint16_t row, const CUpti_CallbackData *data)
{
    OpenCall *call = call_innermost(this_thread);
    if (!call || call->type == KSPAN_COLLECTIVE)
        return;
    int result = data->functionReturnValue ? *(const int *)data->functionReturnValue : 0;
    if (call->type != KSPAN_LAUNCH && call->record && result == 0 && row == call->name)
        identify(call, data->context);
    if (call->stream == KSPAN_LEGACY_STREAM && result == 0 && !call->captured)
        define_default_stream(data->context);
    if (!call->frame && row == call->name)
        call_end(call, result);
}

static void write_node(Thread *thread, KspanGraphNode node)
{
    KspanGraphNode *record = thread ? thread_reserve(thread, sizeof node) : NULL;
    if (record) {
        *record = node;
        thread->writer.chunk.has_capture = true;
        record_commit(&record->head, KSPAN_GRAPH_NODE, 0, sizeof node);
    }
}

static void on_graph_node_created(CUpti_CallbackId id, const CUpti_GraphData *graph)
{
    PRESERVE_THREAD_STATE;
    KspanGraphNode node = {0};
    if (!graph || cupti.GetGraphNodeId(graph->node, &node.node) != CUPTI_SUCCESS)
        return;
    const OpenCall *call = call_innermost(this_thread);
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
        if (cupti.GetGraphNodeId(graph->originalNode, &node.original) == CUPTI_SUCCESS)
            write_node(thread_current(), node);
    } else if (call && call->record && call->captured) {
        node.correlation = call->record->call.correlation;
        node.call_start_ns = call->record->call.start_ns;
        write_node(this_thread, node);
    }
}

/* Handles every callback that is not for a call in the tables. */
static void on_other(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const StateNotice *notice = data;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE &&
        (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)) {
        on_graph_node_created(id, ((const CUpti_ResourceData *)data)->resourceDescriptor);
    } else if ((int)domain == STATE_DOMAIN && id == STATE_FATAL_ERROR) {
        timing_cupti_failed(notice && notice->message ? notice->message : "it gave no reason");
    } else if (finalizing && domain == CUPTI_CB_DOMAIN_DRIVER_API && call->callbackSite == CUPTI_API_EXIT) {
        finalizing = false;
        cupti.Unsubscribe(subscriber);
        cupti.Finalize();
    }
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    uint16_t entry = domain < COUNT_OF(row_of) && id < ID_LIMIT ? LOAD(row_of[domain][id]) : NO_ROW;
    const CUpti_CallbackData *call = data;
    if (UNLIKELY(!entry))
        on_other(domain, id, data);
    else if (call->callbackSite == CUPTI_API_ENTER)
        enter(entry & ~PER_THREAD, entry & PER_THREAD, call);
    else
        leave(entry & ~PER_THREAD, call);
}

/* An older CUPTI rejects an id that it does not know. That is harmless, because it has no such call to
 * report. */
static void enable(CUpti_CallbackDomain domain, uint16_t id, uint16_t entry)
{
    if (!id)
        return;
    STORE(row_of[domain][id], entry);
    cupti.EnableCallback(1, subscriber, domain, id);
}

CUptiResult callbacks_subscribe(void)
{
    CUptiResult result = cupti.Subscribe(&subscriber, on_callback, NULL);
    if (result != CUPTI_SUCCESS)
        return result;
    for (int row = NO_ROW + 1; row < ROW_LIMIT; row++) {
        enable(rows[row].domain, rows[row].id, row);
        enable(rows[row].domain, rows[row].per_thread_id, row | PER_THREAD);
    }
    cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
    cupti.EnableCallback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, STATE_FATAL_ERROR);
    return CUPTI_SUCCESS;
}

/* According to cupti_activity.h, cuptiFinalize is safe in the exit callback of a CUDA call. So this makes a
 * harmless call, and on_other() finalizes CUPTI in its callback. Returns whether that happened. */
static bool finalize_in_callback(void)
{
    CUcontext context;
    finalizing = true;
    if (driver.CtxGetCurrent &&
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                             CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent) == CUPTI_SUCCESS)
        driver.CtxGetCurrent(&context);
    bool done = !finalizing;
    finalizing = false;
    return done;
}

void callbacks_unsubscribe(bool finalize)
{
    if (!finalize || !finalize_in_callback())
        cupti.Unsubscribe(subscriber);
}

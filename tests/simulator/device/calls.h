/* What every runtime and driver call goes through: start-up and injection, its correlation id, its line in
 * the log, and the tool that CUPTI attaches to watch the device. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

/* As many as CUDA 13.2 has, or the headers if they have more. */
#define SIM_RUNTIME_IDS (CUPTI_RUNTIME_TRACE_CBID_SIZE > 559 ? CUPTI_RUNTIME_TRACE_CBID_SIZE : 559)

typedef struct Op Op;
typedef struct Stream Stream;

typedef struct Call {
    CUpti_CallbackDomain domain;
    const char *name;
    CUpti_CallbackId id;
    const void *parameters;
    const char *kernel_name;
    int status;
    uint32_t correlation;
    int64_t start_ns;
    int saved_errno;
    struct Call *outer;
    uint64_t tool_data;
} Call;

/* Each hook is called with no lock of the device held. */
typedef struct {
    void (*call_entered)(Call *call);
    void (*call_left)(Call *call);
    void (*work_queued)(Op *op);
    void (*resource)(CUpti_CallbackIdResource id, const CUpti_ResourceData *data);
    /* `stream` and `event_id` are NULL and 0 where the wait has none. */
    void (*waited)(CUpti_ActivitySynchronizationType type, const Stream *stream, uint32_t event_id);
} Tool;

void sim_attach(const Tool *tool);
/* Never NULL: with none attached, the hooks do nothing. */
const Tool *sim_tool(void);

/* Brackets the program's code that a tool runs, in which CUDA must not be called. NULL ends it.
 * Returns the place before. */
const char *sim_set_callback_place(const char *place);

/* Loads the driver and the injected library, once. */
CUresult sim_initialize(void);
bool sim_initialized(void);
bool sim_driver_loaded(void);

/* After this, call->status is an error if the call cannot go on. */
void sim_call_enter(Call *call);
int sim_call_leave(Call *call, int status);
/* The outermost call that this thread is in, or NULL. */
const Call *sim_current_call(void);

/* The newest id that CUPTI has for a function; 0 if it has none. */
CUpti_CallbackId sim_callback_id(CUpti_CallbackDomain domain, const char *function);
const char *sim_callback_name(CUpti_CallbackDomain domain, CUpti_CallbackId id);

#define SIM_UNPACK(...) __VA_ARGS__

/* Runs `body` as the enclosing API function. `layout` names the struct in which CUPTI shows `arguments`. */
#define SIM_CALL(api, ...) SIM_NAMED_CALL(api, __func__, __VA_ARGS__)
#define SIM_NAMED_CALL(api, function, layout, arguments, kernel, body)                                       \
    ({                                                                                                       \
        static _Atomic CUpti_CallbackId known_id;                                                            \
        if (!known_id)                                                                                       \
            known_id = sim_callback_id(api, function);                                                       \
        layout##_params parameters = {SIM_UNPACK arguments};                                                 \
        Call call = {.domain = (api), .name = (function), .id = known_id, .parameters = &parameters};        \
        call.kernel_name = (kernel);                                                                         \
        sim_call_enter(&call);                                                                               \
        sim_call_leave(&call, call.status ? call.status : (int)(body));                                      \
    })

/* The layout of a call that takes nothing. */
typedef struct {
    int unused;
} nothing_params;

/* The body of a call that only hands back a value. */
#define SIM_GIVE(pointer, value) ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

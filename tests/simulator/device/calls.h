/* The steps that every runtime and driver call goes through: start-up and injection, assigning a correlation
 * id, logging, and notifying the tool that the CUPTI double attaches. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

/* The number of runtime callback ids in CUDA 13.2, or in the headers if they have more. */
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

/* The hooks through which CUPTI watches the device. No lock of the device is held when one is called. */
typedef struct {
    void (*call_entered)(Call *call);
    void (*call_left)(Call *call);
    void (*work_queued)(Op *op);
    void (*resource)(CUpti_CallbackIdResource id, const CUpti_ResourceData *data);
    /* `stream` is NULL and `event_id` is 0 if the wait has no stream or no event. */
    void (*waited)(CUpti_ActivitySynchronizationType type, const Stream *stream, uint32_t event_id);
} Tool;

void sim_attach(const Tool *tool);
/* Never returns NULL. If no tool is attached, the hooks do nothing. */
const Tool *sim_tool(void);

/* Notes that this thread is in a callback of the program, where calling CUDA is a misuse. `place` describes
 * the callback, and NULL means that it has ended. Returns the previous value. */
const char *sim_set_callback_place(const char *place);

/* Loads the driver and the injected library, once. */
CUresult sim_initialize(void);
bool sim_initialized(void);
bool sim_driver_loaded(void);

/* Afterwards, call->status holds an error if the call must not run. */
void sim_call_enter(Call *call);
int sim_call_leave(Call *call, int status);
/* Returns the outermost call that this thread is in, or NULL if there is none. */
const Call *sim_current_call(void);

/* Returns CUPTI's newest callback id for a function, or 0 if it has none. */
CUpti_CallbackId sim_callback_id(CUpti_CallbackDomain domain, const char *function);
const char *sim_callback_name(CUpti_CallbackDomain domain, CUpti_CallbackId id);

#define SIM_UNPACK(...) __VA_ARGS__

/* Runs `body` as the implementation of the enclosing API function. `layout` names the structure in which
 * CUPTI passes `arguments` to a callback. */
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

/* The layout for a call without parameters. */
typedef struct {
    int unused;
} nothing_params;

/* The body of a call that only stores a value in an output parameter. */
#define SIM_OUTPUT(pointer, value)                                                                           \
    ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

/* What the names of XLA's events and operators mean. */
#include "base/text.h"
#include "import/spelling.h"
#include "import/xla/builder.h"

#include <ctype.h>
#include <stdlib.h>

/* Each list ends with NULL. */
static bool starts_with_any(const char *name, const char *const starts[])
{
    while (*starts && !text_starts_with(name, *starts))
        starts++;
    return *starts != NULL;
}

/* XLA's methods are named like "ThunkExecutor::Execute". A user's "Model::forward" is not. */
static bool is_runtime_method(const char *name)
{
    const char *colons = strstr(name, "::");
    return colons && isupper((unsigned char)*name) && isupper((unsigned char)colons[2]);
}

/* The file does not say who made a range. These are the runtime's own, and any other counts as the user's. */
static bool is_runtime_range(const char *name)
{
    static const char *const STARTS[] = {"AllocateOutputBuffers",
                                         "EagerExecute",
                                         "EagerKernelExecute",
                                         "EagerLocalExecute",
                                         "ExecutorDoneCallback",
                                         "Handle input",
                                         "PJRT_",
                                         "ParseArguments",
                                         "RecordUsage",
                                         "ValidateInputTypeAndPlacement",
                                         "Wait for donation holds",
                                         "Wait for usage holds",
                                         "command_buffer",
                                         "end: ",
                                         "mlir::",
                                         "TaskDispatcher::",
                                         "tpu::",
                                         "tsl::",
                                         "xla::",
                                         NULL};
    return is_runtime_method(name) || strstr(name, "PjRt") || starts_with_any(name, STARTS);
}

/* The ranges inside these, such as the compiler's passes, have names of every form. */
static bool holds_runtime_ranges(const char *name)
{
    static const char *const STARTS[] = {"backend_compile", "lower_sharding_computation",
                                         "mlir::", "TaskDispatcher::", NULL};
    return strstr(name, "PjRt") || starts_with_any(name, STARTS);
}

/* A user's range starts inside its constructor and ends inside its __exit__, so it overlaps their frames. */
static bool opens_or_closes_range(const char *frame)
{
    const char *function = strrchr(frame, ' ');
    if (!function || (!text_starts_with(frame, "$profiler.py:") && !text_starts_with(frame, "$<unknown> ")))
        return false;
    return strcmp(function, " __init__") == 0 || strcmp(function, " __exit__") == 0;
}

static uint8_t host_type(const char *name)
{
    if (*name == '$')
        return EVENT_PYTHON;
    if (strcmp(name, "MemoryAllocation") == 0)
        return XLA_TYPE_ALLOCATION;
    if (strcmp(name, "MemoryDeallocation") == 0)
        return XLA_TYPE_DEALLOCATION;
    return is_runtime_range(name) ? EVENT_INTERNAL : EVENT_RANGE;
}

static XlaMeaning host_name(Trace *trace, const char *name)
{
    XlaMeaning meaning = {.name = names_add(&trace->names, *name ? name : UNNAMED), .type = host_type(name)};
    if (meaning.type == EVENT_PYTHON) {
        xla_add_python_frame(trace, meaning.name);
        meaning.flags = opens_or_closes_range(name) ? HOST_MAY_CROSS : 0;
    } else {
        meaning.holds_runtime_ranges = holds_runtime_ranges(name);
    }
    return meaning;
}

/* An event without a name of its own is named after its type. These types are neither kernels nor copies. */
static bool is_bookkeeping(const char *name)
{
    static const char *const TYPES[] = {"MemoryAlloc",   "MemoryFree",   "MemoryResidency",
                                        "UnifiedMemory", "Overhead",     "Synchronization",
                                        "Generic",       "HostRegister", "HostUnregister"};
    return text_index(name, TYPES, COUNT_OF(TYPES)) >= 0;
}

/* A kernel may be called MemsetKernel, so the whole name must match. AMD's older tracer writes "Copy". */
static uint8_t work_type(const char *name)
{
    static const char *const COPIES[] = {"MemcpyH2D",        "MemcpyD2H",         "MemcpyD2D",
                                         "MemcpyP2P",        "MemcpyOther",       "CopyHostToDevice",
                                         "CopyDeviceToHost", "CopyDeviceToDevice"};
    if (text_index(name, COPIES, COUNT_OF(COPIES)) >= 0)
        return EVENT_MEMCPY;
    return strcmp(name, "Memset") == 0 ? EVENT_MEMSET : EVENT_KERNEL;
}

/* XLA names a launch after its kernel, and does not say which function launched it. It also appends the
 * graph's id to some calls, as in "cuGraphLaunch (CudaGraph:3)". */
static XlaMeaning call_name(Trace *trace, const char *name)
{
    XlaMeaning call = {.type = EVENT_RUNTIME};
    if (spelling_is_api_function(name))
        call.name = spelling_api_name(&trace->names, name, strcspn(name, " "));
    else if (is_bookkeeping(name) || work_type(name) != EVENT_KERNEL)
        call.name = names_add(&trace->names, name);
    else
        call.name = names_add(&trace->names, "KernelLaunch");
    return call;
}

/* A stream's line also shows waits, under the name of the function that waited. */
static XlaMeaning device_name(Trace *trace, const char *name)
{
    XlaMeaning meaning = {.type = work_type(name), .direction = spelling_direction(name)};
    if (is_bookkeeping(name) || spelling_is_api_function(name))
        meaning.type = XLA_TYPE_NO_WORK;
    name = *name ? name : UNNAMED;
    meaning.name = spelling_demangled(&trace->names, name, strlen(name));
    return meaning;
}

static XlaMeaning hlo_operator(Trace *trace, const char *name)
{
    if (text_starts_with(name, "command_buffer"))
        return (XlaMeaning){.type = XLA_TYPE_COMMAND_BUFFER};
    return (XlaMeaning){.name = names_add(&trace->names, name), .type = EVENT_OPERATOR};
}

/* "dense/MatMul:MatMul" is a node's name and its type, which is the operator. "XlaModule:" has no type, and
 * "Iterator::Batch" is no node. */
static XlaMeaning tensorflow_operator(Trace *trace, const char *name)
{
    const char *colon = strchr(name, ':');
    bool is_node = colon && !strpbrk(colon + 1, ": /#") && !strchr(name, ' ');
    return (XlaMeaning){.name = is_node ? names_add(&trace->names, colon + 1) : NO_NAME,
                        .type = EVENT_OPERATOR};
}

/* The allocators are named "GPU_0_bfc", "gpu_host_bfc", "xla_gpu_host_bfc" and "mklcpu". */
static XlaMeaning allocator_place(Trace *trace, const char *name)
{
    if (text_starts_with(name, "GPU_") && isdigit((unsigned char)name[strlen("GPU_")]))
        return (XlaMeaning){.name =
                                trace_place(trace, place_on_gpu(strtoll(name + strlen("GPU_"), NULL, 10)))};
    if (strstr(name, "gpu_host") || strstr(name, "cpu"))
        return (XlaMeaning){
            .name = trace_place(trace, place_on_host(strstr(name, "gpu_host") ? PLACE_PINNED : PLACE_CPU))};
    return (XlaMeaning){.name = trace_place_named(trace, names_add(&trace->names, name))};
}

XlaMeaning xla_meaning_of(Trace *trace, XlaUse use, const char *word)
{
    static XlaMeaning (*const READERS[XLA_USE_COUNT])(Trace *, const char *) = {
        [XLA_USE_HOST_NAME] = host_name,           [XLA_USE_CALL_NAME] = call_name,
        [XLA_USE_DEVICE_NAME] = device_name,       [XLA_USE_HLO_OP] = hlo_operator,
        [XLA_USE_TF_OP] = tensorflow_operator,     [XLA_USE_KERNEL_DETAILS] = xla_kernel_details,
        [XLA_USE_COPY_DETAILS] = xla_copy_details, [XLA_USE_ALLOCATOR] = allocator_place};
    return READERS[use](trace, word);
}

int xla_length_up_to(const char *text, int most_bytes)
{
    const char *end = text;
    while (*end && end - text < most_bytes)
        text_next(&end);
    return (int)(end - text);
}

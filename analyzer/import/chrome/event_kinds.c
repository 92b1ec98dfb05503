/* Maps each producer's categories and names to the model's event types. */
#include "import/chrome/builder.h"
#include "import/spelling.h"
#include "internal_operator_values.h"
#include "model/name_kinds.h"

#include <strings.h>

/* A category that holds kernels, copies and waits alike. */
enum {
    TYPE_BY_NAME = NOT_DEVICE_WORK + 1
};

typedef struct {
    const char *category;
    EventRole role;
    int type;
} Category;

static const Category PYTORCH_CATEGORIES[] = {
    {"cpu_op", ROLE_HOST, EVENT_OPERATOR},
    {"Operator", ROLE_HOST, EVENT_OPERATOR},
    {"user_annotation", ROLE_HOST, EVENT_RANGE},
    {"python_function", ROLE_HOST, EVENT_PYTHON},
    {"hpu_op", ROLE_HOST, EVENT_RUNTIME},
    {"Runtime", ROLE_HOST, EVENT_RUNTIME},
    {"kernel", ROLE_DEVICE, EVENT_KERNEL},
    {"gpu_memcpy", ROLE_DEVICE, EVENT_MEMCPY},
    {"Memcpy", ROLE_DEVICE, EVENT_MEMCPY},
    {"gpu_memset", ROLE_DEVICE, EVENT_MEMSET},
    {"Memset", ROLE_DEVICE, EVENT_MEMSET},
    {"mtia_ccp_events", ROLE_DEVICE, TYPE_BY_NAME},
    {"Trace", ROLE_NONE, 0},
    {"gpu_user_annotation", ROLE_NONE, 0},
    {"overhead", ROLE_NONE, 0},
    {"external_correlation", ROLE_NONE, 0},
    {"hardware_counters", ROLE_NONE, 0},
    {"graph_event_node", ROLE_NONE, 0},
    {"graph_host_node", ROLE_NONE, 0},
    {NULL, ROLE_NONE, 0},
};

/* Each vendor's build of Kineto has these categories after its own prefix, as in "xpu_runtime". */
static const char *const VENDORS[] = {"cuda_", "gcu_",  "glow_", "hip_",         "mlu_",
                                      "mtia_", "musa_", "npu_",  "privateuse1_", "xpu_"};
static const Category VENDOR_CATEGORIES[] = {
    {"runtime", ROLE_HOST, EVENT_RUNTIME},
    {"driver", ROLE_HOST, EVENT_RUNTIME},
    {"sync", ROLE_WAIT, 0},
    {"event", ROLE_NONE, 0},
    {"counters", ROLE_NONE, 0},
    {"insight", ROLE_NONE, 0},
    {"profiler_range", ROLE_NONE, 0},
    {"scope_profiler", ROLE_NONE, 0},
    {NULL, ROLE_NONE, 0},
};

/* Categories that only Paddle uses. */
static const Category PADDLE_CATEGORIES[] = {
    {"ProfileStep", ROLE_HOST, EVENT_STEP},
    {"OperatorInner", ROLE_HOST, EVENT_OPERATOR_INNER},
    {"CudaRuntime", ROLE_HOST, EVENT_RUNTIME},
    {"UserDefined", ROLE_HOST, EVENT_INTERNAL},
    {"PythonUserDefined", ROLE_HOST, EVENT_RANGE},
    {"PythonOp", ROLE_HOST, EVENT_PYTHON},
    {"DygraphKernelLaunch", ROLE_HOST, EVENT_INTERNAL},
    {"StaticKernelLaunch", ROLE_HOST, EVENT_INTERNAL},
    {NULL, ROLE_NONE, 0},
};

/* Categories that other producers use too. An event is Paddle's if its name ends in a duration, or if it
 * has fine times. */
static const Category PADDLE_PLAIN_CATEGORIES[] = {
    {"Dataloader", ROLE_HOST, EVENT_DATALOADER},
    {"Forward", ROLE_HOST, EVENT_FORWARD},
    {"Backward", ROLE_HOST, EVENT_BACKWARD},
    {"Optimization", ROLE_HOST, EVENT_OPTIMIZATION},
    {"Communication", ROLE_HOST, EVENT_COMMUNICATION},
    {"Operator", ROLE_HOST, EVENT_OPERATOR},
    {"Kernel", ROLE_DEVICE, EVENT_KERNEL},
    {"Memcpy", ROLE_DEVICE, EVENT_MEMCPY},
    {"Memset", ROLE_DEVICE, EVENT_MEMSET},
    {NULL, ROLE_NONE, 0},
};

static const Category PADDLE_OTHER_CATEGORY = {NULL, ROLE_HOST, EVENT_INTERNAL};

/* Letter case is ignored, because scripts that rewrite traces change it. But a category that drops events
 * must match exactly, since any program might call its own category "trace". */
static const Category *find_category(const Category *table, Word category)
{
    for (; table->category; table++)
        if ((*table->category | 0x20) == (*category.text | 0x20) &&
            (table->role == ROLE_NONE ? strcmp : strcasecmp)(table->category, category.text) == 0)
            return table;
    return NULL;
}

static const Category *find_pytorch_category(Word category)
{
    for (size_t i = 0; i < COUNT_OF(VENDORS); i++) {
        size_t length = strlen(VENDORS[i]);
        if ((*category.text | 0x20) == *VENDORS[i] && strncasecmp(category.text, VENDORS[i], length) == 0)
            return find_category(VENDOR_CATEGORIES, (Word){category.text + length, category.length - length})
                       ?: find_category(PYTORCH_CATEGORIES, category);
    }
    return find_category(PYTORCH_CATEGORIES, category);
}

/* Returns the length of a name without the "[1.234 ms]" that Paddle appends. */
static size_t without_duration(Word name)
{
    if (name.length < strlen("[0 ms]"))
        return name.length;
    const char *unit = name.text + name.length - strlen(" ms]"), *at = unit;
    if (strcmp(unit, " ms]") != 0 && strcmp(unit, " us]") != 0)
        return name.length;
    while (at > name.text && (json_is_digit(at[-1]) || at[-1] == '.'))
        at--;
    return at < unit && at > name.text && at[-1] == '[' ? (size_t)(at - 1 - name.text) : name.length;
}

static void classify_pytorch_host(ChromeEventKind *kind, Word *name)
{
    static const char MODULE[] = "nn.Module: ";
    if (strncmp(name->text, MODULE, strlen(MODULE)) == 0) {
        kind->type = EVENT_MODULE;
        *name = (Word){name->text + strlen(MODULE), name->length - strlen(MODULE)};
    } else if (kind->type != EVENT_PYTHON && kind->type != EVENT_RUNTIME) {
        kind->type = pytorch_event_type(name->text, kind->type);
        kind->is_backward_node = kind->type == EVENT_OPERATOR && pytorch_is_backward_node(name->text);
    }
}

static ChromeEventKind classify(Word category, Word *name, bool has_fine_times)
{
    if (strcmp(name->text, "[memory]") == 0) {
        bool reserved = strncmp(category.text, "Reserved", strlen("Reserved")) == 0;
        return (ChromeEventKind){.role = ROLE_MEMORY,
                                 .type = reserved ? MEMORY_FRAMEWORK_RESERVED : MEMORY_FRAMEWORK_ALLOCATED};
    }
    if (strcmp(name->text, "[OutOfMemory]") == 0)
        return (ChromeEventKind){.role = ROLE_OUT_OF_MEMORY};
    if (strcmp(category.text, "Trace") == 0 && strcmp(name->text, "PyTorch Profiler (0)") == 0)
        return (ChromeEventKind){.role = ROLE_CYCLE, .producer = PRODUCER_PYTORCH};
    size_t stem = without_duration(*name);
    const Category *found = find_category(PADDLE_CATEGORIES, category);
    if (!found && (stem < name->length || has_fine_times))
        found = find_category(PADDLE_PLAIN_CATEGORIES, category);
    if (!found && stem < name->length && has_fine_times)
        found = &PADDLE_OTHER_CATEGORY;
    if (found) {
        name->length = stem;
        return (ChromeEventKind){.role = found->role, .type = found->type, .producer = PRODUCER_PADDLE};
    }
    if ((found = find_pytorch_category(category)))
        return (ChromeEventKind){.role = found->role, .type = found->type, .producer = PRODUCER_PYTORCH};
    return (ChromeEventKind){.role = ROLE_HOST, .type = EVENT_RANGE};
}

ChromeEventKind classify_event(Names *names, Word category, Word name, bool has_fine_times)
{
    ChromeEventKind kind = classify(category, &name, has_fine_times);
    if (kind.role == ROLE_HOST && kind.producer != PRODUCER_PADDLE)
        classify_pytorch_host(&kind, &name);
    if (kind.type == TYPE_BY_NAME)
        kind.type = device_type_by_name(name.text);
    if (kind.type == NOT_DEVICE_WORK)
        kind.role = ROLE_NONE;
    if (kind.role != ROLE_HOST && kind.role != ROLE_DEVICE)
        return kind;
    if (name.length == 0)
        name = (Word){UNNAMED, strlen(UNNAMED)};
    kind.communicates = kind.type == EVENT_COMMUNICATION ||
                        (kind.type == EVENT_OPERATOR &&
                         name_kind_of(name.text, 1U << EVENT_OPERATOR).traits & NAME_COLLECTIVE);
    if (kind.type == EVENT_MEMCPY) {
        kind.direction = spelling_direction(name.text);
        kind.flags = spelling_is_pageable(name.text) ? DEVICE_PAGEABLE : 0;
    }
    kind.name = kind.type == EVENT_RUNTIME  ? spelling_api_name(names, name.text, name.length)
                : kind.type == EVENT_KERNEL ? spelling_demangled(names, name.text, name.length)
                                            : names_intern(names, name.text, name.length);
    kind.needs_values =
        kind.type == EVENT_OPERATOR && kspan_operator_needs_values(names_text(names, kind.name));
    return kind;
}

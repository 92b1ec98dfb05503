#include "model/call_errors.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

typedef enum {
    ERRORS_OF_RUNTIME,
    ERRORS_OF_DRIVER,
    ERRORS_OF_NCCL,
    ERRORS_OF_OTHER
} ErrorLibrary;

static const struct {
    ErrorLibrary library;
    int number;
    const char *name;
} errors[] = {
#define CALL_ERROR(library, number, name) {ERRORS_OF_##library, number, #name},
#include "model/call_errors.def"
#undef CALL_ERROR
};

static ErrorLibrary library_of(const char *call)
{
    if (text_starts_with(call, "cuda") || text_starts_with(call, "__cuda"))
        return ERRORS_OF_RUNTIME;
    if (text_starts_with(call, "cu") && call[2] >= 'A' && call[2] <= 'Z')
        return ERRORS_OF_DRIVER;
    return text_starts_with(call, "nccl") ? ERRORS_OF_NCCL : ERRORS_OF_OTHER;
}

static NameId error_name(Names *names, NameId call, int64_t result)
{
    ErrorLibrary library = library_of(names_text(names, call));
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].library == library && errors[i].number == result)
            return names_add(names, errors[i].name);
    char text[32];
    snprintf(text, sizeof text, "error %" PRId64, result);
    return names_add(names, text);
}

uint32_t detail_with_error(Trace *trace, uint32_t detail, NameId call, int64_t result)
{
    HostDetail failed = detail == NONE ? host_detail_empty() : trace->details.items[detail];
    failed.error = error_name(&trace->names, call, result);
    return trace_shared_detail(trace, &failed);
}

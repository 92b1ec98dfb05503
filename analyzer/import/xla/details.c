/* Parses the stats that describe a kernel or a copy:
 *
 *     regs:32 static_shared:0 dynamic_shared:512 grid:8,1,1 block:128,1,1 occ_pct:100
 *     kind_src:pageable kind_dst:device size:4096 dest:0 async:1
 *     kind:device num_bytes:4096 async:1 */
#include "import/xla/builder.h"
#include "kernspan_units.h"

/* Returns the text after a key such as "grid:", or "" if there is no such key. */
static const char *value_of(const char *details, const char *key)
{
    for (const char *at = details; (at = strstr(at, key)); at++)
        if (at == details || at[-1] == ' ' || at[-1] == '\n')
            return at + strlen(key);
    return "";
}

int64_t xla_next_number(const char **at)
{
    int64_t number = -1;
    return kspan_read_digits(at, &number) ? number : -1;
}

static int64_t number_of(const char *details, const char *key)
{
    const char *at = value_of(details, key);
    return xla_next_number(&at);
}

static int32_t narrowed(int64_t number)
{
    return number <= INT32_MAX ? (int32_t)number : -1;
}

/* AMD's tracer writes zeros for what it does not know. */
static void read_dimensions(const char *at, int32_t dimensions[3])
{
    for (int i = 0; i < 3; i++, at += *at == ',')
        dimensions[i] = narrowed(xla_next_number(&at)) ?: -1;
}

XlaMeaning xla_kernel_details(Trace *trace, const char *details)
{
    int64_t fixed = number_of(details, "static_shared:"), dynamic = number_of(details, "dynamic_shared:");
    LaunchShape shape = {.registers = narrowed(number_of(details, "regs:")) ?: -1,
                         .shared_bytes = fixed < 0 || dynamic < 0 ? -1 : narrowed(value_add(fixed, dynamic))};
    read_dimensions(value_of(details, "grid:"), shape.grid);
    read_dimensions(value_of(details, "block:"), shape.block);
    bool is_known = shape.grid[0] > 0 || shape.block[0] > 0 || shape.registers > 0;
    return (XlaMeaning){.launch_shape = is_known ? trace_launch_shape(trace, &shape) : NONE};
}

XlaMeaning xla_copy_details(Trace *trace, const char *details)
{
    (void)trace;
    int64_t bytes = value_max(number_of(details, "size:"), number_of(details, "num_bytes:"));
    return (XlaMeaning){.bytes = bytes < 0 ? UNKNOWN : bytes,
                        .flags = strstr(details, ":pageable") ? DEVICE_PAGEABLE : 0};
}

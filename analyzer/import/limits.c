#include "import/limits.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const struct {
    const char *name, *before, *after;
    size_t offset;
    int64_t most; /* what the flag can raise it to: events and strings are indexed with 32 bits */
} LIMITS[LIMIT_COUNT] = {
    {"nesting", "values are nested more than", "deep", offsetof(ImportLimits, nesting), INT32_MAX},
    {"string-bytes", "a string or value is longer than", "bytes", offsetof(ImportLimits, string_bytes),
     INT64_C(1) << 30},
    {"events", "it has more than", "events", offsetof(ImportLimits, events), INT32_MAX},
    {"unpacked-bytes", "it is larger than", "bytes unpacked", offsetof(ImportLimits, unpacked_bytes),
     INT64_C(1) << 60},
};

ImportOptions import_default_options(void)
{
    return (ImportOptions){.limits = {.nesting = 1000,
                                      .string_bytes = INT64_C(64) << 20,
                                      .events = 1000000000,
                                      .unpacked_bytes = INT64_C(256) << 30}};
}

bool limits_refuse(const ImportLimits *limits, Limit limit, Error *error)
{
    int64_t value = *(const int64_t *)((const char *)limits + LIMITS[limit].offset);
    return error_set(error, "%s %" PRId64 " %s; raise the limit with --limit %s=N", LIMITS[limit].before,
                     value, LIMITS[limit].after, LIMITS[limit].name);
}

/* A positive whole number, perhaps with K, M, G or T for a power of 1024; else 0. */
static int64_t parse_amount(const char *text)
{
    static const char SUFFIXES[] = "KMGT";
    char *end;
    errno = 0;
    int64_t amount = isdigit((unsigned char)*text) ? strtoll(text, &end, 10) : 0;
    if (amount == 0 || errno)
        return 0;
    if (!*end)
        return amount;
    const char *suffix = strchr(SUFFIXES, toupper((unsigned char)*end));
    if (!suffix || end[1] ||
        __builtin_mul_overflow(amount, INT64_C(1024) << 10 * (suffix - SUFFIXES), &amount))
        return 0;
    return amount;
}

bool import_parse_limit(ImportLimits *limits, const char *setting, Error *error)
{
    size_t length = strcspn(setting, "=");
    for (size_t i = 0; i < LIMIT_COUNT && setting[length]; i++) {
        if (strlen(LIMITS[i].name) != length || strncmp(LIMITS[i].name, setting, length) != 0)
            continue;
        int64_t amount = parse_amount(setting + length + 1);
        if (amount == 0 || amount > LIMITS[i].most)
            return error_set(
                error, "--limit %s takes a whole number from 1 to %" PRId64 ", such as 4096 or 2M, not '%s'",
                LIMITS[i].name, LIMITS[i].most, setting + length + 1);
        *(int64_t *)((char *)limits + LIMITS[i].offset) = amount;
        return true;
    }
    return error_set(error, "--limit takes nesting=N, string-bytes=N, events=N or unpacked-bytes=N, not '%s'",
                     setting);
}

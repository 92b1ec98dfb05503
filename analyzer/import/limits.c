#include "import/limits.h"

#include "kernspan_units.h"

#include <inttypes.h>
#include <stdio.h>

const char *const limit_names[LIMIT_COUNT] = {
    [LIMIT_NESTING] = "nesting",
    [LIMIT_STRING_BYTES] = "string-bytes",
    [LIMIT_EVENTS] = "events",
    [LIMIT_UNPACKED_BYTES] = "unpacked-bytes",
};

static const struct {
    const char *before, *after; /* the words around the limit's value in the error */
    size_t offset;              /* in ImportLimits */
    int64_t maximum;            /* that --limit accepts; events and strings have 32-bit indexes */
} limit_details[LIMIT_COUNT] = {
    [LIMIT_NESTING] = {"values are nested more than", "deep", offsetof(ImportLimits, nesting), INT32_MAX},
    [LIMIT_STRING_BYTES] = {"a string or value is longer than", "bytes", offsetof(ImportLimits, string_bytes),
                            INT64_C(1) << 30},
    [LIMIT_EVENTS] = {"it has more than", "events", offsetof(ImportLimits, events), INT32_MAX},
    [LIMIT_UNPACKED_BYTES] = {"it is larger than", "bytes when decompressed",
                              offsetof(ImportLimits, unpacked_bytes), INT64_C(1) << 60},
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
    int64_t value = *(const int64_t *)((const char *)limits + limit_details[limit].offset);
    return error_set(error, "%s %" PRId64 " %s; raise the limit with --limit %s=N",
                     limit_details[limit].before, value, limit_details[limit].after, limit_names[limit]);
}

static bool set_limit(ImportLimits *limits, Limit limit, const char *text, Error *error)
{
    int64_t value, maximum = limit_details[limit].maximum;
    if (!kspan_parse_limit(text, &value) || value < 1 || value > maximum)
        return error_set(
            error, "--limit %s takes a whole number from 1 to %" PRId64 ", such as 4096 or 2M, not '%s'",
            limit_names[limit], maximum, text);
    *(int64_t *)((char *)limits + limit_details[limit].offset) = value;
    return true;
}

static bool refuse_setting(const char *setting, Error *error)
{
    char forms[LIMIT_COUNT][32];
    const char *choices[LIMIT_COUNT];
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        snprintf(forms[limit], sizeof forms[limit], "%s=N", limit_names[limit]);
        choices[limit] = forms[limit];
    }
    return error_set_choices(error, "--limit", choices, LIMIT_COUNT, setting);
}

bool import_parse_limit(ImportLimits *limits, const char *setting, Error *error)
{
    size_t length = strcspn(setting, "=");
    for (Limit limit = 0; limit < LIMIT_COUNT && setting[length]; limit++)
        if (strlen(limit_names[limit]) == length && strncmp(limit_names[limit], setting, length) == 0)
            return set_limit(limits, limit, setting + length + 1, error);
    return refuse_setting(setting, error);
}

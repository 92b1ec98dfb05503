/* Reads Nsight's own messages about lost CUDA events. They are counted and never shown, because other
 * messages hold paths and command lines. */
#include "import/nsys/export.h"

/* Reads a number such as " 3,923". */
static int64_t leading_count(const char *text)
{
    int64_t count = 0;
    for (text += strspn(text, " "); (json_is_digit(*text) || *text == ',') && count < INT32_MAX; text++)
        count = *text == ',' ? count : count * 10 + (*text - '0');
    return count;
}

NsysLosses nsys_losses_in(const char *message)
{
    static const char *const counts[] = {"CUPTI events dropped:", "CUPTI dropped"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const char *found = strstr(message, counts[i]);
        if (found)
            return (NsysLosses){.dropped = leading_count(found + strlen(counts[i]))};
    }
    return (NsysLosses){.warnings = strstr(message, "Not all CUDA events might have been collected") ||
                                    strstr(message, "CUPTI events might be missing")};
}

#include "base/cpp_names.h"

#include <string.h>

const char *name_of_function(const char *name, size_t *length)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = name;
    const char *end = name;
    while (*end && *end != '<') {
        if (strncmp(end, anonymous, strlen(anonymous)) == 0)
            end += strlen(anonymous) - 1;
        else if (*end == '(')
            break;
        else if (*end == ' ' || *end == ':')
            start = end + 1;
        end++;
    }
    *length = end - start;
    return start;
}

#include "base/scope_paths.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

size_t scope_path_parent_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && path[length] != '.' && !text_starts_with(path + length, RANGE_PATH_SEPARATOR))
        length--;
    return length;
}

char *scope_path_of_all_layers(const char *path)
{
    for (const char *at = path; *at; at++)
        if (isdigit((unsigned char)*at) && (at == path || !isalnum((unsigned char)at[-1])))
            return memory_format("%.*s*%s", (int)(at - path), path, at + strspn(at, "0123456789"));
    return memory_format("%s", path);
}

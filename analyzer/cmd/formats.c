#include "cmd/paging.h"

#include <string.h>
#include <unistd.h>

bool paging_is_asked_for(const char *output)
{
    const char *ending = output ? strrchr(output, '.') : NULL;
    return ending && (strcasecmp(ending, ".html") == 0 || strcasecmp(ending, ".htm") == 0);
}

bool paging_check_output(const char *output, Error *error)
{
    return (output && strcmp(output, "-") != 0) || !isatty(STDOUT_FILENO) ||
           error_set(error,
                     "a page is of no use in a terminal; add -o NAME.html, and open that in a browser");
}

#include "cmd/table_formats.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

const char *const format_names[FORMAT_COUNT] = {"text", "markdown", "json", "csv", "html", "junit"};
Renderer *const format_renderers[FORMAT_COUNT] = {[FORMAT_TEXT] = render_text,
                                                  [FORMAT_MARKDOWN] = render_markdown,
                                                  [FORMAT_JSON] = render_json,
                                                  [FORMAT_CSV] = render_csv};

static Format format_of_extension(const char *output, int count)
{
    static const char *const patterns[FORMAT_COUNT] = {"*.txt?(.gz)", "*.md?(.gz)",      "*.json?(.gz)",
                                                       "*.csv?(.gz)", "*.htm?(l)?(.gz)", "*.xml?(.gz)"};
    for (int format = 0; output && format < count; format++)
        if (fnmatch(patterns[format], output, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return format;
    return FORMAT_TEXT;
}

bool format_choose(int *format, int count, const char *output, Error *error)
{
    if (*format == FORMAT_UNNAMED)
        *format = format_of_extension(output, count);
    return *format != FORMAT_HTML || (output && strcmp(output, "-") != 0) || !isatty(STDOUT_FILENO) ||
           error_set(error,
                     "a page is of no use in a terminal; add -o NAME.html, and open that in a browser");
}

/* Chrome-format JSON as an input format. The importer itself is in chrome/. */
#include "import/chrome/chrome.h"
#include "import/format.h"

static bool looks_like_json(const ImportFile *file)
{
    const uint8_t *head = file->head;
    size_t at = import_file_skip_blanks(file), length = file->head_length;
    if (at == length)
        return length > 1000; /* JSON may follow a long run of white space */
    if (head[at] == '/')
        return at + 1 < length && (head[at + 1] == '/' || head[at + 1] == '*');
    return head[at] == '{' || head[at] == '[';
}

/* Whether a trace seems to start after some other lines of text, as in a program's captured output. */
static bool has_embedded_trace(const ImportFile *file)
{
    static const char *const KEYS[] = {"\"traceEvents\"", "\"schemaVersion\"", "\"ph\""};
    if (memchr(file->head, 0, file->head_length) ||
        (!import_file_contains(file, "\n{") && !import_file_contains(file, "\n[")))
        return false;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (import_file_contains(file, KEYS[i]))
            return true;
    return false;
}

/* In a folder, text with a trace inside it is more likely a README that quotes one, so it is skipped. */
static FormatMatch recognize(const ImportFile *file)
{
    bool is_json = looks_like_json(file) || (!file->found_in_folder && has_embedded_trace(file));
    return is_json ? FORMAT_FALLBACK : FORMAT_NO_MATCH;
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    return chrome_import(file->input, &file->options->limits, NULL, traces, error);
}

const Importer chrome_importer = {
    .name = "chrome",
    .extension = ".json",
    .is_text = true,
    .recognize = recognize,
    .import = import,
};

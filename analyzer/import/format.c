#include "import/format.h"

const Importer *const all_importers[] = {
#define IMPORTER(name) &name##_importer,
#include "import/importers.def"
#undef IMPORTER
    NULL,
};

static void peek(ImportFile *file, bool text)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    file->head_length = input_peek(file->input, &file->head);
    if (text && import_file_starts_with(file, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK))) {
        file->head += strlen(BYTE_ORDER_MARK);
        file->head_length -= strlen(BYTE_ORDER_MARK);
    }
}

/* Asks the text importers or the binary ones, and updates the best row so far and its answer. */
static void ask_importers(const Importer *const importers[], bool text, ImportFile *file, size_t *best,
                          FormatMatch *best_match)
{
    peek(file, text);
    for (size_t i = 0; importers[i]; i++) {
        FormatMatch match = importers[i]->is_text == text ? importers[i]->recognize(file) : FORMAT_NO_MATCH;
        if (match > *best_match || (match == *best_match && i < *best)) {
            *best = i;
            *best_match = match;
        }
    }
}

bool importer_choose(const Importer *const importers[], ImportFile *file, ImporterChoice *choice,
                     Error *error)
{
    size_t best = 0;
    FormatMatch match = FORMAT_NO_MATCH;
    ask_importers(importers, false, file, &best, &match);
    if (match != FORMAT_MATCH) {
        if (!input_decode_text(file->input, error))
            return false;
        ask_importers(importers, true, file, &best, &match);
    }
    *choice = (ImporterChoice){match == FORMAT_NO_MATCH ? NULL : importers[best], match};
    return true;
}

bool import_file_starts_with(const ImportFile *file, const void *bytes, size_t length)
{
    return file->head_length >= length && memcmp(file->head, bytes, length) == 0;
}

bool import_file_contains(const ImportFile *file, const char *text)
{
    return memmem(file->head, file->head_length, text, strlen(text)) != NULL;
}

/* Shortens `length` if the first `length` bytes of the path end with the suffix. */
static bool remove_suffix(const char *path, size_t *length, const char *suffix)
{
    size_t suffix_length = strlen(suffix);
    if (*length < suffix_length || memcmp(path + *length - suffix_length, suffix, suffix_length) != 0)
        return false;
    *length -= suffix_length;
    return true;
}

bool import_file_has_extension(const ImportFile *file, const char *extension)
{
    size_t length = strlen(file->path);
    if (!remove_suffix(file->path, &length, ".gz"))
        remove_suffix(file->path, &length, ".zst");
    return remove_suffix(file->path, &length, extension);
}

size_t import_file_skip_blanks(const ImportFile *file)
{
    size_t at = 0;
    while (at < file->head_length && file->head[at] && strchr(" \t\r\n\xef\xbb\xbf", file->head[at]))
        at++;
    return at;
}

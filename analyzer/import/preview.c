#include "import/preview.h"

#include "base/hash.h"
#include "import/file_names.h"
#include "import/foreign_file.h"
#include "import/json/cursor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 16 << 10,
    /* The list of a large job's process groups comes before the first event. */
    MOST_HEAD_BYTES = 8 << 20,
    GROWTH = 8
};

Preview preview_unknown(void)
{
    return (Preview){.process = {.rank = UNKNOWN,
                                 .pid = UNKNOWN,
                                 .time = {TIME_LIMIT_NS, -TIME_LIMIT_NS},
                                 .first_step = UNKNOWN,
                                 .last_step = UNKNOWN,
                                 .counter = UNKNOWN}};
}

/* Reads on until the text has `wanted` bytes. Returns false if the input ends before that. */
static bool read_up_to(Input *input, JsonText *text, size_t wanted)
{
    Error ignored; /* the import reports it */
    array_reserve(text, wanted + JSON_PADDING);
    text->count += value_max(input_read(input, text->items + text->count, wanted - text->count, &ignored), 0);
    memset(text->items + text->count, 0, JSON_PADDING);
    return text->count == wanted;
}

static bool text_begins(const ImportFile *file, const char *start)
{
    size_t at = import_file_skip_blanks(file);
    return file->head_length - at >= strlen(start) && memcmp(file->head + at, start, strlen(start)) == 0;
}

/* Tells kernspan's own outputs by how their writers begin. Gives PREVIEW_UNKNOWN for any other file. */
static PreviewKind kind_of_output(const ImportFile *file, const JsonText *text)
{
    static const char PERFETTO[] = "\x0a\x07\x50\x01\x68\x01\xb8\x05\x01";
    static const char TABLE[] = "CREATE TABLE stored_host_events";
    if (text_begins(file, "kernspan summary"))
        return PREVIEW_SUMMARY;
    if (text_begins(file, "{\"schema\": 1, \"tables\"") ||
        (text_begins(file, "<!DOCTYPE") && import_file_contains(file, "content=\"kernspan ")))
        return PREVIEW_REPORT;
    bool is_database =
        text_begins(file, "SQLite format 3") && memmem(text->items, text->count, TABLE, strlen(TABLE));
    return is_database || import_file_starts_with(file, PERFETTO, strlen(PERFETTO)) ? PREVIEW_VIEW_EXPORT
                                                                                    : PREVIEW_UNKNOWN;
}

static void look_at_end(const Input *input, Preview *preview)
{
    char end[INPUT_PEEK_BYTES + JSON_PADDING] = "";
    Error ignored;
    int64_t offset = input_plain_size(input) - INPUT_PEEK_BYTES;
    if (offset > 0 && input_read_at(input, offset, end, INPUT_PEEK_BYTES, &ignored) == INPUT_PEEK_BYTES)
        preview_json_end(end, INPUT_PEEK_BYTES, preview);
}

static void look_at_json(Input *input, JsonText *text, Preview *preview)
{
    bool has_more = text->count == HEAD_BYTES;
    while (!preview_json(text->items, text->count, preview) && has_more && text->count < MOST_HEAD_BYTES)
        has_more = read_up_to(input, text, text->count * GROWTH);
    if (preview->kind == PREVIEW_TRACE && preview->process.rank == UNKNOWN)
        look_at_end(input, preview);
}

static void look_at_native(const ImportFile *file, Preview *preview)
{
    Error error;
    preview->kind = PREVIEW_NATIVE;
    if (!native_read_head(file->head, file->head_length, &preview->native, &error))
        preview->problem = memory_format("%s", error.text);
}

static void set_foreign(Preview *preview, const char *description)
{
    preview->kind = PREVIEW_FOREIGN;
    preview->problem = memory_format("seems to be %s", description);
}

static void look_at_content(const ImportFile *file, ImporterChoice choice, JsonText *text, Preview *preview)
{
    if (choice.importer == &native_importer)
        look_at_native(file, preview);
    else if (choice.importer == &chrome_importer)
        look_at_json(file->input, text, preview);
    else if (!choice.importer || foreign_file_is_stand_in(file))
        set_foreign(preview, foreign_file_describe(file));
    else if (choice.importer == &nsys_report_importer)
        set_foreign(preview, "an Nsight Systems report; convert it with `nsys export --type sqlite`");
    else if (choice.match == FORMAT_MATCH)
        preview->kind = choice.importer == &snapshot_importer ? PREVIEW_SNAPSHOT
                        : choice.importer == &flight_importer ? PREVIEW_DUMP
                                                              : PREVIEW_TRACE;
    /* The dumps of two ranks may have the same bytes, and are no copies. */
    if (preview->kind == PREVIEW_DUMP)
        preview->process.rank = file_name_number(file->path, 0);
}

static void look_at(ImportFile *file, Preview *preview)
{
    Error ignored;
    ImporterChoice choice;
    if (!importer_choose(all_importers, file, &choice, &ignored) ||
        (file->head_length == 0 && input_cut_short(file->input)))
        return;
    JsonText text = {0};
    read_up_to(file->input, &text, HEAD_BYTES);
    preview->importer = choice.importer;
    preview->head_hash = hash_bytes(text.items, text.count);
    preview->kind = kind_of_output(file, &text);
    if (preview->kind == PREVIEW_UNKNOWN)
        look_at_content(file, choice, &text, preview);
    array_free(&text);
}

Preview preview_file(const char *path, bool found_in_folder)
{
    Preview preview = preview_unknown();
    ImportOptions options = import_default_options();
    Error error;
    ImportFile file = {.path = path,
                       .display_name = path,
                       .found_in_folder = found_in_folder,
                       .input = input_open(path, &options, &error),
                       .options = &options};
    if (file.input) {
        look_at(&file, &preview);
    } else if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0) {
        preview.kind = PREVIEW_CLOSED;
        preview.problem = memory_format("cannot be opened: %s", error.text);
    }
    input_close(file.input);
    return preview;
}

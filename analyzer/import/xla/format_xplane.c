/* XLA's xplane.pb as an input format. */
#include "base/parallel.h"
#include "import/foreign_file.h"
#include "import/xla/xplane.h"

/* The library of protocol buffers neither writes nor reads a larger message. */
#define MOST_FILE_BYTES (INT64_C(1) << 31)

enum {
    FIRST_READ_BYTES = 1 << 16,
    PIECE_BYTES = 4 << 20
};

typedef ARRAY(uint8_t) FileBytes;

static bool is_plane_name(Wire name)
{
    static const char *const STARTS[] = {"/host:", "/device:", XPLANE_ENVIRONMENT};
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (wire_length(name) >= strlen(STARTS[i]) && memcmp(name.at, STARTS[i], strlen(STARTS[i])) == 0)
            return true;
    return false;
}

/* The head may end anywhere in the plane, and the name may come after that. */
static FormatMatch recognize_plane(Wire plane)
{
    FormatMatch match = FORMAT_NO_MATCH;
    for (WireStatus status = WIRE_OK; status == WIRE_OK && plane.at != plane.end;) {
        WireField field;
        status = wire_field(&plane, &field);
        if (field.tag == XPLANE_NAME && is_plane_name(field.bytes))
            return FORMAT_MATCH;
        if (status == WIRE_INVALID || field.tag == WIRE_BYTES(1) || field.tag == WIRE_NUMBER(3))
            return FORMAT_NO_MATCH;
        if (field.tag == XPLANE_LINE || field.tag == XPLANE_EVENT_METADATA ||
            field.tag == XPLANE_STAT_METADATA)
            match = FORMAT_FALLBACK;
    }
    return match;
}

/* The format has no magic number. A plane's name is proof, and fields of the right types are a hint. */
static FormatMatch recognize_content(const ImportFile *file)
{
    Wire head = {file->head, file->head + file->head_length};
    FormatMatch best = FORMAT_NO_MATCH;
    for (WireStatus status = WIRE_OK; status == WIRE_OK && head.at != head.end;) {
        WireField field;
        status = wire_field(&head, &field);
        FormatMatch match = field.tag == XSPACE_PLANE ? recognize_plane(field.bytes) : FORMAT_NO_MATCH;
        best = match > best ? match : best;
    }
    return best;
}

static bool is_named_xplane(const ImportFile *file)
{
    return import_file_has_extension(file, xplane_importer.extension);
}

static FormatMatch recognize(const ImportFile *file)
{
    FormatMatch match = recognize_content(file);
    bool may_be = is_named_xplane(file) && import_file_starts_with(file, (uint8_t[]){XSPACE_PLANE}, 1);
    return match == FORMAT_NO_MATCH && may_be ? FORMAT_FALLBACK : match;
}

static bool refuse_size(Error *error)
{
    return error_set(error,
                     "it is larger than 2 GiB, which is the limit of a protocol buffer; record fewer steps");
}

typedef struct {
    const Input *input;
    uint8_t *bytes;
    int64_t size;
    _Atomic bool failed;
} PlainFile;

static void read_piece(void *context, size_t index)
{
    PlainFile *file = context;
    int64_t offset = (int64_t)index * PIECE_BYTES, length = value_min(PIECE_BYTES, file->size - offset);
    Error ignored;
    if (input_read_at(file->input, offset, file->bytes + offset, length, &ignored) != length)
        file->failed = true;
}

/* Filling new memory takes as long as parsing it, so all cores do it. */
static bool read_in_pieces(const Input *input, FileBytes *bytes)
{
    int64_t size = input_plain_size(input);
    array_reserve(bytes, (size_t)size);
    PlainFile file = {.input = input, .bytes = bytes->items, .size = size};
    parallel_for((size + PIECE_BYTES - 1) / PIECE_BYTES, read_piece, &file);
    if (file.failed)
        return false;
    bytes->count = size;
    input_report_progress(input, size);
    return true;
}

/* The names come after the events that use them, so the whole file is kept in memory. If a piece cannot be
 * read, reading from the start gives the error. */
static bool read_all(Input *input, FileBytes *bytes, Error *error)
{
    if (input_plain_size(input) > MOST_FILE_BYTES)
        return refuse_size(error);
    if (input_plain_size(input) > 0 && read_in_pieces(input, bytes))
        return true;
    for (int64_t wanted = FIRST_READ_BYTES;;) {
        array_reserve(bytes, bytes->count + wanted);
        int64_t count = input_read(input, bytes->items + bytes->count, wanted, error);
        if (count < 0)
            return false;
        bytes->count += count;
        if ((int64_t)bytes->count > MOST_FILE_BYTES)
            return refuse_size(error);
        if (count < wanted)
            return true;
        wanted = value_min((int64_t)bytes->count / 2, MOST_FILE_BYTES + 1 - (int64_t)bytes->count);
    }
}

/* Whether an error should speak of an xplane.pb, and not of a foreign file that only resembles one. */
static bool is_meant_as_xplane(const ImportFile *file, const FileBytes *bytes)
{
    static const char HOST[] = "/host:CPU";
    return recognize_content(file) == FORMAT_MATCH || is_named_xplane(file) ||
           (bytes->items && memmem(bytes->items, bytes->count, HOST, strlen(HOST)));
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    FileBytes bytes = {0};
    ImportResult result = IMPORT_FAILED;
    if (read_all(file->input, &bytes, error)) {
        XplaneFile whole = {.bytes = {bytes.items, bytes.items + bytes.count},
                            .limits = &file->options->limits,
                            .error = error};
        result = xplane_read_space(whole, input_cut_short(file->input), traces);
    }
    if (result != IMPORTED && !is_meant_as_xplane(file, &bytes)) {
        foreign_file_explain(file, error);
        result = NOT_A_TRACE;
    }
    array_free(&bytes);
    return result;
}

const Importer xplane_importer = {
    .name = "xla",
    .extension = ".xplane.pb",
    .recognize = recognize,
    .import = import,
};

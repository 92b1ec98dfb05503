/* The texts and the errors of an xplane.pb. */
#include "import/json/cursor.h"
#include "import/xla/xplane.h"

void xplane_refuse_field(XplaneFile *file, Wire rest, const char *what)
{
    if (file->failed)
        return;
    file->failed = true;
    size_t offset = rest.at - file->bytes.at;
    WireField field;
    if (wire_field(&rest, &field) == WIRE_ENDS_EARLY)
        error_set(file->error, "byte %zu: the file is damaged: a field of %s runs past its end", offset,
                  what);
    else
        error_set(file->error, "byte %zu: the file is damaged: expected a field of %s", offset, what);
}

void xplane_refuse_size(XplaneFile *file, const uint8_t *at, Limit limit)
{
    if (file->failed)
        return;
    file->failed = true;
    limits_refuse(file->limits, limit, file->error);
    error_prefix(file->error, "byte %zu", (size_t)(at - file->bytes.at));
}

static void keep_text(XplaneFile *file, const void *text, size_t length)
{
    array_resize(&file->text, length + 1);
    if (length > 0)
        memmove(file->text.items, text, length);
    file->text.items[length] = '\0';
}

static bool is_plain(Wire bytes)
{
    while (bytes.at < bytes.end && *bytes.at >= ' ' && *bytes.at < 0x80)
        bytes.at++;
    return bytes.at == bytes.end;
}

/* The text is repaired just as it would be in JSON. */
static void repair_text(XplaneFile *file)
{
    const char *text = file->text.items;
    size_t length = file->text.count - 1, repaired_length;
    JsonText scratch = {0};
    JsonValue raw = {JSON_STRING, text, text + length, .needs_decoding = true, .raw_backslashes = true};
    const char *repaired = json_decode(&raw, &scratch, &repaired_length);
    file->repaired_strings += repaired_length != length || memcmp(repaired, text, length) != 0;
    keep_text(file, repaired, repaired_length);
    array_free(&scratch);
}

const char *xplane_text(XplaneFile *file, Wire bytes)
{
    if ((int64_t)wire_length(bytes) > file->limits->string_bytes) {
        xplane_refuse_size(file, bytes.at, LIMIT_STRING_BYTES);
        return "";
    }
    keep_text(file, bytes.at, wire_length(bytes));
    if (!is_plain(bytes))
        repair_text(file);
    return file->text.items;
}

WireField xplane_find(XplaneFile *file, Wire message, uint64_t tag, const char *what)
{
    WireField found = {0};
    for (WireField field; wire_next(&message, &field);)
        if (field.tag == tag)
            found = field;
    xplane_expect_end(file, message, what);
    return found;
}

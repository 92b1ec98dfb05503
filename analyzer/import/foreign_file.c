#include "import/foreign_file.h"

#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1

#define LFS_POINTER "version https://git-lfs"

typedef struct {
    size_t offset;
    const char *bytes;
    size_t length;
    const char *description;
} Magic;

static const Magic KNOWN_FORMATS[] = {
    {MAGIC(0, "PK\x03\x04"), "a zip archive or a PyTorch checkpoint; unpack an archive first"},
    {MAGIC(257, "ustar"), "a tar archive; unpack it first"},
    {MAGIC(0, "\xfd"
              "7zXZ"),
     "compressed with xz; pipe it through `xz -dc` and pass - as the trace"},
    {MAGIC(0, "BZh"), "compressed with bzip2; pipe it through `bzip2 -dc` and pass - as the trace"},
    {MAGIC(0, "\x04\x22\x4d\x18"), "compressed with lz4; pipe it through `lz4 -dc` and pass - as the trace"},
    {MAGIC(0, "7z\xbc\xaf"), "a 7-Zip archive; unpack it first"},
    {MAGIC(0, "\x1f\x8b"), "compressed more than three times"},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "compressed more than three times"},
    {MAGIC(0, LFS_POINTER), "a Git LFS pointer; fetch the file with `git lfs pull`"},
    {MAGIC(0, "\177ELF"), "a program; to profile it, run it under `kernspan record --`"},
    {MAGIC(0, "#!"), "a script; to profile it, run it under `kernspan record --`"},
    {MAGIC(0, "NVR\0"), "an Nsight Compute report"},
    {MAGIC(0, "PERFILE2"), "a recording of Linux perf"},
    {MAGIC(0, "\x80\x02"), "a Python pickle"},
    {MAGIC(0, "\x80\x03"), "a Python pickle"},
    {MAGIC(0, "\x80\x04"), "a Python pickle"},
    {MAGIC(0, "\x80\x05"), "a Python pickle"},
    {MAGIC(0, "\x89PNG"), "an image"},
    {MAGIC(0, "\xff\xd8\xff"), "an image"},
    {MAGIC(0, "%PDF"), "a PDF document"},
};

static bool has_magic(const uint8_t *head, size_t length, const Magic *magic)
{
    return length >= magic->offset + magic->length &&
           memcmp(head + magic->offset, magic->bytes, magic->length) == 0;
}

const char *foreign_file_describe(const ImportFile *file)
{
    const uint8_t *head = file->head;
    size_t length = file->head_length;
    for (size_t i = 0; i < COUNT_OF(KNOWN_FORMATS); i++)
        if (has_magic(head, length, &KNOWN_FORMATS[i]))
            return KNOWN_FORMATS[i].description;
    size_t first = import_file_skip_blanks(file), controls = 0, zeros = 0;
    for (size_t i = 0; i < length; i++) {
        controls += head[i] < ' ' && !(head[i] >= '\a' && head[i] <= '\r') && head[i] != '\x1b';
        zeros += head[i] == 0;
    }
    if (first == length)
        return "empty";
    if (zeros == length)
        return "all zeros, which a crash or a full disk can cause";
    if (controls == 0)
        return head[first] == '<' ? "HTML or XML, perhaps the page that a download came from" : "plain text";
    return head[0] == '\n' ? "a protocol buffer, such as Perfetto's or Paddle's; export it as JSON"
                           : "binary data of an unknown kind";
}

bool foreign_file_is_stand_in(const ImportFile *file)
{
    size_t first = import_file_skip_blanks(file), zeros = 0;
    while (zeros < file->head_length && file->head[zeros] == 0)
        zeros++;
    bool is_page = first < file->head_length && file->head[first] == '<' &&
                   !memchr(file->head, 0, file->head_length) &&
                   (import_file_contains(file, "<html") || import_file_contains(file, "<!DOCTYPE") ||
                    import_file_contains(file, "<?xml"));
    return zeros == file->head_length || is_page ||
           import_file_starts_with(file, LFS_POINTER, strlen(LFS_POINTER));
}

void foreign_file_explain(const ImportFile *file, Error *error)
{
    error_set(error, "not a trace: it %s %s", file->head_length ? "seems to be" : "is",
              foreign_file_describe(file));
}

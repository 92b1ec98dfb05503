#include "import/format.h"

#include "base/memory.h"
#include "import/native/native.h"

#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1

typedef struct {
    size_t offset;
    const char *bytes;
    size_t length;
    const char *description;
} Magic;

static const Magic OTHERS[] = {
    {MAGIC(0, "PK\x03\x04"), "a zip archive or a PyTorch checkpoint; unpack an archive first"},
    {MAGIC(257, "ustar"), "a tar archive; unpack it first"},
    {MAGIC(0, "\xfd"
              "7zXZ"),
     "packed with xz; pipe it through `xz -dc` and name - as the trace"},
    {MAGIC(0, "BZh"), "packed with bzip2; pipe it through `bzip2 -dc` and name - as the trace"},
    {MAGIC(0, "\x04\x22\x4d\x18"), "packed with lz4; pipe it through `lz4 -dc` and name - as the trace"},
    {MAGIC(0, "7z\xbc\xaf"), "a 7-Zip archive; unpack it first"},
    {MAGIC(0, "\x1f\x8b"), "packed many times over"},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "packed many times over"},
    {MAGIC(0, "version https://git-lfs"), "a Git LFS pointer; fetch the file with `git lfs pull`"},
    {MAGIC(0, "\177ELF"), "a program; to profile it, run it under `kernspan record --`"},
    {MAGIC(0, "#!"), "a script; to profile it, run it under `kernspan record --`"},
    {MAGIC(0, "NVR\0"), "an Nsight Compute report"},
    {MAGIC(0, "PERFILE2"), "a recording of Linux perf"},
    {MAGIC(0, "\x80\x02"), "a Python pickle, such as a PyTorch memory snapshot"},
    {MAGIC(0, "\x80\x03"), "a Python pickle, such as a PyTorch memory snapshot"},
    {MAGIC(0, "\x80\x04"), "a Python pickle, such as a PyTorch memory snapshot"},
    {MAGIC(0, "\x80\x05"), "a Python pickle, such as a PyTorch memory snapshot"},
    {MAGIC(0, "\x89PNG"), "an image"},
    {MAGIC(0, "\xff\xd8\xff"), "an image"},
    {MAGIC(0, "%PDF"), "a PDF document"},
};

static bool has_magic(const uint8_t *head, size_t length, const Magic *magic)
{
    return length >= magic->offset + magic->length &&
           memcmp(head + magic->offset, magic->bytes, magic->length) == 0;
}

/* The index of the first byte that is neither white space nor a byte order mark. */
static size_t first_sign(const uint8_t *head, size_t length)
{
    size_t at = 0;
    while (at < length && head[at] && strchr(" \t\r\n\xef\xbb\xbf", head[at]))
        at++;
    return at;
}

static bool looks_like_json(const uint8_t *head, size_t length)
{
    size_t at = first_sign(head, length);
    if (at == length)
        return length > 1000; /* the scanner can look further */
    if (head[at] == '/')
        return at + 1 < length && (head[at + 1] == '/' || head[at + 1] == '*');
    return head[at] == '{' || head[at] == '[';
}

static bool quotes_trace(const uint8_t *head, size_t length)
{
    static const char *const KEYS[] = {"\"traceEvents\"", "\"schemaVersion\"", "\"ph\""};
    if (memchr(head, 0, length) || (!memmem(head, length, "\n{", 2) && !memmem(head, length, "\n[", 2)))
        return false;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (memmem(head, length, KEYS[i], strlen(KEYS[i])))
            return true;
    return false;
}

FileFormat format_of(const uint8_t *head, size_t length)
{
    if (native_recognize(head, length))
        return FILE_NATIVE;
    if (has_magic(head, length, &(Magic){MAGIC(0, "SQLite format 3\0"), NULL}))
        return FILE_SQLITE;
    if (has_magic(head, length, &(Magic){MAGIC(0, "NVIDIA Tegra Profiler Report"), NULL}))
        return FILE_NSYS_REPORT;
    return looks_like_json(head, length) ? FILE_JSON
           : quotes_trace(head, length)  ? FILE_TEXT_AND_JSON
                                         : FILE_OTHER;
}

static const char *describe(const uint8_t *head, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (has_magic(head, length, &OTHERS[i]))
            return OTHERS[i].description;
    size_t sign = first_sign(head, length), controls = 0, zeros = 0;
    for (size_t i = 0; i < length; i++) {
        controls += head[i] < ' ' && !(head[i] >= '\a' && head[i] <= '\r') && head[i] != '\x1b';
        zeros += head[i] == 0;
    }
    if (sign == length)
        return "empty";
    if (zeros == length)
        return "zeros, as a crash or a full disk leaves them";
    if (controls == 0)
        return head[sign] == '<' ? "HTML or XML, perhaps the page that a download came from" : "plain text";
    return head[0] == '\n' ? "a protocol buffer, such as Perfetto's, XLA's or Paddle's; export it as JSON"
                           : "binary data of an unknown kind";
}

void format_explain(const uint8_t *head, size_t length, Error *error)
{
    error_set(error, "not a trace: it %s %s", length ? "seems to be" : "is", describe(head, length));
}

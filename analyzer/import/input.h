/* A stream of bytes from a file, standard input or memory. Gzip and zstd are unpacked on the way, the limit
 * on unpacked size is kept, and progress is reported. Errors do not name the file: import_source() does. */
#pragma once

#include "import/import.h"

enum {
    INPUT_PEEK_BYTES = 4096
};

/* "-" is standard input. The options, and the bytes in memory, must outlive the input. NULL on error. */
Input *input_open(const char *path, const ImportOptions *options, Error *error);
Input *input_open_memory(const void *bytes, size_t length, const ImportOptions *options, Error *error);
void input_close(Input *input);

/* The first bytes of the stream: INPUT_PEEK_BYTES, or all if it is shorter. They are not consumed. */
size_t input_peek(const Input *input, const uint8_t **bytes);

/* The count of bytes read, which is less than `size` only at the end; or -1. */
int64_t input_read(Input *input, void *buffer, size_t size, Error *error);

/* Whether the packing ended early. All that could be unpacked has been given. */
bool input_cut_short(const Input *input);

/* The size of a file that needs no unpacking and can be read at any offset; else -1. */
int64_t input_plain_size(const Input *input);

/* As input_read(), where there is a plain size, from any thread. It reports no progress: the caller does,
 * once for each byte, with input_report_progress(). */
int64_t input_read_at(const Input *input, int64_t offset, void *buffer, size_t size, Error *error);
void input_report_progress(const Input *input, int64_t file_bytes);

/* Before the first read: if the stream is text in UTF-16 or UTF-32, has it given as UTF-8. */
bool input_decode_text(Input *input, Error *error);

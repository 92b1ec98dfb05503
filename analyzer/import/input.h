/* A stream of bytes from a file, from standard input or from memory. It decompresses gzip and zstd,
 * enforces the limit on decompressed size, and reports progress. Its errors do not name the file;
 * import_source() adds that. */
#pragma once

#include "import/import.h"

enum {
    INPUT_PEEK_BYTES = 4096
};

/* Both return NULL on error. The path "-" is standard input. The options, and the bytes in memory, must
 * outlive the input. */
Input *input_open(const char *path, const ImportOptions *options, Error *error);
Input *input_open_memory(const void *bytes, size_t length, const ImportOptions *options, Error *error);
void input_close(Input *input);

/* Returns the first INPUT_PEEK_BYTES of the stream, or all of a shorter one, without consuming them. */
size_t input_peek(const Input *input, const uint8_t **bytes);

/* Returns the number of bytes read, or -1 on error. It is less than `size` only at the end of the stream. */
int64_t input_read(Input *input, void *buffer, size_t size, Error *error);

/* Whether the compressed data ended early. Everything before that point has been returned. */
bool input_cut_short(const Input *input);

/* Returns the size of an uncompressed file that can be read at any offset, or -1 for any other input. */
int64_t input_plain_size(const Input *input);

/* Reads at an offset, if input_plain_size() is not -1. Any thread may call it. It does not report
 * progress: the caller reports each byte once, with input_report_progress(). */
int64_t input_read_at(const Input *input, int64_t offset, void *buffer, size_t size, Error *error);
void input_report_progress(const Input *input, int64_t file_bytes);

/* If the stream is UTF-16 or UTF-32 text, converts it to UTF-8 from here on. Call it before the first
 * read. */
bool input_decode_text(Input *input, Error *error);

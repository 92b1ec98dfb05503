/* The transform that makes event records compress: a record is one of a few patterns, plus its times and its
 * correlation id, and those are kept as differences, in planes of one byte each. */
#pragma once

#include "import/native/records.h"

enum {
    COLUMN_PLANES = 14
};

/* What the transform of so many bytes of records can grow to. */
size_t columns_most_bytes(size_t record_bytes);

/* Replaces `columns` with the transform of at most 65,535 whole records. It starts with COLUMN_PLANES planes,
 * each of one byte a record. */
void columns_encode(Records records, size_t record_count, Bytes *columns);

/* Replaces `records` with the records. False unless they come to this count and size. `columns` is
 * given room past its end, and keeps its content. */
bool columns_decode(Bytes *columns, size_t record_count, size_t record_bytes, Bytes *records);

/* A reversible transform that makes event records compress well.
 *
 * A program repeats the same few hundred calls, and only their times and correlation ids change. So each
 * record is split into those three values and a pattern, which is the rest of the record. Each pattern is
 * stored once, and the values are stored as differences, in one column each:
 *
 *     record          start  end   id        pattern  start  length  id
 *     launch of k1    1000   1040  7         0 (new)  1000   40      7
 *     launch of k2    1100   1145  8    ->   0 (new)  100    45      1
 *     launch of k1    1210   1250  9         1        110    40      1
 *
 * The differences are zigzag-coded, which here doubles them. Each column is then split into planes of one
 * byte for each record: all the lowest bytes, then all the second bytes, and so on. The starts 2000, 200
 * and 220 become the planes "d0 c8 dc", "07 00 00", "00 00 00" and "00 00 00". Most planes are nearly
 * constant, and zstd shrinks those to almost nothing. docs/packed-format.md gives the exact layout. */
#pragma once

#include "import/native/records.h"

enum {
    COLUMN_PLANES = 14
};

/* The largest size that the transform of this many bytes of records can have. */
size_t columns_most_bytes(size_t record_bytes);

/* Replaces `columns` with the transform of at most 65,535 whole records. It starts with COLUMN_PLANES planes,
 * each of one byte a record. */
void columns_encode(Records records, size_t record_count, Bytes *columns);

/* The inverse: it replaces the content of `records`. Returns false unless the result has exactly this
 * count and size. `columns` may be reallocated to get padding at its end, but keeps its content. */
bool columns_decode(Bytes *columns, size_t record_count, size_t record_bytes, Bytes *records);

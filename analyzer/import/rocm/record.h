/* Reads one record of rocprofv3's JSON: an object in one of its lists.
 *
 * The reader need not know which list it is in, because a key means the same in all of them. That lets a
 * thread start in the middle of a file.
 *
 * All records of a list are written by the same code, so the text between their values is the same. The
 * general parser (record.c) learns this text from one record, as a layout, and the fast path (layout.c) only
 * compares it. For example, the record
 *
 *     ,{"size":48,"kind":7,"correlation_id":{"internal":15},"args":[{"name":"stream"}]}
 *
 * gives these steps:
 *
 *     ,{"size":                        then skip a number
 *     ,"kind":                         then read ROCM_KIND
 *     ,"correlation_id":{"internal":   then read ROCM_CORRELATION
 *     },"args":                        then skip an array
 *     }                                the end
 *
 * A record that does not fit is read by the general parser, and its layout replaces the old one. */
#pragma once

#include "import/json/cursor.h"

/* The fields of a call come first, so that it fills one cache line. */
typedef enum {
    ROCM_KIND,
    ROCM_OPERATION,
    ROCM_THREAD,
    ROCM_CORRELATION,
    ROCM_START,
    ROCM_END,
    ROCM_RESULT,
    ROCM_STREAM,
    ROCM_AGENT,
    ROCM_QUEUE,
    ROCM_KERNEL,
    ROCM_SHARED_BYTES,
    ROCM_WORKGROUP, /* x, y and z */
    ROCM_WORK_ITEMS = ROCM_WORKGROUP + 3,
    ROCM_SOURCE_AGENT = ROCM_WORK_ITEMS + 3,
    ROCM_BYTES,
    ROCM_ADDRESS,
    ROCM_VECTOR_REGISTERS,
    ROCM_ACCUMULATION_REGISTERS,

    /* The value of these is the offset of a string from the start of the record. */
    ROCM_TEXT,
    ROCM_SHOWN_NAME,

    ROCM_FIELD_COUNT,
    ROCM_NO_FIELD = ROCM_FIELD_COUNT
} RocmField;

typedef struct {
    const char *begin; /* its opening brace */
    uint32_t length;
    uint32_t present; /* a bit for each RocmField that has a value */
    int64_t values[ROCM_FIELD_COUNT];
} RocmRecord;

static inline int64_t rocm_field(const RocmRecord *record, RocmField field)
{
    return record->present >> field & 1 ? record->values[field] : UNKNOWN;
}

enum {
    ROCM_STEP_BYTES = 32,
    ROCM_MOST_STEPS = 96
};

typedef enum {
    ROCM_GO_ON, /* the fixed text continues in the next step */
    ROCM_READ_NUMBER,
    ROCM_READ_QUOTED_NUMBER,
    ROCM_READ_TEXT,
    ROCM_SKIP_NUMBER,
    ROCM_SKIP_STRING,
    ROCM_SKIP_ARRAY,
    ROCM_STOP
} RocmAction;

typedef struct {
    char text[ROCM_STEP_BYTES];
    uint32_t mask; /* a bit for each byte of the text */
    uint8_t length, action, field;
    uint8_t depth; /* how many objects of the record are open at the value */
} RocmStep;

/* A zeroed layout fits nothing. */
typedef struct {
    size_t count;
    size_t brace;  /* the offset of the record's opening brace, after the comma */
    int64_t depth; /* of the list in which it was learned; a deeper one might pass the limit on nesting */
    uint32_t present;
    RocmStep steps[ROCM_MOST_STEPS];
} RocmLayout;

/* Reads the object at the cursor with the general parser. `after_previous` is the end of the record before it
 * in the list, or NULL. If there is one, this record's layout is learned. */
JsonStatus rocm_parse_record(JsonCursor *cursor, const char *after_previous, RocmLayout *layout,
                             RocmRecord *record);

/* The fast path. The cursor is at the end of a record. Reads the comma and the next record if they fit the
 * layout, and otherwise returns false and leaves the cursor. */
bool rocm_match_record(JsonCursor *cursor, const RocmLayout *layout, RocmRecord *record);

/* Skips the array at the cursor, which may hold anything. It checks only quotes and square brackets. */
JsonStatus rocm_skip_array(JsonCursor *cursor);

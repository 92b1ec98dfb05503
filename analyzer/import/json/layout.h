/* The fast reader of events. A producer writes all events of one kind with the same text between their
 * values, so that text is learnt from the careful reader, and from then on is checked with one comparison
 * instead of being parsed. The layouts seen so far form a tree. An event that fits none goes to the careful
 * reader. */
#pragma once

#include "import/json/event.h"

enum {
    STEP_TEXT_BYTES = 32
};

typedef enum {
    READ_NOTHING,
    READ_INTEGER,
    READ_TIME,
    READ_QUOTED_TIME,
    READ_WORD,
    READ_STRING, /* any other field in quotes */
    READ_CONTAINER,
    SKIP_NUMBER,
    SKIP_STRING,
    SKIP_CONTAINER,
    KEEP_EVENT,
    COUNT_EVENT
} StepAction;

/* Fixed text, then a value or the end of the event. */
typedef struct LayoutStep {
    _Alignas(STEP_TEXT_BYTES) char text[STEP_TEXT_BYTES];
    struct LayoutStep *other; /* to try if this one does not fit */
    union {
        struct LayoutStep *next;
        uint64_t present; /* at the end of an event, as are the two below */
    };
    NameId category;
    uint8_t phase;
    uint8_t length, action, field;
    uint32_t mask; /* a bit for each byte of the text */
    uint32_t depth;
} LayoutStep;

typedef enum {
    SCAN_BEST,
    SCAN_PORTABLE,
    SCAN_CAREFUL /* no layouts at all: what the other two are tested against */
} ScanMethod;

/* Empty when zeroed. It refers to the words of one batch. */
typedef struct {
    LayoutStep *first, *steps;
    size_t step_count;
} Layouts;

/* The text runs from the end of the event before to the end of this one, and needed no repair. */
void layouts_learn(Layouts *layouts, const char *begin, const char *end, const JsonEvent *event,
                   const ValueSpans *spans);
void layouts_forget(Layouts *layouts);
void layouts_free(Layouts *layouts);

/* From the end of an event, reads all that follow and fit a layout. */
void layouts_read(const Layouts *layouts, ScanMethod method, JsonCursor *cursor, JsonBatch *batch);

/* One for each instruction set, both made from layout_reader.h. */
void layouts_read_portable(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch);
void layouts_read_avx2(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch);

/* What they leave to the cursor: escapes, other scripts, nested objects. Gives the end of the step's value,
 * or NULL if it does not fit or needs a repair. */
const char *layout_read_unusual(const LayoutStep *step, const char *at, const JsonCursor *cursor,
                                JsonBatch *batch, JsonEvent *event);

/* The fast path for events. It learns the fixed text between the values of an event (its layout), and
 * checks that text with a vector comparison instead of parsing it. layout.c explains how layouts are
 * learned, and layout_reader.h how they are used. */
#pragma once

#include "import/json/event.h"

enum {
    STEP_TEXT_BYTES = 32
};

typedef enum {
    READ_NOTHING, /* the fixed text continues in the next step */
    READ_INTEGER,
    READ_TIME,
    READ_QUOTED_TIME,
    READ_WORD,
    READ_STRING, /* a quoted value of a field that is neither a word nor a time */
    READ_CONTAINER,
    SKIP_NUMBER,
    SKIP_STRING,
    SKIP_CONTAINER,
    KEEP_EVENT, /* the event ends, and is added to the batch */
    COUNT_EVENT /* the event ends, and is only counted */
} StepAction;

/* A node in the tree of layouts: up to 32 bytes of fixed text, followed by a value or by the end of the
 * event. */
typedef struct LayoutStep {
    _Alignas(STEP_TEXT_BYTES) char text[STEP_TEXT_BYTES];
    struct LayoutStep *other; /* the alternative to try if this step does not match */
    union {
        struct LayoutStep *next;
        uint64_t present; /* only in the last step of an event, like `category` and `phase` */
    };
    NameId category;
    uint8_t phase;
    uint8_t length, action, field;
    uint32_t mask;  /* a bit for each byte of the text */
    uint32_t depth; /* how deeply the value is nested */
} LayoutStep;

typedef enum {
    SCAN_BEST, /* AVX2 or NEON, if the processor has it */
    SCAN_PORTABLE,
    SCAN_CAREFUL /* only the general parser; tests compare the other two with it */
} ScanMethod;

/* The tree of layouts. A zeroed one is empty. Its steps hold word ids, so it belongs to one JsonBatch. */
typedef struct {
    LayoutStep *first, *steps;
    size_t step_count;
} Layouts;

/* Adds the layout of an event that needed no repair. The text runs from the end of the previous event to
 * the end of this one. Events of this layout are kept if `is_used` is set, and otherwise only counted. */
void layouts_learn(Layouts *layouts, const char *begin, const char *end, const JsonEvent *event, bool is_used,
                   const ValueSpans *spans);
void layouts_clear(Layouts *layouts);
void layouts_free(Layouts *layouts);

/* Starting at the end of an event, reads the following events until one matches no layout. */
void layouts_read(const Layouts *layouts, ScanMethod method, JsonCursor *cursor, JsonBatch *batch);

/* The builds of layout_reader.h, one for each instruction set. */
void layouts_read_portable(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch);
void layouts_read_neon(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch);
void layouts_read_avx2(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch);

/* The slow path for one value: a string with escapes or non-ASCII characters, or a nested object. Returns
 * the end of the value, or NULL if it does not match the step or needs a repair. */
const char *layout_read_slowly(const LayoutStep *step, const char *at, const JsonCursor *cursor,
                               JsonBatch *batch, JsonEvent *event);

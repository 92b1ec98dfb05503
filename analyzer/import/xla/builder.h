/* The state that the parts of the XLA builder share. xla.h is its interface. */
#pragma once

#include "import/xla/xla.h"

/* The ways in which a word can be used. Events repeat a few words many times, so each is worked out once. */
typedef enum {
    XLA_USE_HOST_NAME,
    XLA_USE_CALL_NAME,
    XLA_USE_DEVICE_NAME,
    XLA_USE_HLO_OP,
    XLA_USE_TF_OP,
    XLA_USE_KERNEL_DETAILS,
    XLA_USE_COPY_DETAILS,
    XLA_USE_ALLOCATOR,
    XLA_USE_COUNT
} XlaUse;

/* Event types beyond those of the model. */
enum {
    XLA_TYPE_NO_WORK = EVENT_TYPE_COUNT,
    XLA_TYPE_ALLOCATION,
    XLA_TYPE_DEALLOCATION,
    XLA_TYPE_COMMAND_BUFFER
};

/* What a word means in one use. */
typedef struct {
    union {
        NameId name;
        uint32_t launch_shape;
        int64_t bytes;
    };
    uint8_t type;
    uint8_t direction, flags; /* as in the event */
    bool holds_runtime_ranges;
} XlaMeaning;

typedef struct {
    uint32_t of[XLA_USE_COUNT]; /* an index into XlaBuilder.meanings + 1, or 0 */
} XlaUses;

/* The operator that the file names for a device event. */
typedef struct {
    NameId name; /* or NO_NAME */
    bool in_command_buffer;
    uint32_t device_event;
} XlaOperator;

struct XlaBuilder {
    Trace *trace;
    Names words;
    ARRAY(XlaUses) uses; /* for each word */
    ARRAY(XlaMeaning) meanings;
    ARRAY(XlaOperator) operators;
    int64_t unread_events;
};

/* vocabulary.c */
XlaMeaning xla_meaning_of(Trace *trace, XlaUse use, const char *word);

/* Returns the length of the text, or that of its first characters that reach `most_bytes`. */
int xla_length_up_to(const char *text, int most_bytes);

/* details.c. xla_next_number() steps past a whole number and returns it, or returns -1 if there is none. */
int64_t xla_next_number(const char **at);
XlaMeaning xla_kernel_details(Trace *trace, const char *details);
XlaMeaning xla_copy_details(Trace *trace, const char *details);

/* threads.c */
void xla_join_threads(Trace *trace);

/* waits.c */
void xla_add_waits(Trace *trace);

/* operators.c */
void xla_add_operators(XlaBuilder *builder);

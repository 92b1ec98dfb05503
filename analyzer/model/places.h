/* Where memory lives: on one GPU, or in the host's pageable or pinned memory. */
#pragma once

#include "base/value.h"

typedef enum {
    PLACE_OTHER,  /* another kind of device, such as Paddle's "npu:0" */
    PLACE_CPU,    /* "cpu" */
    PLACE_PINNED, /* "pinned" */
    PLACE_GPU     /* "gpu:0" */
} PlaceKind;

typedef struct {
    PlaceKind kind;
    int64_t device; /* the GPU's number; UNKNOWN for the other kinds */
} MemoryPlace;

typedef struct {
    char text[sizeof "gpu:-9223372036854775808"];
} PlaceText;

static inline MemoryPlace place_on_gpu(int64_t device)
{
    return (MemoryPlace){PLACE_GPU, device};
}

/* `kind` is PLACE_CPU or PLACE_PINNED. */
static inline MemoryPlace place_on_host(PlaceKind kind)
{
    return (MemoryPlace){kind, UNKNOWN};
}

/* The spelling in tables, summaries and exports. */
PlaceText place_text(MemoryPlace place);

/* The inverse of place_text(). NULL and any other text give PLACE_OTHER. */
MemoryPlace place_parse(const char *text);

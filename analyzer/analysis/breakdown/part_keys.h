/* Decides which part of a step (step_parts.h) the host's time belongs to, and what that part is called. */
#pragma once

#include "analysis/breakdown/code_places.h"
#include "analysis/breakdown/step_parts.h"

/* How the program's own code is named. */
typedef enum {
    NAMED_PLAINLY, /* by `name` alone, which may be NO_NAME */
    NAMED_AT_START,
    NAMED_AFTER, /* the event `name`, which launched the kernel `kernel` if that is set */
    NAMED_AFTER_BACKWARD,
    NAMED_BETWEEN_STEPS,
    NAMED_IN_FUNCTION
} PartNaming;

typedef struct {
    uint32_t place;
    EventType phase;
    StepPartKind kind;
    PartNaming naming;
    NameId name, kernel;
} PartKey;

/* A stretch of the host's time with one innermost event, which may be NONE. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t event;
    uint32_t left; /* see host_event_left() */
} HostPiece;

/* The caller frees the result. */
char *part_key_name(const Model *model, PartKey key);

/* The part for the time that the host spends in an operator or a call itself. Within one of PyTorch's
 * operators, only calls that wait or allocate are kept apart, since the others differ between vendors. */
PartKey part_key_of_event(const CodePlaces *places, uint32_t index);

/* Returns the event that the host has just left to come back to `container`, or NONE if it has just entered
 * it. */
uint32_t host_event_left(const Model *model, uint32_t previous, uint32_t container);

/* It may shorten the piece, to where the answer changes. */
PartKey part_key_of_piece(const CodePlaces *places, HostPiece *piece);

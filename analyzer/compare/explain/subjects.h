/* Finds what the parts of a cause have in common. Something counts as common if the parts that have it make
 * up nine tenths of the cause, so that a little noise elsewhere does not blur its name. */
#pragma once

#include "compare/explain/parts.h"

/* The parts of a cause that have one operator, or one name where there is no operator. */
typedef struct {
    NameId name;
    double change_ns;
} Contributor;

typedef struct {
    double change_ns, hidden_ns;
    PartAddress common;
    StepPartKind kind;         /* STEP_PART_KIND_COUNT if none is common */
    bool is_on_device;         /* most of its change is in device work */
    double own_ns[SIDE_COUNT]; /* of its parts on the device if it is, and otherwise of those on the host */
    ChangeReason reason;       /* of the largest share */
    bool only_delays;          /* the host's own time went the other way than the GPU's waiting for it */
    bool is_diffuse; /* the host changed its speed a little in many places, as it does on a busier machine */
    const ComparedPart *largest;     /* among the parts with that reason, in the direction of the change */
    ARRAY(Contributor) contributors; /* the largest in the direction of the change comes first */
} CauseSubject;

/* The caller frees the contributors. */
CauseSubject subject_of_cause(ComparedParts *parts, uint32_t cause);

/* Reads the records of kernspan_framework.h into the trace. */
#pragma once

#include "import/native/found_steps.h"

struct Reader;

typedef struct {
    NameId name;
    uint32_t detail;
    bool defined, backward_node;
    uint8_t operator_type; /* EventType: what an operator of this name is */
} Signature;

/* Of one process. Empty when zeroed. */
typedef struct {
    bool present;
    ARRAY(Signature) signatures; /* by id */
    IdMap modules, places;
    FoundSteps steps, evaluations;
    size_t graphs; /* how many of the trace's last graphs are this process's */
    bool has_backward_graph, takes_nodes;
} FrameworkReader;

static inline bool framework_defines(uint8_t type)
{
    return type >= KSPAN_SIGNATURE && type <= KSPAN_AUTOGRAD_NODE;
}

/* Both are false if the record is malformed. framework_read() passes over a type that is not its own. */
bool framework_define(struct Reader *reader, const KspanHead *head);
bool framework_read(struct Reader *reader, const KspanHead *head, uint32_t thread);

/* The signature of a KSPAN_SIGNED range; a nameless one if a full disk lost it. */
Signature framework_signature(struct Reader *reader, const KspanRange *range, uint32_t thread);

/* Once the process's events are in the trace, from this one on: adds its steps, and frees the reader's part.
 */
void framework_finish(struct Reader *reader, size_t first_event);

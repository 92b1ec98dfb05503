/* Reads the records that the PyTorch shim writes, which kernspan_framework.h defines. */
#pragma once

#include "import/native/found_steps.h"
#include "import/native/gloo_groups.h"
#include "import/native/tensor_kinds.h"

/* file_import.h includes this header. */
struct FileImport;

typedef struct {
    NameId name;
    uint32_t detail;
    bool defined, backward_node;
    uint8_t operator_type; /* the EventType of an operator with this name */
} Signature;

/* The state for one process. A zeroed FrameworkImport is empty. */
typedef struct {
    bool present;
    bool has_engine;                   /* A serving engine started in the process. */
    ARRAY(Signature) signatures;       /* indexed by the file's signature ids */
    ARRAY(Signature) later_signatures; /* those whose ids come after a large gap */
    IdMap later_index;
    size_t signature_count;
    IdMap modules, places;
    FoundSteps steps, evaluations;
    TensorKinds tensor_kinds;
    GlooGroups gloo_groups;
    size_t graphs; /* how many of the graphs at the end of the trace's list come from this process */
    bool has_backward_graph, keeps_nodes;
} FrameworkImport;

static inline bool framework_defines(uint8_t type)
{
    return type >= KSPAN_SIGNATURE && type <= KSPAN_GLOO_GROUP;
}

/* Both return false if the record is malformed. framework_read() skips records of other types. */
bool framework_define(struct FileImport *import, const KspanHead *head);
bool framework_read(struct FileImport *import, const KspanHead *head, uint32_t thread);

MemoryKind framework_memory_kind(uint32_t kind_of_tensor);

/* Returns the signature of a KSPAN_SIGNED range, and adds its autograd mark. If a full disk lost the
 * signature, the name is "(unknown)". */
Signature framework_signature(struct FileImport *import, const KspanRange *range, uint32_t thread);

/* Call this once the process's events are in the trace. It adds the process's steps, and frees the
 * FrameworkImport. */
void framework_finish(struct FileImport *import, FirstEvents first);

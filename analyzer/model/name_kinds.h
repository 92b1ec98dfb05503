/* What each name means. Events are many and their names are few, so model_build() classifies each interned
 * name once, and the analyses read the answer with model_name_kind(). They never search a name themselves. */
#pragma once

#include "model/call_kinds.h"
#include "model/collective_names.h"
#include "model/work_categories.h"

#include <stdint.h>

/* Each trait applies to certain types of event, and a name gets it only if an event of such a type has the
 * name. name_kinds.c has the rules. */
enum {
    NAME_COLLECTIVE = 1 << 0,      /* an operator for a collective, a send or a receive */
    NAME_COPY = 1 << 1,            /* a range or a call that copies or sets memory */
    NAME_READS_RESULTS = 1 << 2,   /* a call or an operator with which the host waits for a result */
    NAME_ONLY_MOVES_DATA = 1 << 3, /* an operator that computes nothing itself, such as aten::to */
    NAME_BACKWARD_NODE = 1 << 4,   /* the autograd engine's range around one node of its graph */
    NAME_DATA_PARALLEL = 1 << 5,   /* the forward call of nn.DataParallel */
    NAME_ATEN = 1 << 6,            /* one of PyTorch's own operators */
    NAME_STORES_GRADIENT = 1 << 7, /* the autograd node that adds a gradient to its parameter */
    NAME_PASSES_THROUGH = 1 << 8,  /* a module or module class that does no work of its own */
    NAME_HOST_COLLECTIVE = 1 << 9, /* a collective of Gloo or MPI, which moves its data during the call */
    NAME_ENDS_GROUP = 1 << 10,     /* It launches the kernel for the calls before it, as ncclGroupEnd does. */
    NAME_COUNTS_OUTPUT = 1 << 11,  /* an NCCL call whose size is what one rank receives, not what it sends */
    NAME_PYTORCH_COLLECTIVE =
        1 << 12, /* PyTorch's range around one collective, which may close long after it */
    NAME_KERNELS_ARE_NAMED = 1 << 13, /* a communication range whose own kernels can all be told by name */
    NAME_COMPUTES = 1 << 14, /* a kernel that is plainly arithmetic; only in a trace that communicates */
    NAME_OF_NCCL = 1 << 15,  /* a call of NCCL, or PyTorch's range for one */
};

/* What an event with such a name marks, mostly in a Python program. */
typedef enum {
    MARK_NONE,
    MARK_COLLECTION, /* of garbage */
    MARK_RECORDER_STALL,
    MARK_COMPILATION,
    MARK_FAILED_GUARD, /* an instant within a compilation; its name goes on with the guard */
    MARK_CHECKPOINT,
    MARK_PROBE,   /* MPI_Probe or MPI_Iprobe, which waits for the message that the next call receives */
    MARK_BUILTIN, /* a call of a function that is written in C */
    MARK_CAPTURE_BEGINS, /* a runtime call that begins the capture of a graph */
    MARK_CAPTURE_ENDS,
    MARK_SERVING_LABEL, /* see serving_labels.h */
    MARK_SAMPLING,      /* of a serving engine's next tokens */
    MARK_SCHEDULING,    /* A serving engine chooses its next batch, or handles the results of its last. */
    MARK_NO_WORK /* an operator that does next to nothing, so that its time shows what a profiler adds */
} Mark;

#define RECORDER_STALL_NAME "kernspan waits for its disk"
#define COLLECTION_NAME "Python GC"
#define NO_WORK_NAME "aten::as_strided"
#define FAILED_GUARD_PREFIX "Failed guard: "

typedef struct {
    uint8_t call;            /* a CallKind, if a runtime call has this name */
    uint8_t operation;       /* an Operation, if the trace communicates at all */
    uint8_t category;        /* a KernelCategory */
    uint8_t operator_work;   /* a WorkCategory, if an operator has this name */
    bool is_batched_product; /* aten::bmm or aten::baddbmm */
    uint8_t mark;            /* a Mark */
    uint16_t traits;
    KernelKind kernel;
} NameKind;

/* `host_types` has bit n set if a host event of EventType n has this name. The operation is left for the
 * caller to fill. */
NameKind name_kind_of(const char *name, unsigned host_types);

/* For the owner of memory, which in a snapshot is no event's name, and so has no NameKind. */
bool name_is_concatenation(const char *name);

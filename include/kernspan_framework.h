/* The records that the PyTorch shim adds to the format of kernspan_format.h: operators, modules, tensor
 * memory, steps and autograd graphs. docs/pytorch.md explains what they mean. */
#pragma once

#include "kernspan_format.h"

enum {
    /* Definitions. The strings of a record follow one another, each terminated by a NUL. */
    KSPAN_SIGNATURE = 16,      /* KspanSignature */
    KSPAN_MODULE = 17,         /* KspanModule */
    KSPAN_AUTOGRAD_GRAPH = 18, /* KspanAutogradGraph */
    KSPAN_AUTOGRAD_NODE = 19,  /* KspanAutogradNode */
    KSPAN_GLOO_GROUP = 20,     /* KspanGlooGroup */

    /* Host records. */
    KSPAN_TENSOR = 80,           /* KspanTensor */
    KSPAN_FOUND_STEP = 81,       /* KspanFoundStep */
    KSPAN_FOUND_EVALUATION = 82, /* KspanFoundStep with no cause: evaluation between training steps */
    KSPAN_FOUND_ENGINE = 83,     /* KspanFoundStep with only times: a serving engine starts in this process */
    KSPAN_TENSOR_KIND = 84,      /* KspanTensorKind */
    KSPAN_OUT_OF_MEMORY = 85,    /* KspanTensor with no address: the allocator gives up on this many bytes */
    KSPAN_MEMORY_NEEDS = 86,     /* KspanMemoryNeeds */
    KSPAN_PYTHON_EXIT = 87       /* KspanPythonExit */
};

/* A KSPAN_RANGE with this flag is a KspanSignedRange: it refers to a KspanSignature and has no inline
 * name. */
enum {
    KSPAN_SIGNED = 1 << 5
};

typedef struct {
    KspanHead head;
    uint16_t kind; /* KernspanKind */
    uint16_t length;
    uint64_t start_ns, end_ns;
    uint32_t link;      /* the same in a backward node and in the forward operator that created it; else 0 */
    uint32_t signature; /* a signature's id */
} KspanSignedRange;

/* The name of the range that the shim puts around the capture of a graph. */
#define KSPAN_CAPTURE_NAME "CUDAGraph capture"

enum {
    KSPAN_BACKWARD_NODE = 1 << 0
};

/* A signature holds what many calls of an operator or module have in common, so that it is stored once. Its
 * strings are the name, and then the inputs' shapes, such as [[2, 3], []], their values, such as ["", "[1,
 * 1]"], their types, such as ["float", ""], and their strides, in the form of the shapes. All but the name
 * may be empty, and the last two may be absent. */
typedef struct {
    KspanHead head;
    uint32_t id;     /* ids start at 1 */
    uint32_t module; /* a module's id, or 0 */
    uint32_t flags;
    int64_t macs, flops; /* the work of one call according to the user's formula; -1 if there is none */
    char texts[];
} KspanSignature;

/* A module. Its strings are the qualified name and the class name. The record replaces an earlier one with
 * the same id. */
typedef struct {
    KspanHead head;
    uint32_t id;     /* ids start at 1 */
    uint32_t parent; /* the parent's id, which is always lower; 0 for a root */
    uint32_t reserved;
    int64_t parameters; /* includes those of its children; a shared parameter counts once */
    char texts[];
} KspanModule;

/* Starts an autograd graph, which consists of the KspanAutogradNode records that follow. Its string is the
 * graph's name. */
typedef struct {
    KspanHead head;
    /* 1 for the graph of a backward pass. 0 for the graph of a module's output, which is used only if the
     * trace has no graph of a backward pass. */
    uint32_t of_backward;
    char texts[];
} KspanAutogradGraph;

/* A node of an autograd graph. Three strings follow the edges: the node's name, the parameter that it stands
 * for, and its saved tensors, one per line. A record with the same index as the previous one only adds more
 * edges to that node. */
typedef struct {
    KspanHead head;
    uint32_t index; /* the node's index in its graph, starting at 0 */
    uint32_t edge_count;
    uint32_t edges[]; /* the indexes of the nodes that it passes gradients to */
} KspanAutogradNode;

/* The allocation or free of a tensor's memory. */
typedef struct {
    KspanHead head;
    int16_t device_type, device; /* c10::DeviceType, and the device's number */
    uint64_t time_ns, end_ns;    /* always equal; having both lets the record be packed like a range */
    uint64_t address;
    int64_t bytes;                           /* negative for a free */
    int64_t allocated_bytes, reserved_bytes; /* the allocator's totals afterwards, or -1 */
} KspanTensor;

typedef enum {
    KSPAN_PARAMETER = 1,
    KSPAN_GRADIENT = 2,
    KSPAN_OPTIMIZER_STATE = 3,
    KSPAN_BUFFER = 4
} KspanKindOfTensor;

/* Says what the allocation that is at this address at this time holds. Its string is a module's name. */
typedef struct {
    KspanHead head;
    uint32_t kind; /* KspanKindOfTensor */
    uint64_t time_ns, address;
    char texts[];
} KspanTensorKind;

/* Adds to the thread's last KSPAN_OUT_OF_MEMORY. A figure that is not known is -1. */
typedef struct {
    KspanHead head;
    uint32_t reserved;
    int64_t free_bytes;  /* on the device, according to the driver */
    int64_t limit_bytes; /* the device's memory, or the part of it that the allocator may use */
    /* What the models on that device take once all of it is allocated. */
    int64_t parameter_bytes, gradient_bytes, optimizer_bytes;
} KspanMemoryNeeds;

typedef enum {
    KSPAN_NO_EXCEPTION,
    KSPAN_OTHER_EXCEPTION,
    KSPAN_MEMORY_EXCEPTION,
    KSPAN_KEYBOARD_INTERRUPT
} KspanUncaught;

/* The Python program has ended, and the interpreter is about to free its objects. The strings are the name of
 * the uncaught exception, and then each FILE:LINE of its traceback, with the innermost first. */
typedef struct {
    KspanHead head;
    uint32_t uncaught; /* KspanUncaught */
    uint64_t time_ns;
    char texts[];
} KspanPythonExit;

/* A process group that communicates through Gloo, whose own ranges do not name it. The operators of c10d have
 * the group's name among their values, after KSPAN_GROUP_PREFIX. The strings are that name, and the members'
 * ranks in the job, such as [0, 2]. The second is empty if the group is the whole job. */
typedef struct {
    KspanHead head;
    uint32_t size;
    char texts[];
} KspanGlooGroup;

#define KSPAN_GROUP_PREFIX "group "

/* The kind of event that ended a step. A process may write steps with several causes, and a reader uses only
 * those with the highest one. */
typedef enum {
    KSPAN_AFTER_BARE_CALL = 1, /* a call of an outermost module that has no parameters */
    KSPAN_AFTER_CALL = 2,      /* a call of an outermost module that has parameters */
    KSPAN_AFTER_BACKWARD = 3,  /* a backward pass */
    KSPAN_AFTER_OPTIMIZER = 4, /* an optimizer's step */
    KSPAN_AFTER_MARK = 5       /* kernspan.step() */
} KspanStepCause;

/* A step that the shim detected. The record is written when the step has ended. It may overlap the thread's
 * ranges without nesting, and a reader then moves its start and end until it nests. If the previous step has
 * the same cause and number, this record replaces it. The rest of the record, if there is any, is the label
 * of a serving step (docs/serving.md), padded with NULs. */
typedef struct {
    KspanHead head;
    uint32_t cause; /* KspanStepCause */
    uint64_t start_ns, end_ns;
    int64_t number;
} KspanFoundStep;

_Static_assert(sizeof(KspanSignedRange) == 32 && sizeof(KspanSignature) == 32, "the format is fixed");
_Static_assert(sizeof(KspanModule) == 24 && sizeof(KspanTensor) == 56, "the format is fixed");

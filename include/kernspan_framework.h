/* The records that a framework's shim adds to the format of kernspan_format.h: operators and modules,
 * tensors' memory, steps and autograd graphs. docs/pytorch.md tells what they mean. */
#pragma once

#include "kernspan_format.h"

enum {
    /* Definitions. Their texts follow one another, each ended by a NUL. */
    KSPAN_SIGNATURE = 16,      /* KspanSignature */
    KSPAN_MODULE = 17,         /* KspanModule */
    KSPAN_AUTOGRAD_GRAPH = 18, /* KspanAutogradGraph */
    KSPAN_AUTOGRAD_NODE = 19,  /* KspanAutogradNode */

    /* Host records. */
    KSPAN_TENSOR = 80,     /* KspanTensor */
    KSPAN_FOUND_STEP = 81, /* KspanFoundStep */
    KSPAN_FOUND_EVALUATION =
        82 /* KspanFoundStep, with no cause: the evaluation phase between training steps */
};

/* The flag of a KSPAN_RANGE that has no name of its own, and is a KspanSignedRange. */
enum {
    KSPAN_SIGNED = 1 << 5
};

typedef struct {
    KspanHead head;
    uint16_t kind; /* KernspanKind */
    uint16_t length;
    uint64_t start_ns, end_ns;
    uint32_t link;      /* shared by a backward node and the operator that made it; 0 is none */
    uint32_t signature; /* a signature's id */
} KspanSignedRange;

/* The name of the range that the shim puts around the capture of a graph. */
#define KSPAN_CAPTURE_NAME "CUDAGraph capture"

enum {
    KSPAN_BACKWARD_NODE = 1 << 0
};

/* What many calls have in common. Its texts are the name; the inputs' shapes, as "[[2, 3], []]"; and the
 * inputs' values, as ["", "[1, 1]"]. The last two may be empty. */
typedef struct {
    KspanHead head;
    uint32_t id;     /* from 1 */
    uint32_t module; /* a module's id, or 0 */
    uint32_t flags;
    int64_t macs, flops; /* of one call, by the user's own formula; or -1 */
    char texts[];
} KspanSignature;

/* Its texts are the qualified name and the class. It replaces an earlier one of the same id. */
typedef struct {
    KspanHead head;
    uint32_t id;     /* from 1 */
    uint32_t parent; /* a lower id, or 0 */
    uint32_t reserved;
    int64_t parameters; /* with its children's, a shared one once */
    char texts[];
} KspanModule;

/* The nodes that follow belong to it. Its text is its name. */
typedef struct {
    KspanHead head;
    uint32_t of_backward; /* 0 if it is a module's output, which counts only where there is no other kind */
    char texts[];
} KspanAutogradGraph;

/* After the edges come its texts: its name, the parameter that it stands for, and its saved tensors, one a
 * line. A record with the index of the one before it only adds edges. */
typedef struct {
    KspanHead head;
    uint32_t index; /* from 0 in its graph */
    uint32_t edge_count;
    uint32_t edges[]; /* the nodes that it hands gradients to */
} KspanAutogradNode;

typedef struct {
    KspanHead head;
    int16_t device_type, device; /* c10::DeviceType, and the device's number */
    uint64_t time_ns, end_ns;    /* equal, so that it packs as a range does */
    uint64_t address;
    int64_t bytes;                           /* negative for a free */
    int64_t allocated_bytes, reserved_bytes; /* the allocator's totals afterwards, or -1 */
} KspanTensor;

/* What ended a step. Of a process's steps, those with the highest cause are taken. */
typedef enum {
    KSPAN_AFTER_BARE_CALL = 1, /* of an outermost module that has no parameters */
    KSPAN_AFTER_CALL = 2,
    KSPAN_AFTER_BACKWARD = 3,
    KSPAN_AFTER_OPTIMIZER = 4,
    KSPAN_AFTER_MARK = 5
} KspanStepCause;

/* Written once it has ended. It need not nest with its thread's ranges: a reader moves its ends until it
 * does. It replaces the step before it if that has the same cause and number. */
typedef struct {
    KspanHead head;
    uint32_t cause; /* KspanStepCause */
    uint64_t start_ns, end_ns;
    int64_t number;
} KspanFoundStep;

_Static_assert(sizeof(KspanSignedRange) == 32 && sizeof(KspanSignature) == 32, "the format is fixed");
_Static_assert(sizeof(KspanModule) == 24 && sizeof(KspanTensor) == 56, "the format is fixed");

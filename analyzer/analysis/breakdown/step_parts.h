/* The table `step_parts` divides the steps' wall time among the places in the program (code_places.h). `diff`
 * and `gate` explain a change in step time from it.
 *
 * Each part has its own time, and the part of that which is "exposed". While a device is busy, its work is
 * exposed. While all devices idle for want of work, whatever the host does is. So the exposed times add up to
 * the wall time.
 *
 * Example, in a step of 10 ms: the host is in aten::mm from 0 to 2, then sleeps until 8, and is in aten::relu
 * until 10. The product's kernel runs from 1 to 5, and the other kernel from 9 to 10.
 *
 *     part                     own  exposed
 *     host in aten::mm           2        1
 *     its kernel                 4        4
 *     host after aten::mm        6        3
 *     host in aten::relu         2        1
 *     its kernel                 1        1 */
#pragma once

/* X(constant, its name in a summary) */
#define STEP_PART_KINDS(X)                                                                                   \
    X(HOST, "host")   /* the host's work in an operator or a call */                                         \
    X(CODE, "code")   /* the program's own code between those */                                             \
    X(WAIT, "wait")   /* the host waits for a device */                                                      \
    X(PEERS, "peers") /* the host waits for other ranks */                                                   \
    X(KERNEL, "kernel")                                                                                      \
    X(TRANSFER, "transfer")                                                                                  \
    X(COLLECTIVE, "collective") /* a kernel that communicates */                                             \
    X(STALL, "stall") /* the devices idle although work is queued, as between two kernels of a stream */     \
    X(BACKLOG,                                                                                               \
      "backlog") /* device work that was launched before the steps, less theirs that runs after them */

#define STEP_PART_CONSTANT(constant, name) STEP_PART_##constant,
typedef enum {
    STEP_PART_KINDS(STEP_PART_CONSTANT) STEP_PART_KIND_COUNT
} StepPartKind;
#undef STEP_PART_CONSTANT

extern const char *const step_part_kind_names[STEP_PART_KIND_COUNT];

enum {
    STEP_PART_PHASE,
    STEP_PART_SCOPE,
    STEP_PART_OPERATOR,
    STEP_PART_KIND,
    STEP_PART_NAME, /* the kernel, the call, the copy's direction, or what the program's own code comes after
                     */
    STEP_PART_KEY_COUNT,
    STEP_PART_CATEGORY = STEP_PART_KEY_COUNT, /* of a kernel */
    STEP_PART_SOURCE,
    STEP_PART_SHAPE, /* an operator's largest inputs, or a kernel's largest grid and block */
    STEP_PART_SIZE,  /* over all calls: the inputs' elements, the kernel's threads, or the copy's bytes */
    STEP_PART_CALLS,
    STEP_PART_OWN,
    STEP_PART_EXPOSED,
    STEP_PART_HOST_CODE, /* its time in no phase, range, module, operator or call */
    STEP_PART_COLUMN_COUNT
};

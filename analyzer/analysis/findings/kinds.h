/* The kinds of finding, in the order in which they are listed when they would save the same. */
#pragma once

/* X(constant, name, advice) */
#define FINDING_KINDS(X)                                                                                     \
    X(HANG, "hang",                                                                                          \
      "Find out why that rank took another branch, stalled or died; every rank must make the same "          \
      "collectives in the same order.")                                                                      \
    X(MISSING_RANK, "missing_rank",                                                                          \
      "Give every rank's trace. The ranks that are here were analyzed, but a late one may be among the "     \
      "missing.")                                                                                            \
    X(STRAGGLER, "straggler",                                                                                \
      "Even out the ranks' work, or check that rank's machine: its clocks, storage and neighbours.")         \
    X(DATALOADER, "dataloader",                                                                              \
      "Load ahead of the step: more workers, prefetching, pinned memory, or data decoded beforehand.")       \
    X(ALLOCATION, "allocation",                                                                              \
      "Allocate once and reuse, or use a pool (cudaMallocAsync); in PyTorch, drop empty_cache() and try "    \
      "expandable_segments.")                                                                                \
    X(PAGEABLE_COPY, "pageable_copy",                                                                        \
      "Copy from pinned memory (cudaMallocHost, pin_memory=True), asynchronously and in a stream of its "    \
      "own.")                                                                                                \
    X(TINY_COPIES, "tiny_copies",                                                                            \
      "Pack the values into one buffer and copy that, or keep them on the device.")                          \
    X(TINY_COLLECTIVES, "tiny_collectives",                                                                  \
      "Put many tensors into each collective: larger buckets, or one flat buffer.")                          \
    X(SYNCHRONIZATION, "synchronization",                                                                    \
      "Leave results on the device until the step ends (.item(), .cpu() and print all wait); upload from "   \
      "pinned memory with non_blocking=True; order streams with events.")                                    \
    X(LAUNCH_BOUND, "launch_bound",                                                                          \
      "Capture the stretch in a CUDA graph, fuse its kernels (torch.compile), or give each more work.")      \
    X(EXPOSED_COMMUNICATION, "exposed_communication",                                                        \
      "Start collectives early in a stream of their own, and wait for them only where their results are "    \
      "used.")                                                                                               \
    X(HOST_CODE, "host_code",                                                                                \
      "Make that code faster, move it to another thread, or queue device work before it.")                   \
    X(WARM_UP, "warm_up",                                                                                    \
      "Run a few steps before recording, or leave the first out with --steps (and --step-at, if none are "   \
      "marked).")                                                                                            \
    X(UNSEEN_WORK, "unseen_work",                                                                            \
      "The device may not be idle then. Use a profiler that sees a graph's kernels, and look for host "      \
      "callbacks or another process on the GPU.")                                                            \
    X(OUTLIER_STEP, "outlier_step",                                                                          \
      "Look for what only those steps do: checkpoints, logging, garbage collection, recompilation.")         \
    X(MEMORY_GROWTH, "memory_growth",                                                                        \
      "Free what each step keeps; in PyTorch, look for tensors stored with their graph, as in total += "     \
      "loss.")                                                                                               \
    X(IMPOSSIBLE_TIMES, "impossible_times",                                                                  \
      "The device's clock and the host's disagree, or records are damaged. Trust idle causes and paths "     \
      "less, and record again.")

#define FINDING_CONSTANT(constant, name, advice) FINDING_##constant,
typedef enum {
    FINDING_KINDS(FINDING_CONSTANT) FINDING_KIND_COUNT
} FindingKind;
#undef FINDING_CONSTANT

extern const char *const finding_names[FINDING_KIND_COUNT];

/* A finding about time must be able to save this part of it. */
enum {
    LEAST_SAVING_DIVISOR = 20
};

/* The columns of the internal view `candidates`: each rank's own findings. */
enum {
    SUSPECT_RANK,
    SUSPECT_KIND,
    SUSPECT_EVIDENCE,
    SUSPECT_SAVING,
    SUSPECT_WINDOW,
    SUSPECT_STEPS
};

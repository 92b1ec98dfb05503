/* What the names in a Chrome-format file say about its lanes and events, where no known category says it. A
 * lane is one row of the timeline: a pair of pid and tid. */
#pragma once

#include "model/events.h"

typedef enum {
    LANE_HOST,
    LANE_CALLS,    /* a thread's calls of a runtime or a driver */
    LANE_WORK,     /* a device's kernels, copies and memsets */
    LANE_COMBINED, /* work too, but other lanes may hold the same events */
    LANE_DOUBTFUL, /* a device's lane whose name does not say what it holds */
    LANE_DERIVED,  /* it sums up or labels the work of other lanes */
    LANE_UNREAD    /* device work that is not given as kernels and copies */
} LaneKind;

/* The producers whose names are known. A set of them is a bit mask. */
typedef enum {
    DIALECT_TENSORFLOW = 1 << 0,
    DIALECT_ROCPROF = 1 << 1,
    DIALECT_ASCEND = 1 << 2,
    DIALECT_BROWSER = 1 << 3
} Dialect;

typedef struct {
    LaneKind kind;
    unsigned dialect;     /* a Dialect, or 0 */
    bool only_copies;     /* every event is a copy or a memset */
    bool is_stream;       /* the thread is named as a stream, or as an engine of a device */
    bool is_of_framework; /* its process has events of a known category, so it is the host's whatever its name
                           */
    Direction direction;  /* of its copies, if the name states one */
    int64_t device, stream; /* UNKNOWN if no name states them */
} Lane;

/* Some names, such as "COPY", mean something only in the files of one producer. `dialects` are those that the
 * file's processes have. To find them, first call this with 0 for each process. */
Lane lane_of_process(const char *name, const char *label, unsigned dialects);
Lane lane_of_thread(Lane process, const char *name);

static inline bool lane_holds_work(const Lane *lane)
{
    return lane->kind == LANE_WORK || lane->kind == LANE_COMBINED;
}

/* A wait or a marker on a device's lane. */
#define NOT_DEVICE_WORK EVENT_TYPE_COUNT

/* What an event on a device's lane is, by its name, category or task type: EVENT_MEMCPY, EVENT_MEMSET,
 * NOT_DEVICE_WORK, or else EVENT_KERNEL. */
EventType device_type_by_name(const char *name);

typedef enum {
    CATEGORY_ORDINARY,
    CATEGORY_OF_DEVICE,    /* such as "npu_kernel" */
    CATEGORY_OF_ANNOTATION /* its events label other events */
} CategoryHint;

/* For a category that is in none of the tables of event_kinds.c. */
CategoryHint category_hint(const char *category);

/* Whether a call's name says that it gives a device something to do. */
bool name_suggests_launch(const char *name);

/* What a process's name says about its rank. */
typedef struct {
    int64_t key;      /* equal for the processes of one rank, and it sorts as ranks do; or UNKNOWN */
    int64_t number;   /* the rank, or else the position in the tensor-parallel group; or UNKNOWN */
    bool is_explicit; /* the name says "rank" */
} RankLabel;

/* Reads "rank 3", "[rank3]" and "rank_3", and the coordinates of a serving engine, such as "[TP01-PP00]". */
RankLabel rank_label_of(const char *name);
bool name_suggests_data_loader(const char *name);

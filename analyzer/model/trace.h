/* One rank's events, from one process or from a process and its helpers, and what is known of its run.
 * Importers append to it in any order; model_build() then sorts and links it. */
#pragma once

#include "model/events.h"
#include "model/framework.h"
#include "model/health.h"

typedef struct {
    uint32_t process; /* any number that tells the trace's processes apart; 0 if it has one */
    int64_t id;       /* the system's thread id */
} Thread;

typedef struct {
    uint32_t process;
    int32_t device;
    int64_t id;
} Stream;

typedef struct {
    int32_t device;
    NameId name;
} DeviceName;

/* Each text is NO_NAME where it is not known. */
typedef struct {
    NameId format;            /* "kernspan", "pytorch", "paddle", "nsys", "chrome" */
    NameId command;           /* as it would be typed in a shell */
    NameId device_timing;     /* "cupti", "events", "none"; "profiler" for another profiler's times */
    NameId recording_options; /* those that change what is measured, in one fixed spelling */
    NameId status;            /* how the process ended: "exit 0", "SIGKILL", "running" */
    NameId driver_version, cupti_version;
    NameId framework;   /* with its version */
    double process_cpu; /* cores kept busy by the process, on average, or NAN */
    double system_cpu;  /* the share of the machine's cores that was busy, 0 to 1, or NAN */
    ARRAY(DeviceName) devices;
    ARRAY(NameId) notes; /* whole sentences that a reader of the report must see */
} RunInfo;

/* The device event at this index ran as a graph's node, made by the captured call at this index. */
typedef struct {
    uint32_t device_event, host_event;
} CaptureLink;

typedef struct {
    int64_t rank;       /* or UNKNOWN, and it becomes the trace's position */
    int64_t world_size; /* how many ranks the job has, or 0 if not known */
    RunInfo run;

    /* The producer marks steps and the backward pass but may leave the forward pass unmarked, as PyTorch
     * does. */
    bool infer_forward;

    Names names;
    ARRAY(HostEvent) host;
    ARRAY(DeviceEvent) device;
    ARRAY(MemoryEvent) memory;
    ARRAY(HostDetail) details;
    ARRAY(CaptureLink) captures;
    ARRAY(Thread) threads;
    ARRAY(Stream) streams;
    ARRAY(LaunchShape) launch_shapes;
    Framework framework;
    int64_t health[HEALTH_PROBLEM_COUNT];

    IdMap thread_index, stream_index;
    Names launch_shape_index;
} Trace;

typedef ARRAY(Trace *) TraceList;

Trace *trace_new(void);
void trace_free(Trace *trace);

/* Each gives the index of what it is asked for, and adds it the first time. trace_thread() gives NONE past
 * MOST_THREADS_IN_A_TRACE. */
uint32_t trace_thread(Trace *trace, uint32_t process, int64_t id);
uint32_t trace_stream(Trace *trace, uint32_t process, int32_t device, int64_t id);
uint32_t trace_launch_shape(Trace *trace, const LaunchShape *shape);

uint32_t trace_add_detail(Trace *trace, const HostDetail *detail);
void trace_name_device(Trace *trace, int32_t device, NameId name);
void trace_add_note(Trace *trace, const char *sentence);

/* Moves all of `part` to the end of `trace`, and frees it: how pieces read on several cores, or a rank's
 * processes, become one. What `trace` already knows of the run is kept. False if the two have too many
 * threads; `part` is freed then too. */
bool trace_absorb(Trace *trace, Trace *part);

/* One rank's events, and what is known about its run. A rank is one process, together with any helper
 * processes such as a DataLoader's workers. Importers append events in any order; model_build() then sorts
 * and links them. */
#pragma once

#include "model/devices.h"
#include "model/events.h"
#include "model/exit_status.h"
#include "model/flight_record.h"
#include "model/framework.h"
#include "model/health.h"
#include "model/places.h"
#include "model/range_set.h"
#include "model/stack_tables.h"

typedef struct {
    uint32_t process; /* any number that tells the trace's processes apart; 0 if there is only one */
    int64_t id;       /* the operating system's thread id */
} Thread;

typedef struct {
    uint32_t process;
    int32_t device;
    int64_t id;
    bool is_default; /* It is known to be the legacy default stream, which takes turns with the blocking
                        streams. */
} Stream;

/* The value of RunInfo.format for a trace that kernspan recorded. */
#define NATIVE_FORMAT_NAME "kernspan"

/* The same for PyTorch's memory snapshots and Flight Recorder dumps. They say nothing about speed. */
#define SNAPSHOT_FORMAT_NAME "pytorch-snapshot"
#define FLIGHT_FORMAT_NAME "pytorch-flight-recorder"

/* The exception that ended a Python program. Exports store these numbers. */
typedef enum {
    UNCAUGHT_UNKNOWN, /* There was none, or it was not recorded. */
    UNCAUGHT_OTHER,
    UNCAUGHT_OUT_OF_MEMORY,
    UNCAUGHT_INTERRUPT
} Uncaught;

/* The steps of the whole run, if --keep-slow has saved some from being overwritten. Otherwise it is zeroed.
 */
typedef struct {
    int64_t all_steps, slow_steps;
    int64_t excess_ns; /* how much longer than usual the slow ones took */
    bool has_lost_some;
} SavedSteps;

/* A text that is not known is NO_NAME. */
typedef struct {
    NameId format;            /* "kernspan", "pytorch", "paddle", "nsys" or "chrome" */
    bool is_native;           /* kernspan recorded the run, though the file may be a Chrome export of it */
    NameId command;           /* as it would be typed in a shell */
    DeviceTiming timing;      /* Set it with trace_set_device_timing(). */
    NameId device_timing;     /* the name of `timing` */
    NameId recording_options; /* the options that change what is measured, in one fixed spelling */
    ExitStatus status;
    int64_t alive_ns;       /* when a process that never exited was last seen alive, or UNKNOWN */
    int64_t python_exit_ns; /* when the interpreter began to free the program's objects, or UNKNOWN */
    uint32_t uncaught;      /* Uncaught */
    NameId exception, exception_source; /* its class, and the user's innermost line in its traceback */
    int64_t own_exit_code;              /* or UNKNOWN. Unlike `status`, it is never that of the launcher. */
    NameId driver_version, cupti_version;
    NameId framework;      /* its name and version */
    double process_cpu;    /* how many cores the process kept busy on average, or NAN */
    double system_cpu;     /* the share of the machine's cores that was busy, from 0 to 1, or NAN */
    bool has_all_calls;    /* kernspan recorded it with KSPAN_FEATURE_ALL_CALLS. */
    bool has_older_memory; /* Its memory events are complete, although it began late or has pauses. */
    bool began_late; /* The program ran for a while without being recorded, or those events were overwritten.
                      */
    SavedSteps saved;
    ARRAY(NameId) notes; /* whole sentences that the reader of a report must see */
} RunInfo;

/* Links a device event that ran as a node of a CUDA graph to the call that was captured into that node. */
typedef struct {
    uint32_t device_event, host_event;
} CaptureLink;

typedef ARRAY(CaptureLink) CaptureLinks;

typedef struct {
    NameId name;
    MemoryPlace place;
} NamedPlace;

#define ALL_TIME ((Range){-TIME_LIMIT_NS, TIME_LIMIT_NS})

/* A long trace is read a stretch at a time; see pipeline/stretches.h. A Trace then has the events of its own
 * time, and some from before and after it, which belong to other stretches. */
typedef struct {
    Range cut;              /* Its own time. The first stretch has no start, and the last no end. */
    Range wanted;           /* the time that --time asks for, or ALL_TIME */
    bool is_part;           /* If not, the trace is whole, and the fields below are not used. */
    bool is_first, is_last; /* of the stretches that are read */
    bool reaches_end;
    bool is_all_read; /* No stretch of the trace is left out. */
    Range timed;      /* `cut`, but with no end on a side where no stretch is read */
    bool marks_steps; /* The whole trace has steps, so none are inferred in a stretch that lacks them. */
    int64_t loaded_from_ns;
    Range extent;         /* of the whole trace's events */
    int64_t next_step_ns; /* the start of the first step that is not loaded, or UNKNOWN */

    /* The stretches take turns in numbering their steps; see shares.h. */
    struct StepRelay *relay;
    size_t turn;
    int64_t steps_before; /* if the stretch before it is not read; otherwise UNKNOWN */
} TraceStretch;

static inline bool stretch_wants_all_time(const TraceStretch *stretch)
{
    return stretch->wanted.start_ns == -TIME_LIMIT_NS && stretch->wanted.end_ns == TIME_LIMIT_NS;
}

typedef struct {
    int64_t rank;       /* If it is UNKNOWN, the trace's position among the inputs becomes its rank. */
    int64_t world_size; /* how many ranks the job has, or 0 if not known */
    RunInfo run;

    /* The producer marks steps and the backward pass, but may leave the forward pass unmarked, as PyTorch
     * does. The model then infers it. */
    bool infer_forward;

    /* The intervals in which nothing was recorded: between a profiler's cycles, or between the recorder's
     * windows. They are neither idle time nor part of a step. */
    RangeSet pauses;
    RangeSet request_waits; /* the part of the pauses that model_build() added; see serving_steps.h */

    TraceStretch stretch;

    /* The starts of the host events from outside the recorded time, in rising order. They are there only to
     * tell which operator a graph's node or an allocation came from. */
    ARRAY(int64_t) background;

    Names names;
    ARRAY(HostEvent) host;
    ARRAY(DeviceEvent) device;
    ARRAY(MemoryEvent) memory;
    ARRAY(MemoryLabel) memory_labels;
    ARRAY(AllocatorState) allocator_states; /* model_build() sorts them by time. */
    ARRAY(PageFaults) page_faults;          /* model_build() sorts them by time. */
    ARRAY(HostDetail) details;
    CaptureLinks captures;
    ARRAY(Thread) threads;
    ARRAY(Stream) streams;
    ARRAY(Device) devices; /* the GPUs that the input describes, whether or not they were used */
    ARRAY(NamedPlace) places;
    ARRAY(LaunchShape) launch_shapes;
    StackTables stacks;
    Framework framework;
    FlightRecord flight;
    int64_t health[HEALTH_PROBLEM_COUNT];

    IdMap thread_index, stream_index, device_index, place_index;
    RowIndex launch_shape_index, detail_index, memory_label_index;
} Trace;

typedef ARRAY(Trace *) TraceList;

Trace *trace_new(void);
void trace_free(Trace *trace);

/* Each of these returns the index of an entry, and adds the entry if it is new. trace_thread() returns NONE
 * for a new thread once there are MOST_THREADS_IN_A_TRACE. */
uint32_t trace_thread(Trace *trace, uint32_t process, int64_t id);
uint32_t trace_stream(Trace *trace, uint32_t process, int32_t device, int64_t id);
uint32_t trace_launch_shape(Trace *trace, const LaunchShape *shape);

/* Marks a stream as the legacy default stream, if the trace has it. */
void trace_mark_default_stream(Trace *trace, Stream stream);

/* Adds nothing, and counts a skipped event, if the times are impossible. */
void trace_add_page_faults(Trace *trace, PageFaults faults);

/* Returns the value for MemoryEvent.place, which is the name of the place, such as "gpu:0". */
NameId trace_place(Trace *trace, MemoryPlace place);

/* The same for an input that states the place as text. The text is kept as the name, so that places of the
 * kind PLACE_OTHER stay distinct. */
NameId trace_place_named(Trace *trace, NameId name);

/* Looks up a MemoryEvent.place. Any other name gives PLACE_OTHER. */
MemoryPlace trace_place_of(const Trace *trace, NameId name);

/* Returns the value for MemoryEvent.label. */
uint32_t trace_memory_label(Trace *trace, MemoryLabel label);

/* The inverse. 0 gives a label that says nothing. */
static inline MemoryLabel trace_label_at(const Trace *trace, uint32_t label)
{
    return label ? trace->memory_labels.items[label - 1] : (MemoryLabel){.call_site = NONE};
}

static inline bool trace_is_snapshot(const Trace *trace)
{
    return strcmp(names_text(&trace->names, trace->run.format), SNAPSHOT_FORMAT_NAME) == 0;
}

/* Adds a device. If there is one with the same id already, this only fills in what is unknown about it. */
void trace_add_device(Trace *trace, const Device *device);

/* The same for a device of which only the name is known. */
void trace_name_device(Trace *trace, int32_t device, NameId name);

/* Returns NULL if the input does not describe the device. */
const Device *trace_device_of(const Trace *trace, int32_t id);

void trace_set_device_timing(Trace *trace, DeviceTiming timing);

/* Both return the index of a detail. The first always appends it. The second reuses an equal detail that it
 * has added before. */
uint32_t trace_add_detail(Trace *trace, const HostDetail *detail);
uint32_t trace_shared_detail(Trace *trace, const HostDetail *detail);

/* Makes trace_shared_detail() forget the details so far, so that they can be changed in place. */
void trace_stop_sharing_details(Trace *trace);

/* Returns "file:line", or "program+0x1a2b" for the user's code without symbols. Returns NO_NAME for any other
 * frame without a file, and for NULL. */
NameId trace_source_of_frame(Trace *trace, const StackFrame *frame);

/* Sets a detail's call site and its source. That is the innermost frame of the user's own code. A native
 * stack without one has its innermost frame. */
void trace_set_call_site(Trace *trace, HostDetail *detail, uint32_t call_site);

/* Returns a copy of the event's detail, or an empty one. */
static inline HostDetail trace_detail_of(const Trace *trace, const HostEvent *event)
{
    return event->detail == NONE ? host_detail_empty() : trace->details.items[event->detail];
}

/* Returns the call site that was recorded with the event itself, or NONE. */
static inline uint32_t trace_call_site_of(const Trace *trace, const HostEvent *event)
{
    return event->detail == NONE ? NONE : trace->details.items[event->detail].call_site;
}

/* Whether an event stands for a native function on the stacks of some calls; see import/native/operators.h.
 */
static inline bool trace_is_stack_function(const Trace *trace, const HostEvent *event)
{
    uint32_t call_site = event->type == EVENT_RUNTIME ? NONE : trace_call_site_of(trace, event);
    const StackFrame *frame = call_site == NONE ? NULL : stack_tables_frame_at(&trace->stacks, call_site);
    return frame && frame->function == event->name && !stack_frame_is_python(frame);
}

static inline bool trace_share_process(const Trace *trace, uint32_t thread, uint32_t other)
{
    return trace->threads.items[thread].process == trace->threads.items[other].process;
}

/* Counts a problem at this time, unless that belongs to another stretch. */
static inline void trace_count_at(Trace *trace, HealthProblem problem, int64_t time_ns, int64_t count)
{
    trace->health[problem] += range_holds(trace->stretch.cut, time_ns) ? count : 0;
}

/* The count of a problem, or 0 if another stretch of the trace counts it. */
int64_t trace_own_health(const Trace *trace, HealthProblem problem);

/* A sentence that is already among the notes is not added again. */
void trace_add_note(Trace *trace, const char *sentence);

/* Merges `part` into `trace` and frees it. This is how the processes of one rank become one trace. Where both
 * know a fact about the run, the value in `trace` is kept. Returns false if together they have too many
 * threads; `part` is freed in that case too. */
bool trace_absorb(Trace *trace, Trace *part);

/* The raw trace file that the recorder writes, one per process. docs/trace-format.md explains how to read it.
 *
 * A file is a KspanFile followed by chunks. A chunk is a KspanChunk followed by records. All values are
 * little-endian, structures are aligned to 8 bytes, and unused bytes are 0. Times are nanoseconds of
 * CLOCK_MONOTONIC. Each structure stores its own size, and new fields are only added at the end. So a reader
 * skips fields that it does not know, and reads missing fields as 0. */
#pragma once

#include <stdint.h>

#define KSPAN_MAGIC "KERNSPAN"
#define KSPAN_CHUNK_MAGIC UINT64_C(0x4b4e48434e50534b) /* "KSPNCHNK" */

enum {
    KSPAN_VERSION = 1,
    KSPAN_PAGE = 4096, /* the offset and size of every chunk are multiples of this */
};

typedef enum {
    KSPAN_RUNNING = 0, /* or killed, if nobody holds the file's lock; see kernspan_run.h */
    KSPAN_EXITED = 1,  /* the process called exit or _exit; see exit_status */
    KSPAN_REPLACED = 2 /* the process called exec; the new program writes its own file, with the same pid */
} KspanState;

typedef enum {
    KSPAN_TIMING_NONE = 0,
    KSPAN_TIMING_CUPTI = 1 << 0,
    KSPAN_TIMING_EVENTS = 1 << 1
} KspanTiming;

enum {
    /* The process launched work, allocated memory or called NCCL. Without this flag, it may be only a helper
     * of another process, such as a data loader's worker. */
    KSPAN_FILE_USED_DEVICE = 1 << 0,
    KSPAN_FILE_CALLED_CUDA = KSPAN_FILE_USED_DEVICE, /* an alias */
    KSPAN_FILE_FORKED = 1 << 1,          /* the process was forked, and has not called exec since */
    KSPAN_FILE_WINDOW_OPEN = 1 << 2,     /* the process is recording, or was when it ended */
    KSPAN_FILE_CUPTI_FAILED = 1 << 3,    /* CUPTI had a fatal error, and reported nothing afterwards */
    KSPAN_FILE_LEDGER_FULL = 1 << 4,     /* an allocation that needed a KspanHeld did not get one */
    KSPAN_FILE_LOST_SLOW_STEPS = 1 << 5, /* --keep-slow had no room for a stretch */
};

/* Required features. */
enum {
    /* Some events are only in segments, which `record` has packed while the process ran. */
    KSPAN_FEATURE_SEGMENTS = 1 << 16
};

/* Optional features. */
enum {
    /* The recorder saw MPI, sleeps, CUDA arrays, unified memory and every runtime call that can take time,
     * and took stacks at waits. Without this bit, a file that has none of those does not show that there were
     * none. */
    KSPAN_FEATURE_ALL_CALLS = 1 << 0,
    KSPAN_FEATURE_LEDGER = 1 << 1,  /* Memory that was allocated outside the recorded time has a KspanHeld. */
    KSPAN_FEATURE_RELEASES = 1 << 2 /* The header's fields from `end_bytes` on are in use. */
};

/* The file's header. The fields from `flags` on are updated in place while the process runs. They need no new
 * disk space, so they stay correct on a full disk. */
typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t header_bytes;      /* the offset of the first chunk */
    uint32_t required_features; /* a reader rejects a file with an unknown bit here */
    uint32_t optional_features; /* a reader ignores unknown bits here */
    int32_t pid, parent_pid;
    int32_t rank, world_size;   /* as given by the launcher, such as torchrun; -1 if unknown */
    uint64_t run_start_unix_ns; /* the same in every process of one run on one machine */
    uint64_t start_ns;          /* when the file was created */
    uint64_t start_unix_ns;     /* the same moment on the wall clock */
    uint64_t keep_last_bytes;   /* the size limit of --keep-last, or 0 for no limit */

    uint32_t flags;
    uint32_t state; /* KspanState */
    int32_t exit_status;
    uint32_t timings;          /* the KspanTiming bits of every method that was used */
    uint32_t cupti_handovers;  /* how often the program took over CUPTI */
    uint32_t cpu_count;        /* the number of CPUs in the machine */
    uint64_t request_done;     /* the KspanControl.serial of the last completed start or stop request */
    uint64_t alive_ns;         /* a heartbeat, updated several times a second and when the process ends */
    uint64_t dropped_host;     /* the number of calls and ranges that were lost */
    uint64_t dropped_device;   /* the number of device events that the recorder or CUPTI lost */
    uint64_t kept_from_ns;     /* --keep-last has overwritten events that ended up to this time */
    uint64_t window_closed_ns; /* when the last window closed, or 0 */
    /* These are totals over the time in which a recording window was open. */
    uint64_t recorded_ns, process_cpu_ns;
    uint64_t system_busy_ticks, system_total_ticks;

    /* These let `record` pack the file while the process writes it; see docs/trace-format.md. */
    uint64_t end_bytes;           /* whoever needs space in the file adds to this, atomically */
    uint64_t last_sequence;       /* of the newest chunk */
    uint64_t last_release_offset; /* the chunk that was released last, or 0 */
    uint64_t released_bytes;      /* the total size of the chunks that were released */
    uint32_t reusable_releases;   /* a chunk whose `release` is at most this is packed, and may be reused */
    int32_t write_error;          /* the errno value of the first failure to get a chunk, or 0 */
    uint64_t steps_begun;         /* counted only for --keep-slow */
    uint64_t slow_steps;          /* how many were slow, whether or not their stretches are still saved */
    uint64_t slow_excess_ns;      /* how much longer than the recent median all of those took */
} KspanFile;

typedef enum {
    KSPAN_CHUNK_DEFINITIONS = 1, /* names, stacks and other data that records refer to */
    KSPAN_CHUNK_HOST = 2,        /* one thread's calls and ranges, in order of start */
    KSPAN_CHUNK_DEVICE = 3,      /* device events, unordered */
    KSPAN_CHUNK_LEDGER = 4,      /* KspanHeld and KspanSaved records, which are updated in place */
    KSPAN_CHUNK_ANALYZER = 128   /* kinds from here on are added by the analyzer */
} KspanChunkKind;

/* A chunk's header. If a page does not start with the magic, no chunk was started there, and a reader skips
 * to the next page. */
typedef struct {
    uint64_t magic; /* written last */
    uint32_t bytes; /* the chunk's size, including this header */
    uint16_t header_bytes;
    uint16_t kind;     /* KspanChunkKind */
    uint64_t sequence; /* increases with each new chunk; read chunks in this order, not by position */
    uint64_t dropped;  /* events lost since this writer's previous chunk; included in the file's counts */
    int32_t thread;    /* for a host chunk, the id of its thread (gettid) */
    /* 0 while its writer may still change it. Host and device chunks are then numbered from 1, in the order
     * in which they are released. */
    uint32_t release;
    uint64_t previous_release_offset; /* of the chunk that was released before it */
} KspanChunk;

enum {
    KSPAN_LEAST_CHUNK_HEADER_BYTES = 40 /* Older recorders wrote no previous_release_offset. */
};

typedef enum {
    KSPAN_UNWRITTEN = 0, /* no record has been written here yet, so the chunk's records end here */

    /* Definitions. */
    KSPAN_NAME = 1,           /* KspanText: defines the name that has this `id` */
    KSPAN_PROPERTY = 2,       /* KspanText: `id` is a KspanProperty */
    KSPAN_DEVICE_NAME = 3,    /* KspanText: `id` is a device's number */
    KSPAN_OBJECT = 4,         /* KspanObject */
    KSPAN_STACK = 5,          /* KspanStack */
    KSPAN_DEVICE = 6,         /* KspanDevice */
    KSPAN_DEFAULT_STREAM = 7, /* KspanDefaultStream */

    /* The ledger. */
    KSPAN_HELD = 8,  /* KspanHeld */
    KSPAN_SAVED = 9, /* KspanSaved */

    /* Types 16 to 23 and 80 to 87, and the flag 1 << 5, are reserved for kernspan_framework.h. Types 24 to 31
     * and 88 to 95 are reserved for kernspan_python.h. */

    /* Calls. Each starts with a KspanCall, so a reader can treat an unknown type in this block as a plain
     * call. */
    KSPAN_CALL = 32,         /* KspanCall */
    KSPAN_LAUNCH = 33,       /* KspanLaunch */
    KSPAN_COPY = 34,         /* KspanCopy */
    KSPAN_FILL = 35,         /* KspanCopy: a memset */
    KSPAN_ALLOCATE = 36,     /* KspanMemory */
    KSPAN_FREE = 37,         /* KspanMemory */
    KSPAN_GRAPH_LAUNCH = 38, /* KspanSync: `object` is the executable graph */
    KSPAN_EVENT_RECORD = 39, /* KspanSync: `object` is the event */
    KSPAN_STREAM_WAIT = 40,  /* KspanSync: makes the stream wait for the event */
    KSPAN_EVENT_SYNC = 41,   /* KspanSync: the host waits for the event; no stream */
    KSPAN_STREAM_SYNC = 42,  /* KspanSync: no object */
    KSPAN_DEVICE_SYNC = 43,  /* KspanSync: no stream, no object */
    KSPAN_COLLECTIVE = 44, /* KspanCollective: any NCCL or MPI call; CUDA calls inside it have records too */
    KSPAN_MAP = 45,        /* KspanMapping */
    KSPAN_UNMAP = 46,      /* KspanMapping: no handle; the range may cover several mappings */
    KSPAN_RETAIN = 47,     /* KspanMapping: only a handle, which the call has retained or imported */
    KSPAN_SLEEP = 48,      /* KspanCall: usleep or a related call of the C library */
    KSPAN_LAST_CALL_TYPE = 63,

    /* Other host records. */
    KSPAN_RANGE = 64,      /* KspanRange */
    KSPAN_RANGE_STOP = 65, /* KspanRangeStop */
    KSPAN_GRAPH_NODE = 66, /* KspanGraphNode */
    KSPAN_WINDOW = 67,     /* KspanWindow */
    KSPAN_REQUEST = 68,    /* KspanRequest */
    KSPAN_STALL = 69,      /* KspanStall */

    /* Device events. Each starts with a KspanWork. */
    KSPAN_KERNEL = 96,      /* KspanKernel */
    KSPAN_MEMCPY = 97,      /* KspanTransfer */
    KSPAN_MEMSET = 98,      /* KspanTransfer */
    KSPAN_PAGE_FAULTS = 99, /* KspanPageFaults */

    KSPAN_FIRST_ANALYZER_TYPE = 192
} KspanType;

enum {
    /* When a thread starts a new chunk, each of its open calls and ranges is copied to the start of that
     * chunk with this flag, and the end time is later written to the copy. The copy replaces the thread's
     * open record of the same type and start_ns. If that record has been overwritten, the copy is used by
     * itself. */
    KSPAN_CARRIED = 1 << 0,
    KSPAN_CAPTURED = 1 << 1, /* a call that was captured into a graph, so it did not run, allocate or wait */
    KSPAN_DETACHED = 1 << 2, /* a range that is ended by the KspanRangeStop with its id, on any thread */
    KSPAN_PAGEABLE = 1 << 3, /* a device copy to or from host memory that is not pinned */
    /* A call or a range from outside the recorded time. It is there only to tell which operator a graph's
     * node or an allocation came from, and is not counted. */
    KSPAN_BACKGROUND = 1 << 3,
    /* With --keep-last, a range that was carried to the next chunk, which may be overwritten before this one.
     * Its end_ns is the time of that change. */
    KSPAN_CONTINUED = 1 << 4,
    KSPAN_BY_EVENTS = 1 << 4, /* a device event timed by CUDA events */
    KSPAN_MIGRATION =
        1 << 6, /* a device copy with which the driver moves pages of managed memory; it has no stream */
    KSPAN_PREFETCH = 1 << 7 /* such a migration that the program asked for */
};

/* The first four bytes of every record. They are written last, so a reader never sees half a record. */
typedef struct {
    uint8_t type; /* KspanType */
    uint8_t flags;
    uint16_t words; /* the record's length in units of 8 bytes, including this head */
} KspanHead;

typedef enum {
    KSPAN_COMMAND = 1, /* the command line; each argument ends with a NUL */
    KSPAN_HOST_NAME = 2,
    KSPAN_OPTIONS = 3, /* the options that affect measurements, such as "device-timing=auto stacks=auto" */
    KSPAN_NOTE = 4,    /* a warning to show in the report; a file may have many */
    KSPAN_RECORDER_VERSION = 5,
    KSPAN_DRIVER_VERSION = 6, /* such as "580.65.06 (CUDA 13.0)" */
    KSPAN_CUPTI_VERSION = 7,
    KSPAN_FRAMEWORK = 8 /* the framework's name and version, such as "torch 2.4.0" */
} KspanProperty;

/* A name, a property or a device's name. Name ids start at 1, and 0 means no name. Kernel names are mangled.
 * If the disk was full, the definition of an id may be missing. */
typedef struct {
    KspanHead head;
    uint32_t id;
    uint32_t length;
    char text[]; /* any bytes, with no terminating NUL */
} KspanText;

/* The driver's figures for a device. A figure that the driver did not give is 0. Older files have
 * no such record. */
typedef struct {
    KspanHead head;
    uint32_t device; /* the device's number */
    uint64_t memory_bytes;
    uint32_t compute_major, compute_minor;
    uint32_t multiprocessors;
    uint32_t clock_khz, memory_clock_khz;
    uint32_t memory_bus_bits;
    uint32_t l2_cache_bytes;
    uint32_t integrated; /* 1 if the device shares the host's memory */
    /* The most that one multiprocessor holds at a time. */
    uint32_t most_threads, most_blocks, most_registers, most_shared_bytes;
    uint32_t driver_shared_bytes; /* the shared memory that the driver reserves for each block */
    uint32_t reserved;
} KspanDevice;

/* Says which stream is a context's legacy default stream. That stream waits for all the context's blocking
 * streams, and they wait for it. */
typedef struct {
    KspanHead head;
    uint32_t device;
    uint32_t stream_id; /* as in KspanWork */
    uint32_t reserved;
} KspanDefaultStream;

/* A loaded executable or shared library. Libraries can be unloaded, so an address in a stack belongs to the
 * last object that covers it and was written before that stack. */
typedef struct {
    KspanHead head;
    uint16_t build_id_length, path_length;
    uint64_t bias;       /* an address in memory minus the same address in the file */
    uint64_t start, end; /* the object's address range in memory */
    /* These detect a rebuilt file that has no build id; 0 if unknown. */
    uint64_t file_bytes, modified_unix_ns;
    uint8_t build_id[32];
    char path[];
} KspanObject;

/* Return addresses, innermost first, starting at the caller of the CUDA or NCCL function. If the call was
 * seen through CUPTI, the first frames may be in CUPTI, the driver or a statically linked runtime. */
typedef struct {
    KspanHead head;
    uint32_t id;          /* ids start at 1 */
    uint64_t addresses[]; /* these fill the rest of the record */
} KspanStack;

/* A CUDA, NCCL or MPI call. The record is written before the call is made, and completed in place when it
 * returns. end_ns is written last. */
typedef struct {
    KspanHead head;
    uint16_t name;   /* the id of the name as it is written in source code, such as "cudaMalloc" */
    uint16_t result; /* cudaError_t, CUresult, ncclResult_t or MPI's error code */
    uint64_t start_ns;
    uint64_t end_ns;      /* 0 while the call has not returned */
    uint32_t correlation; /* the id that its device events also have, or 0; wraps around in long runs */
    uint32_t stack;       /* a stack id, or 0 */
} KspanCall;

enum {
    KSPAN_NO_MEMORY = 2,   /* the result of an allocation that does not fit, in the runtime and the driver */
    KSPAN_NOT_READY = 600, /* the result of a query for unfinished work; not an error */
    KSPAN_NCCL_IN_PROGRESS = 7, /* a result of a non-blocking communicator; not an error */
    /* The call never returned, because of an exception or thread cancellation. */
    KSPAN_RESULT_UNWOUND = 65535,
};

/* A call's `stream` is the program's handle, except that the default stream (0) is stored as one of these. */
enum {
    KSPAN_LEGACY_STREAM = 1,
    KSPAN_PER_THREAD_STREAM = 2
};

/* A launch configuration. A value that is too large for its field is stored as the field's maximum; no device
 * accepts such a value. */
typedef struct {
    uint32_t grid_x;
    uint16_t grid_y, grid_z;
    uint16_t block_x, block_y, block_z;
    uint16_t static_shared_bytes; /* known only for a kernel; 0 in a launch call */
    uint32_t dynamic_shared_bytes;
} KspanShape;

typedef struct {
    KspanCall call;
    uint64_t stream;
    uint32_t kernel; /* a name id, or 0 */
    KspanShape shape;
} KspanLaunch;

typedef enum {
    KSPAN_UNKNOWN_DIRECTION = 0,
    KSPAN_H2D = 1,
    KSPAN_D2H = 2,
    KSPAN_D2D = 3,
    KSPAN_P2P = 4,
    KSPAN_H2H = 5
} KspanDirection;

typedef struct {
    KspanCall call;
    uint64_t stream;
    uint64_t bytes;
    uint32_t direction; /* the KspanDirection that the caller passed; the device event has the actual one */
    uint32_t reserved;
} KspanCopy;

typedef enum {
    KSPAN_DEVICE_MEMORY = 0,
    KSPAN_PINNED_MEMORY = 1,
    KSPAN_MANAGED_MEMORY = 2,
    KSPAN_POOL_MEMORY = 3,   /* stream-ordered: cudaMallocAsync and related calls */
    KSPAN_VIRTUAL_MEMORY = 4 /* cuMemCreate; `address` is the allocation's handle */
} KspanMemoryKind;

/* An allocation or a free. It takes effect only if the call returned 0, was not captured, and has an
 * address. */
typedef struct {
    KspanCall call;
    uint64_t stream; /* 0 unless the call is stream-ordered */
    uint64_t address;
    uint64_t bytes;  /* 0 in a free, whose size, kind and device are those of its allocation */
    int32_t device;  /* -1 if not known, and for host memory */
    uint32_t memory; /* KspanMemoryKind */
} KspanMemory;

/* Memory from cuMemCreate is freed by the call that removes its last mapping or reference. The allocation
 * creates the first reference, KSPAN_RETAIN adds one, and a KSPAN_FREE of KSPAN_VIRTUAL_MEMORY releases
 * one. */
typedef struct {
    KspanCall call;
    uint64_t handle;
    uint64_t address, bytes;
} KspanMapping;

/* A wait, an event record or a graph launch. A wait on an event refers to the most recent KSPAN_EVENT_RECORD
 * of the same `object`, on any thread, that began before the wait. */
typedef struct {
    KspanCall call;
    uint64_t stream;
    uint64_t object;
    int32_t device;     /* -1 if not known */
    uint32_t stream_id; /* as in KspanWork; 0 if not known */
} KspanSync;

#define KSPAN_UNKNOWN_BYTES UINT64_MAX

typedef struct {
    KspanCall call;
    uint64_t stream;
    uint64_t bytes;        /* the call's count times the size of its type, or KSPAN_UNKNOWN_BYTES */
    uint64_t communicator; /* the same on every rank; 0 if unknown, as for ncclGroupStart and ncclGroupEnd */
    int32_t rank, size;    /* in the communicator, or -1 */
    int32_t peer;          /* the peer of a send or receive, or the root of a collective; else -1 */
    uint32_t source;       /* for MPI_Sendrecv, 1 + the rank that it receives from; else 0 */
} KspanCollective;

/* Follows the record of an MPI wait or poll, once for each request that it waits for. The request is that of
 * this thread's call that started at call_start_ns. The last wait that has a request is the one that
 * completed it.
 */
typedef struct {
    KspanHead head;
    uint32_t reserved;
    uint64_t call_start_ns;
} KspanRequest;

/* A range. The record is written when the range opens, and completed in place. The name is stored inline, so
 * a program that uses a new name for every range cannot fill up the definitions. */
typedef struct {
    KspanHead head;
    uint16_t kind; /* KernspanKind, from kernspan.h; NVTX gives KERNSPAN_RANGE */
    uint16_t length;
    uint64_t start_ns;
    union {
        uint64_t end_ns; /* 0 while the range is open; equal to start_ns for a mark */
        uint64_t id;     /* used instead if the record has the flag KSPAN_DETACHED */
    };
    char name[]; /* fields of later versions follow the name, at the next multiple of 8 */
} KspanRange;

typedef struct {
    KspanHead head;
    uint32_t reserved;
    uint64_t id;
    uint64_t end_ns;
} KspanRangeStop;

/* The origin of a graph node. Either the node is a clone of `original`, which happens when a graph is
 * instantiated, or it was created by this thread's call that started at call_start_ns. */
typedef struct {
    KspanHead head;
    uint32_t correlation; /* the correlation id of that call */
    uint64_t node;
    uint64_t original; /* 0 if the node is not a clone */
    uint64_t call_start_ns;
} KspanGraphNode;

typedef enum {
    KSPAN_BY_REQUEST = 1, /* kernspan start and stop */
    KSPAN_BY_TIMER = 2,
    KSPAN_BY_STEPS = 3,
    KSPAN_BY_PROGRAM = 4 /* cudaProfilerStart, kernspan_set_recording and related calls */
} KspanWindowCause;

/* A recording window opened or closed. A file without such a record was recorded from its start. A call or
 * range that began before a window closed and has no end time ends when the window closes; it does not count
 * as unfinished. */
typedef struct {
    KspanHead head;
    uint16_t open;
    uint16_t cause; /* KspanWindowCause */
    uint64_t time_ns;
} KspanWindow;

/* The thread slept in the recorder, because the trace's disk was slow. */
typedef struct {
    KspanHead head;
    uint32_t reserved;
    uint64_t start_ns, end_ns;
} KspanStall;

enum {
    KSPAN_HELD_TENSOR = 1 << 0,            /* PyTorch's allocator made it, and not a CUDA call. */
    KSPAN_HELD_UNSEEN_ALLOCATION = 1 << 1, /* No window was open, so no other record tells of it. */
    KSPAN_HELD_UNSEEN_FREE = 1 << 2
};

/* An allocation whose own record, or whose free's, may be missing: no window was open, or --keep-last may
 * overwrite it. Its times are the end_ns of those records. A record that is no longer needed is reused, and
 * has the address 0 in between. */
typedef struct {
    KspanHead head;
    int32_t thread;
    uint64_t address, bytes;
    uint64_t allocated_ns;     /* 0 if only the free is told here */
    uint64_t freed_ns;         /* 0 while it is alive */
    int16_t device;            /* -1 if not known */
    uint16_t memory;           /* KspanMemoryKind; for a tensor, its c10::DeviceType */
    uint16_t traits;           /* KSPAN_HELD_ bits */
    uint16_t tensor_kind;      /* KspanKindOfTensor, or 0 */
    uint32_t module;           /* the name id of the module that owns such a tensor, or 0 */
    uint32_t stack, call_site; /* of the call, or 0 */
    uint32_t name;             /* the call's name id */
} KspanHeld;

enum {
    KSPAN_SAVED_STEPS_AROUND = 3 /* how many usual steps are saved on each side of a slow one */
};

/* A stretch around a slow step that --keep-slow has saved. Its events are complete, although they may be
 * older than kept_from_ns. A record whose to_ns is 0 is unused. */
typedef struct {
    KspanHead head;
    float factor; /* the step's time divided by the recent median */
    uint64_t from_ns, to_ns;
    int64_t step; /* its number */
} KspanSaved;

/* The fields that all device events share. Both times are 0 if the event could not be timed. */
typedef struct {
    KspanHead head;
    uint32_t correlation;
    uint64_t start_ns, end_ns;
    uint32_t stream_id;
    uint16_t device;
    uint16_t registers; /* a kernel's registers per thread; 0 if unknown */
} KspanWork;

typedef struct {
    KspanWork work;
    uint32_t name;
    KspanShape shape;
    uint64_t graph_node; /* present only if the kernel ran as a graph node; otherwise the record is shorter */
} KspanKernel;

typedef struct {
    KspanWork work;
    uint64_t bytes;
    uint32_t direction;  /* KspanDirection */
    int32_t peer_device; /* the destination of a peer copy, else -1 */
    uint64_t graph_node; /* 0 if the transfer did not run as a graph node */
} KspanTransfer;

/* Page faults on managed memory that the driver handled together. Those of the CPU have no length. */
typedef struct {
    KspanWork work; /* only the times and the device */
    uint32_t count;
    uint32_t on_cpu; /* 1 if the CPU faulted, and not the device */
} KspanPageFaults;

_Static_assert(sizeof(KspanFile) == 240 && sizeof(KspanChunk) == 48, "the format is fixed");
_Static_assert(sizeof(KspanCall) == 32 && sizeof(KspanLaunch) == 64, "the format is fixed");
_Static_assert(sizeof(KspanWork) == 32 && sizeof(KspanKernel) == 64, "the format is fixed");
_Static_assert(sizeof(KspanRange) == 24 && sizeof(KspanObject) == 80, "the format is fixed");
_Static_assert(sizeof(KspanDevice) == 72 && sizeof(KspanHeld) == 64, "the format is fixed");

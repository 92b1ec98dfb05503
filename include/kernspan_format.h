/* The raw trace file that the recorder writes, one for each process. docs/trace-format.md tells how to read
 * it.
 *
 * A file is a KspanFile, then chunks. A chunk is a KspanChunk, then records. All is little-endian and aligned
 * to 8 bytes, and unused bytes are 0. Times are nanoseconds of CLOCK_MONOTONIC. Structures only grow at their
 * end, and each states its own size: a reader skips what it does not know, and takes what is absent as 0. */
#pragma once

#include <stdint.h>

#define KSPAN_MAGIC "KERNSPAN"
#define KSPAN_CHUNK_MAGIC UINT64_C(0x4b4e48434e50534b) /* "KSPNCHNK" */

enum {
    KSPAN_VERSION = 1,
    KSPAN_PAGE = 4096, /* chunks start at multiples of this, and are multiples of it long */
};

typedef enum {
    KSPAN_RUNNING = 0, /* or cut short, if nobody holds the file's lock: see kernspan_run.h */
    KSPAN_EXITED = 1,  /* by exit or _exit, with exit_status */
    KSPAN_REPLACED = 2 /* by exec; the new program writes a file of its own, with the same pid */
} KspanState;

typedef enum {
    KSPAN_TIMING_NONE = 0,
    KSPAN_TIMING_CUPTI = 1 << 0,
    KSPAN_TIMING_EVENTS = 1 << 1
} KspanTiming;

enum {
    KSPAN_FILE_USED_DEVICE = 1 << 0, /* launched, allocated or called NCCL; else it may be another's helper */
    KSPAN_FILE_CALLED_CUDA = KSPAN_FILE_USED_DEVICE, /* another name for it */
    KSPAN_FILE_FORKED = 1 << 1,                      /* the child of a fork, with no exec since */
    KSPAN_FILE_WINDOW_OPEN = 1 << 2,                 /* is recording now, or was when it ended */
    KSPAN_FILE_CUPTI_FAILED = 1 << 3, /* CUPTI met a fatal error, and told of nothing after it */
};

/* The fields from `flags` on change in place while the process runs, so that a full disk cannot lose them. */
typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t header_bytes;      /* where the first chunk starts */
    uint32_t required_features; /* a reader refuses a file with a bit here that it does not know; none yet */
    uint32_t optional_features; /* none yet */
    int32_t pid, parent_pid;
    int32_t rank, world_size;   /* the launcher's, or -1 */
    uint64_t run_start_unix_ns; /* the same in every process of one run on one machine */
    uint64_t start_ns;          /* when the file was made, */
    uint64_t start_unix_ns;     /* and the same moment by the wall clock */
    uint64_t keep_last_bytes;   /* the flight recorder's limit, or 0 */

    uint32_t flags;
    uint32_t state; /* KspanState */
    int32_t exit_status;
    uint32_t timings;          /* each KspanTiming that was in use at some time */
    uint32_t cupti_handovers;  /* times that the program took CUPTI for itself */
    uint32_t cpu_count;        /* of the machine */
    uint64_t request_done;     /* the KspanControl.serial that was last carried out in full */
    uint64_t alive_ns;         /* the last sign of life, renewed several times a second; or the end */
    uint64_t dropped_host;     /* calls and ranges that could not be kept */
    uint64_t dropped_device;   /* device events that the recorder or CUPTI could not keep */
    uint64_t kept_from_ns;     /* the flight recorder has overwritten events that ended up to this time */
    uint64_t window_closed_ns; /* when the last window closed, or 0 */
    /* Summed over the time that a window was open: */
    uint64_t recorded_ns, process_cpu_ns;
    uint64_t system_busy_ticks, system_total_ticks;
} KspanFile;

typedef enum {
    KSPAN_CHUNK_DEFINITIONS = 1, /* what other records refer to; never overwritten */
    KSPAN_CHUNK_HOST = 2,        /* one thread's calls and ranges, in order of start */
    KSPAN_CHUNK_DEVICE = 3,      /* device events, in no order */
    KSPAN_CHUNK_ANALYZER = 128   /* this and above: added by the analyzer once the process has ended */
} KspanChunkKind;

/* Where a page does not start with the magic, no chunk was begun: go on to the next page. */
typedef struct {
    uint64_t magic; /* written last */
    uint32_t bytes; /* with this header */
    uint16_t header_bytes;
    uint16_t kind;     /* KspanChunkKind */
    uint64_t sequence; /* rises through the file's life: read chunks in this order, not by position */
    uint64_t dropped; /* events lost between this writer's last chunk and this; the file's counts have them */
    int32_t thread;   /* the system's id of the thread that a host chunk belongs to */
    uint32_t reserved;
} KspanChunk;

typedef enum {
    KSPAN_UNWRITTEN = 0, /* the chunk's records end here, for now */

    /* Definitions. */
    KSPAN_NAME = 1,        /* KspanText: `id` names this text */
    KSPAN_PROPERTY = 2,    /* KspanText: `id` is a KspanProperty */
    KSPAN_DEVICE_NAME = 3, /* KspanText: `id` is a device's number */
    KSPAN_OBJECT = 4,      /* KspanObject */
    KSPAN_STACK = 5,       /* KspanStack */

    /* 16 to 23, 80 to 87 and the flag 1 << 5 are kept for what a framework tells. */

    /* Calls. Each starts with a KspanCall, so a reader can take any type of this block as a plain call. */
    KSPAN_CALL = 32,         /* KspanCall */
    KSPAN_LAUNCH = 33,       /* KspanLaunch */
    KSPAN_COPY = 34,         /* KspanCopy */
    KSPAN_FILL = 35,         /* KspanCopy: a memset */
    KSPAN_ALLOCATE = 36,     /* KspanMemory */
    KSPAN_FREE = 37,         /* KspanMemory */
    KSPAN_GRAPH_LAUNCH = 38, /* KspanSync: `object` is the executable graph */
    KSPAN_EVENT_RECORD = 39, /* KspanSync: `object` is the event */
    KSPAN_STREAM_WAIT = 40,  /* KspanSync: the stream is to wait for the event */
    KSPAN_EVENT_SYNC = 41,   /* KspanSync: the host waits for the event; no stream */
    KSPAN_STREAM_SYNC = 42,  /* KspanSync: no object */
    KSPAN_DEVICE_SYNC = 43,  /* KspanSync: no stream, no object */
    KSPAN_COLLECTIVE = 44,   /* KspanCollective: any NCCL call; launches inside it are calls of their own */
    KSPAN_MAP = 45,          /* KspanMapping */
    KSPAN_UNMAP = 46,        /* KspanMapping: no handle; the range may cover several mappings */
    KSPAN_RETAIN = 47,       /* KspanMapping: only a handle, which the call has retained or imported */
    KSPAN_LAST_CALL_TYPE = 63,

    /* Other host records. */
    KSPAN_RANGE = 64,      /* KspanRange */
    KSPAN_RANGE_STOP = 65, /* KspanRangeStop */
    KSPAN_GRAPH_NODE = 66, /* KspanGraphNode */
    KSPAN_WINDOW = 67,     /* KspanWindow */

    /* Device events. Each starts with a KspanWork. */
    KSPAN_KERNEL = 96, /* KspanKernel */
    KSPAN_MEMCPY = 97, /* KspanTransfer */
    KSPAN_MEMSET = 98, /* KspanTransfer */

    KSPAN_FIRST_ANALYZER_TYPE = 192
} KspanType;

enum {
    /* A call or range that was open when its thread began a new chunk is repeated at that chunk's start, with
     * this flag, and ends there. It replaces the thread's open record of the same type and start_ns; if that
     * is gone, it stands by itself. */
    KSPAN_CARRIED = 1 << 0,
    KSPAN_CAPTURED = 1 << 1, /* a call that only added to a graph: no work, no allocation, no wait */
    KSPAN_DETACHED = 1 << 2, /* a range that the KspanRangeStop of its id ends, on any thread */
    KSPAN_PAGEABLE = 1 << 3, /* a device copy to or from host memory that is not pinned */
    KSPAN_BY_EVENTS = 1 << 4 /* a device event timed by CUDA events */
};

/* Written after the rest of its record. */
typedef struct {
    uint8_t type; /* KspanType */
    uint8_t flags;
    uint16_t words; /* the record's length in units of 8 bytes, with this head */
} KspanHead;

typedef enum {
    KSPAN_COMMAND = 1, /* the arguments, each ended by a NUL */
    KSPAN_HOST_NAME = 2,
    KSPAN_OPTIONS = 3, /* those that change what is measured, as "device-timing=auto stacks=auto" */
    KSPAN_NOTE = 4,    /* a sentence for the reader of the report; there may be many */
    KSPAN_RECORDER_VERSION = 5,
    KSPAN_DRIVER_VERSION = 6, /* as "580.65.06 (CUDA 13.0)" */
    KSPAN_CUPTI_VERSION = 7,
    KSPAN_FRAMEWORK = 8 /* its name and version */
} KspanProperty;

/* Name ids count from 1, and 0 is no name. Kernels' names are mangled. On a full disk a name may be missing.
 */
typedef struct {
    KspanHead head;
    uint32_t id;
    uint32_t length;
    char text[]; /* any bytes; not ended by a NUL */
} KspanText;

/* A loaded binary. An address in a stack lies in the last object before that stack that covers it. */
typedef struct {
    KspanHead head;
    uint16_t build_id_length, path_length;
    uint64_t bias;                         /* an address in memory less the address in the file */
    uint64_t start, end;                   /* in memory */
    uint64_t file_bytes, modified_unix_ns; /* to tell a rebuilt file that has no build id; 0 if not known */
    uint8_t build_id[32];
    char path[];
} KspanObject;

/* Return addresses, innermost first, from the caller of the CUDA or NCCL call outwards. Where a call was seen
 * through CUPTI, the first frames may lie in CUPTI, the driver or a statically linked runtime. */
typedef struct {
    KspanHead head;
    uint32_t id;          /* from 1 */
    uint64_t addresses[]; /* to the record's end */
} KspanStack;

/* Written before the call is made, and completed in place, end_ns last. */
typedef struct {
    KspanHead head;
    uint16_t name;   /* a name id: as the programmer writes it */
    uint16_t result; /* cudaError_t, CUresult or ncclResult_t */
    uint64_t start_ns;
    uint64_t end_ns;      /* 0 while the call has not returned */
    uint32_t correlation; /* shared with its device events; 0 is none. It wraps around in long runs. */
    uint32_t stack;       /* a stack id, or 0 */
} KspanCall;

enum {
    KSPAN_NOT_READY = 600,        /* a query's result, and no error */
    KSPAN_NCCL_IN_PROGRESS = 7,   /* a non-blocking communicator's result, and no error */
    KSPAN_RESULT_UNWOUND = 65535, /* left by an exception or by the thread's cancellation */
};

/* A call's `stream` is the program's handle, with the default streams spelled out. */
enum {
    KSPAN_LEGACY_STREAM = 1,
    KSPAN_PER_THREAD_STREAM = 2
};

/* Values too large for a field, which no device accepts, are stored as its largest. */
typedef struct {
    uint32_t grid_x;
    uint16_t grid_y, grid_z;
    uint16_t block_x, block_y, block_z;
    uint16_t static_shared_bytes; /* 0 in a launch */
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
    uint32_t direction; /* KspanDirection, as the caller stated it; the device event has the true one */
    uint32_t reserved;
} KspanCopy;

typedef enum {
    KSPAN_DEVICE_MEMORY = 0,
    KSPAN_PINNED_MEMORY = 1,
    KSPAN_MANAGED_MEMORY = 2,
    KSPAN_POOL_MEMORY = 3,   /* in stream order: cudaMallocAsync and its kin */
    KSPAN_VIRTUAL_MEMORY = 4 /* cuMemCreate; `address` is the allocation's handle */
} KspanMemoryKind;

/* It changes memory only if the call ended with result 0, was not captured, and has an address. */
typedef struct {
    KspanCall call;
    uint64_t stream; /* 0 unless in stream order */
    uint64_t address;
    uint64_t bytes;  /* 0 in a free: its allocation tells its size, kind and device */
    int32_t device;  /* -1 if not known, and for host memory */
    uint32_t memory; /* KspanMemoryKind */
} KspanMemory;

/* The memory of cuMemCreate is freed by whichever call takes away its last mapping or reference. The
 * allocation is the first reference, and a KSPAN_FREE of KSPAN_VIRTUAL_MEMORY releases one. */
typedef struct {
    KspanCall call;
    uint64_t handle;
    uint64_t address, bytes;
} KspanMapping;

/* A wait on an event awaits the last KSPAN_EVENT_RECORD of that object, on any thread, that began before it.
 */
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
    uint64_t communicator; /* the same on every rank; 0 if not known, as for a group's start and end */
    int32_t rank, size;    /* in the communicator, or -1 */
    int32_t peer;          /* of a send or receive, or the root; else -1 */
    uint32_t reserved;
} KspanCollective;

/* Written when it opens, and completed in place. The name is in the record, so that a program that never
 * repeats one cannot fill the definitions. */
typedef struct {
    KspanHead head;
    uint16_t kind; /* KernspanKind, from kernspan.h; NVTX gives KERNSPAN_RANGE */
    uint16_t length;
    uint64_t start_ns;
    union {
        uint64_t end_ns; /* 0 while it is open; start_ns for a mark */
        uint64_t id;     /* if KSPAN_DETACHED */
    };
    char name[]; /* what a later version adds follows it, at the next multiple of 8 */
} KspanRange;

typedef struct {
    KspanHead head;
    uint32_t reserved;
    uint64_t id;
    uint64_t end_ns;
} KspanRangeStop;

/* Where a graph's node comes from: either it is a copy of `original` (instantiation makes one), or it was
 * made by the call of this thread that started at call_start_ns. */
typedef struct {
    KspanHead head;
    uint32_t correlation; /* of that call */
    uint64_t node;
    uint64_t original; /* or 0 */
    uint64_t call_start_ns;
} KspanGraphNode;

typedef enum {
    KSPAN_BY_REQUEST = 1, /* kernspan start and stop */
    KSPAN_BY_TIMER = 2,
    KSPAN_BY_STEPS = 3,
    KSPAN_BY_PROGRAM = 4 /* cudaProfilerStart and its kin */
} KspanWindowCause;

/* A file with no such record was recorded from its start. A call or range that has no end, and began before a
 * window closed, ends at that closing and is not unfinished. */
typedef struct {
    KspanHead head;
    uint16_t open;
    uint16_t cause; /* KspanWindowCause */
    uint64_t time_ns;
} KspanWindow;

/* Both times are 0 where the event could not be timed. */
typedef struct {
    KspanHead head;
    uint32_t correlation;
    uint64_t start_ns, end_ns;
    uint32_t stream_id;
    uint16_t device;
    uint16_t registers; /* of a kernel, for each thread; 0 if not known */
} KspanWork;

typedef struct {
    KspanWork work;
    uint32_t name;
    KspanShape shape;
    uint64_t graph_node; /* absent, and the record shorter, unless the kernel ran as a graph's node */
} KspanKernel;

typedef struct {
    KspanWork work;
    uint64_t bytes;
    uint32_t direction;  /* KspanDirection */
    int32_t peer_device; /* where a peer copy goes, else -1 */
    uint64_t graph_node; /* or 0 */
} KspanTransfer;

_Static_assert(sizeof(KspanFile) == 176 && sizeof(KspanChunk) == 40, "the format is fixed");
_Static_assert(sizeof(KspanCall) == 32 && sizeof(KspanLaunch) == 64, "the format is fixed");
_Static_assert(sizeof(KspanWork) == 32 && sizeof(KspanKernel) == 64, "the format is fixed");
_Static_assert(sizeof(KspanRange) == 24 && sizeof(KspanObject) == 80, "the format is fixed");

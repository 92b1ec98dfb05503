/* The packed trace file, which holds a raw file's records in compressed blocks, with the names of the
 * functions in its stacks. docs/packed-format.md describes it. */
#pragma once

#include "kernspan_format.h"

#define PACKED_MAGIC "KSPNPACK"
#define PACKED_BLOCK_MAGIC UINT32_C(0x4b4c4250) /* "PBLK" */

enum {
    PACKED_IN_BLOCKS = 1,   /* the version of a short trace, which is a series of blocks */
    PACKED_IN_SEGMENTS = 2, /* that of a long one, which has the raw format's chunks, and an index */
    PACKED_VERSION = PACKED_IN_SEGMENTS,
    PACKED_MOST_BLOCK_BYTES = 1 << 20, /* of records */
    PACKED_NO_STATUS = -1
};

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t header_bytes; /* includes the raw file's header, which follows this one */
    uint32_t raw_header_offset;
    int32_t wait_status; /* as waitpid() gave it to `record`, or PACKED_NO_STATUS */
    uint64_t file_bytes; /* If the file is shorter, it was truncated. */
} PackedFile;

typedef enum {
    PACKED_RECORDS = 0,
    PACKED_COLUMNS = 1
} PackedEncoding;

/* A block's header. One zstd frame follows it. */
typedef struct {
    uint32_t magic;
    uint16_t kind;     /* KspanChunkKind */
    uint16_t encoding; /* PackedEncoding */
    uint32_t frame_bytes;
    uint32_t record_bytes, record_count;
    int32_t thread; /* of a host block's first record */
} PackedBlock;

enum {
    PACKED_THREAD = KSPAN_FIRST_ANALYZER_TYPE,
    PACKED_SYMBOL
};

/* The host records that follow belong to this thread. */
typedef struct {
    KspanHead head;
    int32_t thread;
} PackedThread;

/* The function at a return address. Where functions are inlined, one address has several records,
 * innermost first. */
typedef struct {
    KspanHead head;
    uint32_t object; /* the index of a KspanObject in the file */
    uint64_t address;
    uint32_t line;
    uint16_t function_length, file_length;
    char text[]; /* the function, the file, and then SourceFrame.overload up to a NUL or the end */
} PackedSymbol;

/* The kinds of chunks and blocks that only the analyzer writes. */
enum {
    PACKED_SYMBOLS = KSPAN_CHUNK_ANALYZER,
    PACKED_SEGMENT,    /* a chunk that holds a PackedSegment, its entries, and their frames */
    PACKED_STEPS,      /* a KspanFoundStep for each step of a segment, ranges too */
    PACKED_WINDOWS,    /* a copy of its KspanWindow records */
    PACKED_CHECKPOINT, /* the host records up to its end that still matter later; see earlier.h */
};

/* The causes of the steps that are ranges. Those that the PyTorch shim finds rank between the two. */
enum {
    PACKED_NAMED_STEP = 0,
    PACKED_STATED_STEP = 100
};

/* What a block or a segment covers. The ids wrap around, so the last may be below the first. */
typedef struct {
    uint64_t first_ns, last_ns;                   /* the first is above the last if no record has a time */
    uint32_t first_correlation, last_correlation; /* both are 0 if no record has one */
} PackedSpan;

enum {
    PACKED_IS_CLOSING = 1 << 0, /* It counts only once the file's header says that it is packed. */
    PACKED_HAS_CHECKPOINT = 1 << 1,
    PACKED_HAS_WINDOWS = 1 << 2,
    PACKED_HAS_COLLECTIVES = 1 << 3
};

/* A segment holds some megabytes of records, and says which. Together these are the file's index. */
typedef struct {
    uint32_t number;       /* from 1; a segment counts only if all before it are there */
    uint32_t last_release; /* It and those before it replace the raw chunks up to this KspanChunk.release. */
    uint32_t entry_count, traits;
    uint64_t record_count;
    PackedSpan host, device;
    uint64_t first_event_ns, last_event_ns; /* of the calls, ranges and device work alone */
    uint32_t step_count, step_cause;        /* Steps of a lower cause are not counted. */
    uint64_t first_step_ns, last_step_ns;   /* the starts of those steps */
    int64_t least_step, most_step;          /* their numbers; -1 stands for a step without one */
} PackedSegment;

typedef struct {
    PackedBlock block;
    uint64_t offset;   /* of its frame, from the start of the chunk */
    uint64_t sequence; /* of the raw chunk that its records were in */
    PackedSpan span;
} PackedEntry;

_Static_assert(sizeof(PackedSegment) == 128 && sizeof(PackedEntry) == 64, "the format is fixed");
_Static_assert(sizeof(PackedFile) == 32 && sizeof(PackedBlock) == 24, "the format is fixed");
_Static_assert(sizeof(PackedThread) == 8 && sizeof(PackedSymbol) == 24, "the format is fixed");

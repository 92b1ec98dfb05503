/* The packed trace file, which holds a raw file's records in compressed blocks, with the names of the
 * functions in its stacks. docs/packed-format.md describes it. */
#pragma once

#include "kernspan_format.h"

#define PACKED_MAGIC "KSPNPACK"
#define PACKED_BLOCK_MAGIC UINT32_C(0x4b4c4250) /* "PBLK" */

enum {
    PACKED_VERSION = 1,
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

_Static_assert(sizeof(PackedFile) == 32 && sizeof(PackedBlock) == 24, "the format is fixed");
_Static_assert(sizeof(PackedThread) == 8 && sizeof(PackedSymbol) == 24, "the format is fixed");

/* A process's stacks as they were recorded, which is as return addresses in binaries, and the functions at
 * those addresses. A packed file stores the functions. For a raw file they are looked up in the binaries
 * on this machine, provided that those have not changed since the run. call_paths.h turns the result into
 * the trace's stack tables. */
#pragma once

#include "base/id_map.h"
#include "import/native/records.h"
#include "model/symbols.h"

typedef struct {
    char *path;
    uint64_t bias, start, end, file_bytes, modified_unix_ns;
    uint8_t build_id[sizeof((KspanObject *)NULL)->build_id];
    size_t build_id_length;
    SymbolFile *symbols;
    bool open_attempted;
} Binary;

/* A distinct return address, with the frames that it resolves to. */
typedef struct {
    uint64_t address; /* relative to the binary's file, or the address in memory if there is no binary */
    uint32_t binary;  /* an index into RecordedStacks.binaries, or NONE */
    uint32_t first_frame, frame_count;
    bool resolved;
} ReturnSite;

typedef struct {
    uint32_t first, count; /* in RecordedStacks.stack_sites */
} Stack;

/* A zeroed RecordedStacks is empty. */
typedef struct RecordedStacks {
    bool symbols_stored; /* Set this for a packed file. No binary is opened then. */
    ARRAY(Binary) binaries;
    ARRAY(ReturnSite) sites;
    ARRAY(uint32_t) stack_sites;
    ARRAY(Stack) stacks;
    ARRAY(SourceFrame) frames;
    Names names; /* the functions and files of the frames */
    IdMap stack_index, site_index;
} RecordedStacks;

/* Processes a KspanObject, a KspanStack or a PackedSymbol, and skips other records. Returns false if the
 * record is malformed. */
bool stacks_define(RecordedStacks *stacks, const KspanHead *head);

/* Looks up the frames of the site at this index, and returns the site. It has no frames if the lookup
 * fails, or if it is in a system library. */
const ReturnSite *stacks_resolve(RecordedStacks *stacks, uint32_t index);

/* Appends a PackedSymbol for each frame of the site. */
void stacks_store_site(RecordedStacks *stacks, uint32_t index, Bytes *records);
void stacks_free(RecordedStacks *stacks);

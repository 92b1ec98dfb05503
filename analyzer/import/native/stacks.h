/* A process's binaries and stacks, and the functions at the stacks' addresses: those stored in a packed file,
 * or else those of the binaries on this machine, if they are still the ones that ran. */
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
    bool looked_for;
} Binary;

/* A return address. */
typedef struct {
    uint64_t address; /* in the binary's file; in memory if there is none */
    uint32_t binary;  /* or NONE */
    uint32_t first_frame, frame_count;
    bool resolved;
} Site;

typedef struct {
    uint32_t first, count; /* in Stacks.stack_sites */
} Stack;

/* Empty when zeroed. */
typedef struct {
    bool symbols_stored; /* set this for a packed file: no binary is opened then */
    ARRAY(Binary) binaries;
    ARRAY(Site) sites;
    ARRAY(uint32_t) stack_sites;
    ARRAY(Stack) stacks;
    ARRAY(SourceFrame) frames;
    Names names; /* of the frames */
    IdMap stack_index, site_index;
} Stacks;

/* Takes in an object, a stack or a stored symbol, and passes over other records. False if it is malformed. */
bool stacks_define(Stacks *stacks, const KspanHead *head);

/* The site at this index, with its frames known. It has none if it cannot be resolved. */
const Site *stacks_resolve(Stacks *stacks, uint32_t index);

/* Appends a PackedSymbol for each frame of the site. */
void stacks_store_site(Stacks *stacks, uint32_t index, Bytes *records);
void stacks_free(Stacks *stacks);

/* A process's file with an index of all its events, so that any stretch of it can be read alone. Pieces that
 * are in no stored segment are indexed in memory, which takes one pass over them. */
#pragma once

#include "base/id_map.h"
#include "import/native/indexer.h"
#include "kernspan_framework.h"

typedef struct {
    NativeFile file;
    char *path;
    Bytes definitions; /* with the ledger, and the symbols of its stacks */
    Bytes windows;
    size_t definition_count;

    /* The stored segments, then those that are made in memory for pieces that no longer change, and then
     * those for the rest. */
    FileSegments segments;
    size_t stored_count, settled_count;
    ARRAY(uint8_t *) blocks; /* the memory of the pieces that are in memory */
    size_t settled_blocks;

    /* These let indexed_file_update() go on where it stopped. */
    Indexer indexer;
    uint32_t settled_release;
    struct RecordedStacks *stacks;
    size_t stack_definitions;
    Bytes symbols;

    /* A ring's chunks up to this release count as overwritten, except for those with captured graphs. */
    uint32_t forgotten_release;
    uint64_t forgotten_until_ns;
    IdMap capture_releases;
} IndexedFile;

/* It takes over the file. Nothing is read until the first update. */
IndexedFile indexed_file_new(NativeFile file, const char *path);
void indexed_file_free(IndexedFile *indexed);

/* Indexes what is new. The file's pieces must have been listed. */
bool indexed_file_update(IndexedFile *indexed, Error *error);

/* For a ring: later updates leave out the chunks that end before this time. */
void indexed_file_forget_before(IndexedFile *indexed, uint64_t time_ns);

/* Appends the records of a segment's blocks of this kind. A damaged block adds none. */
bool segment_read(const NativeFile *file, const FileSegment *segment, uint16_t kind, Bytes *records,
                  Error *error);

/* Returns the first of the segments whose records are needed to know what is left at this time, and adds the
 * checkpoint before it. Returns NONE if that cannot be read. */
size_t segments_load_checkpoint(const NativeFile *file, const FileSegments *segments, uint64_t time_ns,
                                Earlier *earlier, Error *error);

/* Returns what is left after all the segments, or NULL if they cannot be read. */
Earlier *segments_replay(const NativeFile *file, const FileSegments *segments, Error *error);

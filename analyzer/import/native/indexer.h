/* Works out what the index says about a file's blocks and segments. It is given the records of one block
 * after another, roughly in the order of time, and strictly so for each thread. */
#pragma once

#include "import/native/earlier.h"
#include "import/native/file.h"
#include "import/native/record_times.h"

enum {
    SEGMENT_RECORD_BYTES = 8 << 20,
    SEGMENT_EXTRAS = 3 /* the kinds of block from PACKED_STEPS on */
};

/* A segment's head, and the records of each kind of block that it adds to its events. */
typedef struct {
    PackedSegment head;
    Bytes extras[SEGMENT_EXTRAS];
} SegmentIndex;

typedef struct {
    Earlier *earlier; /* NULL if no checkpoints are made */
    bool is_ring;
    uint64_t last_launch_ns; /* of a launch whose work will come */
    bool saw_capture;        /* in the last block */
    SegmentIndex segment;    /* the one being filled */
    uint64_t record_bytes;   /* of that one */
    uint64_t records_since_checkpoint, checkpoint_records;
    RecordTime last_step;
    int32_t last_step_thread;
} Indexer;

/* It takes over `earlier`, which has the records of the segments before. */
Indexer indexer_new(const KspanFile *header, Earlier *earlier);
void indexer_free(Indexer *indexer);

/* The records are those of one thread, or of the device. */
PackedSpan indexer_add(Indexer *indexer, uint16_t kind, int32_t thread, Records records);

/* Ends a segment. The caller numbers it, and frees the result. */
SegmentIndex indexer_end_segment(Indexer *indexer);
void segment_index_free(SegmentIndex *index);

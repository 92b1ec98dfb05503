/* The host records from before some time that still matter after it:
 *
 * - the calls and ranges that are open at that time;
 * - the allocations that are alive, with their kinds;
 * - the calls that were captured into graphs, with the graphs' nodes;
 * - the first call from each stack, which the operators that are made from stacks need, and from each
 * communicator;
 * - the ranges around all of those, which say whose they are.
 *
 * For example, of these records only the first, second and fifth matter at the time 100:
 *
 *     range "load" 0..20, cudaMalloc(A) 5, cudaMalloc(B) 8, cudaFree(B) 15, range "epoch" 30..900, launch 40
 *
 * A stretch of a long trace begins with them. The index stores them now and then as a checkpoint, so that a
 * reader need not start from the beginning.
 *
 * Each thread's records must come in their order, but the threads may be far apart. So for each address the
 * event with the latest time wins, and frees are remembered for a while too. */
#pragma once

#include "import/native/records.h"

typedef struct Earlier Earlier;

#define NO_END_NS UINT64_MAX

/* It will be given the records that start before `until_ns`. For an index, that is NO_END_NS. */
Earlier *earlier_new(uint64_t until_ns);
void earlier_free(Earlier *earlier);

void earlier_begin_thread(Earlier *earlier, int32_t thread);

/* A PackedThread record changes the thread. */
void earlier_add(Earlier *earlier, const KspanHead *head);
void earlier_add_all(Earlier *earlier, int32_t thread, Records records);

/* When the detached range with this id began, or 0 if it is not open. */
uint64_t earlier_detached_start_ns(const Earlier *earlier, uint64_t id);

/* Both append the records by thread, each thread after a PackedThread, and return how many they are. The
 * first flags those that have ended as KSPAN_BACKGROUND. The second is for earlier_add(), and forgets what it
 * leaves out. */
size_t earlier_write(Earlier *earlier, Bytes *records);
size_t earlier_write_checkpoint(Earlier **earlier, Bytes *records);

/* Packs a run's traces while their processes write them, on a thread of `record`.
 *
 * A process lists each chunk that it has filled. Once those hold enough, they are packed into a segment at
 * the end of the same file, and the process may use their space again. So the file grows at the packed rate,
 * and at every moment each record is in a segment or in a raw chunk. */
#pragma once

#include <stdint.h>

typedef struct LivePack LivePack;

/* Returns NULL if no thread can be started. Like any failure here, that only leaves more to pack at the end.
 */
LivePack *live_pack_start(const char *folder, uint64_t run_start_unix_ns);
void live_pack_stop(LivePack *pack);

/* A run's folder: the traces in it, and the claims that let the `record` commands of many ranks share it.
 *
 * Under mpirun, each rank runs its own `record`, and each must replace its own old traces without touching
 * those that other ranks have just begun. So each `record` creates a claim, a hidden file, and keeps
 * it locked while it runs. For example, ".record-2-of-4-1700000000000000000" is the claim of rank 2 of 4,
 * which started at that time in nanoseconds. Every trace holds the same start time in its header, which links
 * it to its claim.
 *
 * A claim with another rank and the same number of ranks belongs to a peer. Rank 2 of 4 leaves the traces of
 * ranks 0, 1 and 3 of 4 alone. It refuses, or with --force removes, all other traces. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "kernspan_format.h"

typedef struct {
    char *path;
    KspanFile header;
    int64_t bytes;
    bool packed, running;
    bool compressed; /* by another tool, such as gzip */
} FolderTrace;

typedef struct {
    char *path;
    int rank, ranks; /* `ranks` is 0 if the launcher does not give it */
    uint64_t run_start_unix_ns;
    bool held; /* its `record` is still running */
} FolderClaim;

typedef struct {
    ARRAY(FolderTrace) traces;
    ARRAY(FolderClaim) claims;
    size_t other_files; /* does not count hidden or empty files */
} Folder;

bool folder_list(const char *path, Folder *folder, Error *error);
void folder_free(Folder *folder);

typedef enum {
    CLAIM_NEW,     /* fail if an earlier run's traces are there */
    CLAIM_REPLACE, /* remove the earlier run's traces, and nothing else */
    CLAIM_APPEND   /* keep everything that is there */
} ClaimMode;

typedef struct {
    FolderClaim file;
    int descriptor;
    bool made_folder;
} Claim;

/* Prepares the folder for this `record`, and creates its claim. */
bool folder_claim(const char *path, ClaimMode mode, Claim *claim, Error *error);

/* Unlocks the claim. A rank of a larger job that recorded something leaves its claim file for later runs. A
 * lone `record` that recorded nothing also removes the folder, if it created it. */
void folder_release(const char *path, Claim *claim, bool recorded);

/* The folder of the run that a verb follows: the one that the user names, or else KERNSPAN_OUTPUT, or the
 * default. */
const char *folder_or_default(const char *named);

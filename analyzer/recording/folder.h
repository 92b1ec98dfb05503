/* A run's folder: the traces in it, and the claims that let the `record`s of many ranks share it.
 *
 * A claim is an empty hidden file whose name holds a rank, the number of ranks and a run's start. Every trace
 * file holds its run's start too, so a claim tells which of them are one `record`'s. Its `record` keeps it
 * locked. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "kernspan_format.h"

typedef struct {
    char *path;
    KspanFile header;
    int64_t bytes;
    bool packed, running;
} FolderTrace;

typedef struct {
    char *path;
    int rank, ranks;
    uint64_t run_start_unix_ns;
    bool held;
} FolderClaim;

typedef struct {
    ARRAY(FolderTrace) traces;
    ARRAY(FolderClaim) claims;
    size_t other_files; /* hidden and empty ones aside */
} Folder;

bool folder_list(const char *path, Folder *folder, Error *error);
void folder_free(Folder *folder);

typedef enum {
    CLAIM_NEW,     /* refuse what an earlier run left */
    CLAIM_REPLACE, /* remove the earlier run's traces, and nothing else */
    CLAIM_APPEND   /* leave all as it is */
} ClaimMode;

typedef struct {
    FolderClaim name;
    int descriptor;
    bool made_folder;
} Claim;

/* Makes the folder ready for this process's run, which is one rank's if a launcher started it. */
bool folder_claim(const char *path, ClaimMode mode, Claim *claim, Error *error);

/* With nothing recorded, a folder that the claim made is removed again. */
void folder_release(const char *path, Claim *claim, bool recorded);

#include "recording/folder.h"

#include "base/clock.h"
#include "import/native/file.h"
#include "import/preview.h"
#include "internal_launchers.h"
#include "kernspan_run.h"
#include "recording/pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_NAME ".record-%d-of-%d-%" PRIu64

static bool is_locked(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool locked = descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (descriptor >= 0)
        close(descriptor);
    return locked;
}

static bool read_compressed(char *path, int64_t bytes, FolderTrace *trace)
{
    Preview preview = preview_file(path, true);
    bool is_trace = preview.kind == PREVIEW_NATIVE && !preview.problem;
    *trace = (FolderTrace){path, preview.native.header, bytes, preview.native.packed, .compressed = true};
    free(preview.problem);
    return is_trace;
}

static bool read_trace(char *path, FolderTrace *trace)
{
    struct stat status;
    NativeFile file;
    Error unused;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (!native_file_open(&file, path, &unused))
        return read_compressed(path, status.st_size, trace);
    *trace = (FolderTrace){path, file.header, (int64_t)file.bytes, file.packed, file.running, false};
    native_file_close(&file);
    return true;
}

static void list_file(Folder *folder, char *path)
{
    FolderTrace trace;
    struct stat status;
    if (read_trace(path, &trace)) {
        *array_push(&folder->traces) = trace;
        return;
    }
    folder->other_files += lstat(path, &status) == 0 && (status.st_size > 0 || !S_ISREG(status.st_mode));
    free(path);
}

static void list_claim(Folder *folder, char *path, const char *name)
{
    FolderClaim claim = {.path = path};
    if (sscanf(name, CLAIM_NAME, &claim.rank, &claim.ranks, &claim.run_start_unix_ns) == 3) {
        claim.held = is_locked(path);
        *array_push(&folder->claims) = claim;
    } else {
        free(path);
    }
}

/* A `record` creates its claim before its traces. This lists the traces first and the claims second, so it
 * never sees a new trace without its claim. */
bool folder_list(const char *path, Folder *folder, Error *error)
{
    *folder = (Folder){0};
    for (int hidden = 0; hidden <= 1; hidden++) {
        DIR *listing = opendir(path);
        if (!listing) {
            error_set(error, "%s: %s", path, strerror(errno));
            folder_free(folder);
            return false;
        }
        for (const struct dirent *entry; (entry = readdir(listing));) {
            if (hidden && entry->d_name[0] == '.')
                list_claim(folder, memory_format("%s/%s", path, entry->d_name), entry->d_name);
            else if (!hidden && entry->d_name[0] != '.')
                list_file(folder, memory_format("%s/%s", path, entry->d_name));
        }
        closedir(listing);
    }
    return true;
}

void folder_free(Folder *folder)
{
    ARRAY_FOR_EACH (trace, &folder->traces)
        free(trace->path);
    ARRAY_FOR_EACH (claim, &folder->claims)
        free(claim->path);
    array_free(&folder->traces);
    array_free(&folder->claims);
}

/* Without a launcher, this `record` is rank 0 of 1. */
static FolderClaim own_rank(void)
{
    KspanRank found = kspan_launcher_rank(getenv, true);
    if (found.rank < 0)
        return (FolderClaim){.ranks = 1};
    return (FolderClaim){.rank = found.rank, .ranks = found.ranks > 0 ? found.ranks : 0};
}

static bool is_peer(const FolderClaim *claim, const FolderClaim *own)
{
    return own->ranks != 1 && claim->ranks == own->ranks && claim->rank != own->rank;
}

/* A peer's traces never conflict, even if they are from an earlier run, because that peer replaces them
 * itself. */
static bool conflicts(const Folder *folder, const FolderTrace *trace, const FolderClaim *own)
{
    ARRAY_FOR_EACH (claim, &folder->claims)
        if (claim->run_start_unix_ns == trace->header.run_start_unix_ns && is_peer(claim, own))
            return false;
    return true;
}

static bool check_conflicts(const char *path, const Folder *folder, ClaimMode mode, const FolderClaim *own,
                            Error *error)
{
    bool busy = false, taken = false;
    ARRAY_FOR_EACH (claim, &folder->claims)
        busy |= claim->held && !is_peer(claim, own);
    ARRAY_FOR_EACH (trace, &folder->traces) {
        if (conflicts(folder, trace, own)) {
            taken = true;
            busy |= trace->running;
        }
    }
    if (busy)
        return error_set(error, "%s is being recorded into; name another folder with -o, or pass --append",
                         path);
    if (taken && mode == CLAIM_NEW)
        return error_set(error, "%s already exists; pass --force to replace it", path);
    if (folder->other_files && mode == CLAIM_NEW && own->ranks == 1)
        return error_set(error, "%s already exists and holds other files; pass --force to record beside them",
                         path);
    return true;
}

static bool remove_file(const char *path, Error *error)
{
    return unlink(path) == 0 || errno == ENOENT ||
           error_set(error, "cannot replace %s: %s", path, strerror(errno));
}

static bool remove_conflicts(const char *path, const Folder *folder, const FolderClaim *own, Error *error)
{
    ARRAY_FOR_EACH (trace, &folder->traces) {
        if (!conflicts(folder, trace, own))
            continue;
        if (!remove_file(trace->path, error))
            return false;
        char *temporary = memory_format("%s/.%s" PACK_SUFFIX, path, strrchr(trace->path, '/') + 1);
        unlink(temporary);
        free(temporary);
    }
    ARRAY_FOR_EACH (claim, &folder->claims)
        if (!is_peer(claim, own))
            unlink(claim->path);
    return true;
}

/* The path is a file instead of a folder. It may be replaced only if it is a trace. */
static bool remove_trace_file(const char *path, ClaimMode mode, Error *error)
{
    FolderTrace trace;
    if (!read_trace((char *)path, &trace))
        return error_set(
            error, "%s already exists and is not a trace, so it is not replaced; name another folder with -o",
            path);
    if (mode != CLAIM_REPLACE || trace.running)
        return error_set(error, "%s already exists; %s", path,
                         trace.running ? "it is being recorded into" : "pass --force to replace it");
    return remove_file(path, error);
}

static bool make_folders(const char *path, bool *made, Error *error)
{
    char *parent = memory_copy_text(path, strlen(path));
    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
        *slash = '\0';
        mkdir(parent, ACCESSPERMS);
        *slash = '/';
    }
    free(parent);
    *made = mkdir(path, ACCESSPERMS) == 0;
    return *made || errno == EEXIST || error_set(error, "cannot make %s: %s", path, strerror(errno));
}

static bool create_claim(const char *path, Claim *claim, Error *error)
{
    FolderClaim *file = &claim->file;
    file->run_start_unix_ns = clock_now_ns(CLOCK_REALTIME);
    file->path = memory_format("%s/" CLAIM_NAME, path, file->rank, file->ranks, file->run_start_unix_ns);
    claim->descriptor = open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (claim->descriptor < 0) {
        error_set(error, "cannot write in %s: %s", path, strerror(errno));
        free(file->path);
        return false;
    }
    flock(claim->descriptor, LOCK_EX);
    return true;
}

bool folder_claim(const char *path, ClaimMode mode, Claim *claim, Error *error)
{
    struct stat status;
    Folder folder;
    *claim = (Claim){.file = own_rank()};
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && !remove_trace_file(path, mode, error))
        return false;
    if (!make_folders(path, &claim->made_folder, error))
        return false;
    if (mode == CLAIM_APPEND)
        return create_claim(path, claim, error);
    if (!folder_list(path, &folder, error))
        return false;
    bool claimed = check_conflicts(path, &folder, mode, &claim->file, error) &&
                   remove_conflicts(path, &folder, &claim->file, error) && create_claim(path, claim, error);
    folder_free(&folder);
    return claimed;
}

/* The processes tell each other of slow steps in a file, which is of no use once all have ended. */
static void remove_slow_steps_if_last(const char *path, const Claim *claim)
{
    char *slow_steps = memory_format("%s/" KSPAN_SLOW_STEPS_NAME, path);
    Folder folder;
    Error unused;
    flock(claim->descriptor, LOCK_UN);
    if (access(slow_steps, F_OK) == 0 && folder_list(path, &folder, &unused)) {
        bool is_used = false;
        ARRAY_FOR_EACH (other, &folder.claims)
            is_used |= other->held;
        ARRAY_FOR_EACH (trace, &folder.traces)
            is_used |= trace->running;
        if (!is_used)
            unlink(slow_steps);
        folder_free(&folder);
    }
    free(slow_steps);
}

void folder_release(const char *path, Claim *claim, bool recorded)
{
    bool alone = claim->file.ranks == 1;
    remove_slow_steps_if_last(path, claim);
    if (alone || !recorded)
        unlink(claim->file.path);
    close(claim->descriptor);
    free(claim->file.path);
    if (alone && !recorded && claim->made_folder)
        rmdir(path);
}

const char *folder_or_default(const char *named)
{
    const char *preset = getenv(KSPAN_ENV_OUTPUT);
    return named ?: preset && *preset ? preset : KSPAN_DEFAULT_OUTPUT;
}

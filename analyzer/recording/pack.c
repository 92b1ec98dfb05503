#include "recording/pack.h"

#include "recording/pack_steps.h"
#include "recording/packed_blocks.h"
#include "recording/packed_segments.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_UNINDEXED_SEGMENTS = 2, /* A file with no more records than these would hold needs no index. */
    MOST_HOLES_DIVISOR = 10      /* A file is copied if more than this part of it would be holes. */
};

/* A temporary file that an earlier attempt left is reused. If that attempt is still running, it holds the
 * lock. */
static bool claim_temporary(int descriptor, const char *temporary, const NativeFile *file, Error *error)
{
    struct stat raw, opened, named;
    if (descriptor < 0 || fstat(file->descriptor, &raw) != 0)
        return error_set(error, "%s", strerror(errno));
    if ((flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        fstat(descriptor, &opened) != 0 || stat(temporary, &named) != 0 || opened.st_ino != named.st_ino)
        return error_set(error, "another process is packing it");
    fchmod(descriptor, raw.st_mode & ACCESSPERMS);
    return opened.st_size == 0 || ftruncate(descriptor, 0) == 0 || error_set(error, "%s", strerror(errno));
}

static bool write_packed(const NativeFile *file, int descriptor, const PackOptions *options, Error *error)
{
    bool needs_index =
        file->segments.count > 0 || file->bytes > MOST_UNINDEXED_SEGMENTS * segment_record_bytes();
    return (needs_index ? packed_segments_write : packed_blocks_write)(file, descriptor, options, error) &&
           pack_sync(descriptor, error);
}

static bool suits_packing_in_place(const NativeFile *file)
{
    uint64_t packed_bytes = 0;
    ARRAY_FOR_EACH (segment, &file->segments)
        packed_bytes += segment->bytes;
    return file->bytes - packed_bytes <= file->bytes / MOST_HOLES_DIVISOR;
}

static bool pack_in_place(const char *path, const NativeFile *file, const PackOptions *options, Error *error)
{
    NativeFile writable = *file;
    writable.descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (writable.descriptor < 0)
        return error_set(error, "%s", strerror(errno));
    bool packed = packed_segments_close_in_place(&writable, path, options, error);
    close(writable.descriptor);
    return packed;
}

/* The temporary file also keeps others from packing the file while it is packed in place. */
static bool pack_listed(const char *path, const NativeFile *file, const PackOptions *options, Error *error)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char *temporary = memory_format("%.*s.%s" PACK_SUFFIX, (int)(name - path), path, name);
    int descriptor = open(temporary, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    bool claimed = claim_temporary(descriptor, temporary, file, error),
         in_place = options->may_work_in_place && suits_packing_in_place(file);
    bool packed =
        claimed && (in_place ? pack_in_place(path, file, options, error)
                             : write_packed(file, descriptor, options, error) &&
                                   (rename(temporary, path) == 0 || error_set(error, "%s", strerror(errno))));
    if (claimed && (in_place || !packed))
        unlink(temporary);
    if (descriptor >= 0)
        close(descriptor);
    free(temporary);
    return packed;
}

static bool is_complete(NativeFile *file, Error *error)
{
    if (file->running)
        return error_set(error, "process %d is still writing it", file->header.pid);
    return native_file_list_pieces(file, error) &&
           (!file->truncated || error_set(error, "it is truncated or damaged"));
}

bool pack_file(const char *path, const PackOptions *options, Error *error)
{
    NativeFile file;
    if (!native_file_open(&file, path, error))
        return false;
    bool packed = file.packed || (is_complete(&file, error) && pack_listed(path, &file, options, error));
    native_file_close(&file);
    return packed;
}

#include "recording/live_pack.h"

#include "base/clock.h"
#include "base/names.h"
#include "base/text.h"
#include "kernspan_run.h"
#include "recording/segment_writer.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROUND_NS = 50000000,
    SEARCH_NS = 200000000, /* between two searches for new files */
    SEARCH_DIVISOR = 100,  /* In a large folder, searching takes at most this part of the time. */
    NICENESS = 5
};

typedef struct {
    char *path;
    NativeFile file;
    KspanFile *header; /* mapped, and shared with the process */
    SegmentWriter writer;
} LiveFile;

struct LivePack {
    const char *folder;
    uint64_t run_start_unix_ns;
    char prefix[HOST_NAME_MAX +
                2]; /* A process on another machine does not share our mapping of its header. */
    Names judged;
    ARRAY(LiveFile) files;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop_asked;
    bool stops;
};

static bool is_stopping(const LivePack *pack)
{
    return __atomic_load_n(&pack->stops, __ATOMIC_RELAXED);
}

static void follow_file(LivePack *pack, const char *name)
{
    LiveFile live = {.path = memory_format("%s/%s", pack->folder, name)};
    const KspanFile *header = &live.file.header;
    Error unused;
    int descriptor = open(live.path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    bool is_open = descriptor >= 0 && native_file_adopt(&live.file, descriptor, &unused);
    bool suits = is_open && !live.file.packed && header->run_start_unix_ns == pack->run_start_unix_ns &&
                 !header->keep_last_bytes && header->optional_features & KSPAN_FEATURE_RELEASES;
    live.header =
        suits ? mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) : MAP_FAILED;
    if (live.header == MAP_FAILED) {
        if (is_open)
            native_file_close(&live.file);
        free(live.path);
        return;
    }
    live.writer = segment_writer_new(&live.file, earlier_new(NO_END_NS), descriptor, &live.header->end_bytes);
    *array_push(&pack->files) = live;
}

static void leave_file(LiveFile *live)
{
    segment_writer_free(&live->writer);
    munmap(live->header, sizeof *live->header);
    native_file_close(&live->file);
    free(live->path);
}

static void find_files(LivePack *pack)
{
    DIR *listing = opendir(pack->folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        size_t known = names_limit(&pack->judged);
        if (text_starts_with(entry->d_name, pack->prefix) &&
            text_has_suffix(entry->d_name, strlen(entry->d_name), KSPAN_SUFFIX) &&
            fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
            (uint64_t)status.st_size > segment_record_bytes() &&
            names_add(&pack->judged, entry->d_name) >= known)
            follow_file(pack, entry->d_name);
    }
    if (listing)
        closedir(listing);
}

/* Lists the chunks that were released since the last call, newest first. */
static bool list_released(const LiveFile *live, FilePieces *chunks, Error *error)
{
    uint64_t offset = __atomic_load_n(&live->header->last_release_offset, __ATOMIC_ACQUIRE);
    for (uint32_t later = UINT32_MAX; offset && later > live->writer.next_release + 1;) {
        KspanChunk chunk;
        if (!native_file_read_at(&live->file, offset, &chunk, sizeof chunk, error))
            return false;
        /* If the newest is already packed, its space may hold another chunk by now. */
        if (later == UINT32_MAX &&
            (chunk.magic != KSPAN_CHUNK_MAGIC || chunk.release <= live->writer.next_release))
            return true;
        if (chunk.magic != KSPAN_CHUNK_MAGIC || chunk.bytes < sizeof chunk ||
            (later != UINT32_MAX && chunk.release != later - 1))
            return error_set(error, "the list of chunks is damaged");
        *array_push(chunks) = (FilePiece){.offset = offset + sizeof chunk,
                                          .sequence = chunk.sequence,
                                          .stored_bytes = chunk.bytes - sizeof chunk,
                                          .release = chunk.release,
                                          .thread = chunk.kind == KSPAN_CHUNK_HOST ? chunk.thread : 0,
                                          .kind = chunk.kind};
        later = chunk.release;
        offset = chunk.previous_release_offset;
    }
    /* A header that was read while it changed may have ended the list early. The next round reads it again.
     */
    if (chunks->count && chunks->items[chunks->count - 1].release != live->writer.next_release + 1)
        chunks->count = 0;
    return true;
}

/* A reader holds the lock for as long as it needs the chunks that it has listed. */
static void allow_reuse(LiveFile *live)
{
    if (live->header->reusable_releases == live->writer.last_release)
        return;
    int lock = native_folder_lock(live->path, LOCK_EX | LOCK_NB);
    if (lock < 0)
        return;
    __atomic_store_n(&live->header->reusable_releases, live->writer.last_release, __ATOMIC_RELEASE);
    close(lock);
}

/* Returns false if there is no more to do for the file. */
static bool pack_released(const LivePack *pack, LiveFile *live)
{
    Error unused;
    FilePieces chunks = {0};
    bool good = native_file_refresh(&live->file, &unused) && !live->file.packed &&
                list_released(live, &chunks, &unused);
    if (chunks.count)
        __atomic_fetch_or(&live->header->required_features, KSPAN_FEATURE_SEGMENTS, __ATOMIC_RELEASE);
    for (size_t i = chunks.count; good && i-- > 0 && !is_stopping(pack);) {
        good = segment_writer_add(&live->writer, &live->file, &chunks.items[i], &unused);
        allow_reuse(live);
    }
    allow_reuse(live);
    array_free(&chunks);
    return good && live->file.running;
}

static bool wait_a_round(LivePack *pack)
{
    int64_t until_ns = clock_now_ns(CLOCK_REALTIME) + ROUND_NS;
    pthread_mutex_lock(&pack->lock);
    if (!is_stopping(pack))
        pthread_cond_timedwait(&pack->stop_asked, &pack->lock,
                               &(struct timespec){until_ns / 1000000000, until_ns % 1000000000});
    pthread_mutex_unlock(&pack->lock);
    return !is_stopping(pack);
}

static void *work(void *context)
{
    LivePack *pack = context;
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + NICENESS);
    for (int64_t search_ns = 0; wait_a_round(pack);) {
        int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
        if (now_ns >= search_ns) {
            int64_t used_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
            find_files(pack);
            used_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
            search_ns =
                now_ns + (used_ns * SEARCH_DIVISOR > SEARCH_NS ? used_ns * SEARCH_DIVISOR : SEARCH_NS);
        }
        size_t kept = 0;
        ARRAY_FOR_EACH (live, &pack->files)
            if (pack_released(pack, live))
                pack->files.items[kept++] = *live;
            else
                leave_file(live);
        pack->files.count = kept;
    }
    return NULL;
}

LivePack *live_pack_start(const char *folder, uint64_t run_start_unix_ns)
{
    LivePack *pack = memory_new(1, sizeof *pack);
    *pack = (LivePack){folder, run_start_unix_ns, .lock = PTHREAD_MUTEX_INITIALIZER,
                       .stop_asked = PTHREAD_COND_INITIALIZER};
    gethostname(pack->prefix, HOST_NAME_MAX);
    pack->prefix[strlen(pack->prefix)] = '-';
    if (pthread_create(&pack->thread, NULL, work, pack) == 0)
        return pack;
    free(pack);
    return NULL;
}

void live_pack_stop(LivePack *pack)
{
    if (!pack)
        return;
    pthread_mutex_lock(&pack->lock);
    __atomic_store_n(&pack->stops, true, __ATOMIC_RELAXED);
    pthread_cond_signal(&pack->stop_asked);
    pthread_mutex_unlock(&pack->lock);
    pthread_join(pack->thread, NULL);
    ARRAY_FOR_EACH (live, &pack->files)
        leave_file(live);
    array_free(&pack->files);
    names_free(&pack->judged);
    free(pack);
}

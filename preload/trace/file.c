#include "trace/file.h"

#include "base/options.h"
#include "kernspan_run.h"
#include "trace/ring.h"
#include "trace/spare_chunks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MAX_RECORD_BYTES = 256 * 1024,
    MAX_NAME_ATTEMPTS = 100000,
    POPULATE_WRITE = 23 /* MADV_POPULATE_WRITE, of Linux 5.14 */
};

#define DROPS_EVENTS "events that do not fit are dropped, and counted"

static KspanFile placeholder_header;
KspanFile *file_header = &placeholder_header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    char path[PATH_MAX + 128];
    int descriptor;
    struct stat identity;
    uint32_t releases;
    bool exists, warned;
} file = {.descriptor = -1};

static bool write_zeros(int descriptor, uint64_t offset, size_t bytes)
{
    static char zeros[1024 * 1024];
    while (bytes) {
        ssize_t written =
            pwrite(descriptor, zeros, bytes < sizeof zeros ? bytes : sizeof zeros, (off_t)offset);
        if (written < 0 && errno != EINTR)
            return false;
        offset += written > 0 ? (size_t)written : 0;
        bytes -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

static bool reserve(int descriptor, uint64_t offset, size_t bytes)
{
    /* Writing past the file size limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    /* Unlike fallocate, writing zeros works on every file system. It also fills the page cache in large
     * pieces, which halves the cost of writing a record. */
    return write_zeros(descriptor, offset, bytes);
}

/* A file has the same layout on every machine, but a mapping must begin at one of the machine's pages, which
 * may have 16 or 64 KiB on Arm. So a mapping may include the end of the chunks before, which it never
 * touches. */
static size_t offset_in_page(uint64_t offset)
{
    return offset % (size_t)getpagesize();
}

static void *map(int descriptor, uint64_t offset, size_t bytes)
{
    size_t before = offset_in_page(offset);
    char *memory =
        mmap(NULL, before + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)(offset - before));
    return memory == MAP_FAILED ? NULL : memory + before;
}

static struct iovec mapping_of(Chunk chunk)
{
    size_t before = offset_in_page(chunk.offset);
    return (struct iovec){(char *)chunk.memory - before, before + chunk.bytes};
}

static void unmap(Chunk chunk)
{
    struct iovec mapping = mapping_of(chunk);
    munmap(mapping.iov_base, mapping.iov_len);
}

static void make_folders(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    mkdir(path, 0777);
}

static int create_unused_name(int pid)
{
    char host[65] = "", suffix[16] = "";
    gethostname(host, sizeof host - 1);
    for (char *slash; (slash = strchr(host, '/'));)
        *slash = '_';
    for (int attempt = 1; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        snprintf(file.path, sizeof file.path, "%s/%s-%d%s" KSPAN_SUFFIX, options.output,
                 host[0] && host[0] != '.' ? host : "host", pid, suffix);
        int descriptor = open(file.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
        snprintf(suffix, sizeof suffix, "-%d", attempt);
    }
    return -1;
}

static void warn_once(const char *consequence)
{
    static char text[sizeof file.path + 256];
    if (!file.warned)
        STORE(file_header->write_error, errno);
    snprintf(text, sizeof text, "cannot write %s: %s; %s", file.path, strerror(errno), consequence);
    if (!file.warned)
        print_message(text);
    file.warned = true;
}

static bool is_our_file(int descriptor)
{
    return descriptor_is_file(descriptor, &file.identity);
}

/* Reopens the file if necessary. The program may have closed our descriptor, and reused its number for a file
 * of its own. */
static bool ensure_open(void)
{
    if (is_our_file(file.descriptor))
        return true;
    file.descriptor = move_to_high_descriptor(open(file.path, O_RDWR | O_CLOEXEC));
    if (file.descriptor < 0 || is_our_file(file.descriptor))
        return file.descriptor >= 0;
    close(file.descriptor);
    file.descriptor = -1;
    errno = ESTALE;
    return false;
}

/* The flock shows readers that this process is alive. The header's mapping keeps the lock held, so closing a
 * descriptor cannot release it. A forked child does not inherit that mapping. */
static KspanFile *map_locked_header(int descriptor)
{
    while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR)
        continue;
    if (fstat(descriptor, &file.identity) != 0 || !reserve(descriptor, 0, KSPAN_PAGE))
        return NULL;
    KspanFile *header = map(descriptor, 0, KSPAN_PAGE);
    if (header)
        madvise(header, KSPAN_PAGE, MADV_DONTFORK);
    return header;
}

void file_create(const KspanFile *header)
{
    LOCKED(&lock);
    placeholder_header = *header;
    make_folders(options.output);
    int descriptor = create_unused_name(header->pid);
    KspanFile *mapped = descriptor < 0 ? NULL : map_locked_header(descriptor);
    if (!mapped)
        warn_once("this process is not recorded");
    if (descriptor >= 0)
        close(descriptor);
    if (!mapped) {
        if (descriptor >= 0)
            unlink(file.path);
        return;
    }
    *mapped = *header;
    mapped->version = KSPAN_VERSION;
    mapped->end_bytes = mapped->header_bytes = KSPAN_PAGE;
    ORDER_STORES();
    memcpy(mapped->magic, KSPAN_MAGIC, sizeof mapped->magic);
    STORE(file_header, mapped);
    file.exists = true;
    if (header->keep_last_bytes)
        ring_start(mapped);
}

/* `record` adds its segments to the same file, so the end moves atomically. After a failure it is moved back,
 * unless `record` has moved it on. */
static Chunk extend(size_t bytes)
{
    uint64_t end = ADD(file_header->end_bytes, bytes);
    Chunk chunk = {.offset = end - bytes, .bytes = (uint32_t)bytes};
    if (reserve(file.descriptor, chunk.offset, bytes))
        chunk.memory = map(file.descriptor, chunk.offset, bytes);
    if (!chunk.memory)
        __atomic_compare_exchange_n(&file_header->end_bytes, &end, chunk.offset, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE);
    return chunk;
}

/* A reader must stop seeing the old chunk before it is overwritten. */
static Chunk reuse(uint64_t offset, size_t bytes)
{
    Chunk chunk = {map(file.descriptor, offset, bytes), offset, (uint32_t)bytes, .is_reused = true};
    if (chunk.memory)
        STORE(chunk.memory->magic, 0);
    ORDER_STORES();
    return chunk;
}

static Chunk take_from_ring(ChunkRequest request)
{
    Chunk chunk = {0};
    errno = EFBIG;
    size_t bytes = ring_chunk_bytes(request);
    if (bytes && ring_may_grow(bytes) && (chunk = extend(bytes)).memory) {
        chunk.extent = ring_add(chunk.offset, bytes, request.life);
        return chunk;
    }
    uint64_t offset;
    struct Extent *extent = bytes ? ring_overwrite(request, &bytes, &offset) : NULL;
    if (extent && (chunk = reuse(offset, bytes)).memory)
        chunk.extent = extent;
    else if (extent)
        ring_release(extent, (ChunkContent){0});
    return chunk;
}

/* Sizes are powers of two, so that a packed chunk's space suits a later one. */
static Chunk take_from_end_or_spares(ChunkRequest request)
{
    size_t bytes = KSPAN_PAGE;
    while (bytes < request.wanted_bytes || bytes < request.least_bytes)
        bytes *= 2;
    uint64_t offset = spare_chunks_take(bytes, LOAD(file_header->reusable_releases));
    Chunk chunk = offset ? reuse(offset, bytes) : extend(bytes);
    return chunk.memory || bytes == request.least_bytes ? chunk : extend(request.least_bytes);
}

static Chunk allocate_chunk(KspanChunk *header, ChunkRequest request)
{
    LOCKED(&lock);
    Chunk chunk = {0};
    if (!file.exists)
        return chunk;
    request.least_bytes = round_up(request.least_bytes, KSPAN_PAGE);
    if (ensure_open())
        chunk = file_header->keep_last_bytes ? take_from_ring(request) : take_from_end_or_spares(request);
    if (!chunk.memory)
        warn_once(DROPS_EVENTS);
    chunk.taken_at = ring_bytes_taken();
    header->sequence = ADD(file_header->last_sequence, 1);
    return chunk;
}

/* Faulting in all pages with one call costs far less than one page fault for each. It also fails where a
 * store would raise SIGBUS: a large page may include space that `record` has taken and that a full disk
 * cannot give. */
static bool populate(Chunk chunk)
{
    struct iovec mapping = mapping_of(chunk);
    if (madvise(mapping.iov_base, mapping.iov_len, POPULATE_WRITE) == 0 || errno != EFAULT)
        return true;
    unmap(chunk);
    LOCKED(&lock);
    if (chunk.extent)
        ring_release(chunk.extent, (ChunkContent){0});
    errno = ENOSPC;
    warn_once(DROPS_EVENTS);
    return false;
}

Chunk file_take_chunk(KspanChunk header, ChunkRequest request)
{
    PRESERVE_THREAD_STATE;
    Chunk chunk = allocate_chunk(&header, request);
    if (!chunk.memory)
        return chunk;
    if (!populate(chunk))
        return (Chunk){0};
    if (chunk.is_reused)
        memset(chunk.memory, 0, chunk.bytes);
    header.bytes = chunk.bytes;
    header.header_bytes = sizeof header;
    *chunk.memory = header;
    STORE(chunk.memory->magic, KSPAN_CHUNK_MAGIC);
    return chunk;
}

/* Work is written some time after it has run, so a device chunk's time is read from its records. */
static uint64_t first_work_ns(const KspanChunk *chunk)
{
    uint64_t first_ns = UINT64_MAX;
    const char *end = (const char *)chunk + chunk->bytes;
    for (const KspanWork *work = (const void *)(chunk + 1);
         (const char *)(work + 1) <= end && work->head.words;
         work = (const void *)((const uint64_t *)work + work->head.words))
        first_ns = work->start_ns && work->start_ns < first_ns ? work->start_ns : first_ns;
    return first_ns;
}

/* `record` finds the chunks to pack by following this list back from the header. */
static void list_release(Chunk chunk)
{
    chunk.memory->previous_release_offset = file_header->last_release_offset;
    STORE(chunk.memory->release, ++file.releases);
    STORE(file_header->last_release_offset, chunk.offset);
    ADD(file_header->released_bytes, chunk.bytes);
    if (!file_header->keep_last_bytes)
        spare_chunks_add(chunk.offset, chunk.bytes, file.releases);
}

void file_release_chunk(Chunk chunk)
{
    if (!chunk.memory)
        return;
    PRESERVE_THREAD_STATE;
    bool is_device = chunk.memory->kind == KSPAN_CHUNK_DEVICE;
    ChunkContent content = {is_device && options.keep_slow_factor ? first_work_ns(chunk.memory) : 0,
                            chunk.has_capture};
    {
        LOCKED(&lock);
        if (is_device || chunk.memory->kind == KSPAN_CHUNK_HOST)
            list_release(chunk);
        if (chunk.extent)
            ring_release(chunk.extent, content);
    }
    unmap(chunk);
}

void file_expire_signatures(bool has_capture)
{
    LOCKED(&lock);
    ring_expire_signatures(has_capture);
}

void file_save_stretch(KspanSaved records[MOST_SAVED_STRETCHES], KspanSaved stretch)
{
    LOCKED(&lock);
    ring_save(records, stretch);
}

size_t file_max_record_bytes(void)
{
    size_t in_ring =
        file_header->keep_last_bytes ? ring_largest_chunk_bytes() - sizeof(KspanChunk) : SIZE_MAX;
    return in_ring < MAX_RECORD_BYTES ? in_ring : MAX_RECORD_BYTES;
}

void file_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    if (is_our_file(file.descriptor))
        close(file.descriptor);
    memset(&file, 0, sizeof file);
    file.descriptor = -1;
    file_header = &placeholder_header;
    ring_after_fork();
    spare_chunks_after_fork();
}

#include "trace/file.h"

#include "base/options.h"
#include "kernspan_run.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_RECORD_BYTES = 256 * 1024,
    /* With --keep-last, all chunks have the same size. There are many, so that each thread can hold one. */
    RING_CHUNKS = 512,
    MIN_RING_CHUNK_BYTES = 16 * 1024,
    MAX_RING_CHUNK_BYTES = 1024 * 1024,
    MAX_NAME_ATTEMPTS = 100000,
    POPULATE_WRITE = 23 /* MADV_POPULATE_WRITE, of Linux 5.14 */
};

/* A chunk that its writer has released, and that --keep-last may overwrite. */
typedef struct {
    uint64_t offset, released_ns;
} ReleasedChunk;

static KspanFile placeholder_header;
KspanFile *file_header = &placeholder_header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    char path[PATH_MAX + 128];
    int descriptor;
    struct stat identity;
    size_t page;
    uint64_t end, sequence;
    bool exists, warned;

    size_t ring_chunk; /* the size of every chunk with --keep-last; else 0 */
    uint64_t definitions_bytes;
    ReleasedChunk *released; /* a circular queue of released chunks, oldest first */
    size_t released_capacity, released_first, released_count;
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

static void *map(int descriptor, uint64_t offset, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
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
    snprintf(text, sizeof text, "cannot write %s: %s; %s", file.path, strerror(errno), consequence);
    if (!file.warned)
        print_message(text);
    file.warned = true;
}

static void start_ring(uint64_t limit)
{
    size_t chunk = limit / RING_CHUNKS;
    chunk = chunk < MIN_RING_CHUNK_BYTES   ? MIN_RING_CHUNK_BYTES
            : chunk > MAX_RING_CHUNK_BYTES ? MAX_RING_CHUNK_BYTES
                                           : chunk;
    file.ring_chunk = round_up(chunk, file.page);
    file.released = permanent_memory(limit / file.ring_chunk * sizeof *file.released);
    file.released_capacity = file.released ? limit / file.ring_chunk : 0;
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
    if (fstat(descriptor, &file.identity) != 0 || !reserve(descriptor, 0, file.page))
        return NULL;
    KspanFile *header = map(descriptor, 0, file.page);
    if (header)
        madvise(header, file.page, MADV_DONTFORK);
    return header;
}

void file_create(const KspanFile *header)
{
    LOCKED(&lock);
    placeholder_header = *header;
    file.page = (size_t)sysconf(_SC_PAGESIZE);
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
    mapped->header_bytes = (uint32_t)file.page;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memcpy(mapped->magic, KSPAN_MAGIC, sizeof mapped->magic);
    file_header = mapped;
    file.end = file.page;
    file.exists = true;
    if (header->keep_last_bytes)
        start_ring(header->keep_last_bytes);
}

static Chunk extend(size_t bytes)
{
    Chunk chunk = {.offset = file.end, .bytes = (uint32_t)bytes};
    if (reserve(file.descriptor, file.end, bytes))
        chunk.memory = map(file.descriptor, file.end, bytes);
    if (chunk.memory)
        file.end += bytes;
    return chunk;
}

static Chunk overwrite_oldest(void)
{
    ReleasedChunk oldest = file.released[file.released_first];
    Chunk chunk = {map(file.descriptor, oldest.offset, file.ring_chunk), oldest.offset,
                   (uint32_t)file.ring_chunk};
    if (!chunk.memory)
        return chunk;
    file.released_first = (file.released_first + 1) % file.released_capacity;
    file.released_count--;
    STORE(file_header->kept_from_ns, oldest.released_ns);
    STORE(chunk.memory->magic, 0);
    return chunk;
}

/* Gets a chunk for --keep-last: a new one while the file is below its limit, and after that the oldest
 * released one. Definitions are never overwritten, so they may use only half of the file. */
static Chunk take_from_ring(uint16_t kind, size_t min_bytes, bool *reused)
{
    uint64_t limit = file_header->keep_last_bytes;
    bool definitions = kind == KSPAN_CHUNK_DEFINITIONS;
    Chunk chunk = {0};
    errno = EFBIG;
    if (min_bytes > file.ring_chunk || (definitions && file.definitions_bytes >= limit / 2))
        return chunk;
    if (file.end + file.ring_chunk <= limit)
        chunk = extend(file.ring_chunk);
    *reused = !chunk.memory && file.released_count;
    if (*reused)
        chunk = overwrite_oldest();
    if (chunk.memory && definitions)
        file.definitions_bytes += chunk.bytes;
    return chunk;
}

static Chunk allocate_chunk(KspanChunk *header, size_t min_bytes, size_t wanted_bytes, bool *reused)
{
    LOCKED(&lock);
    Chunk chunk = {0};
    if (!file.exists)
        return chunk;
    min_bytes = round_up(min_bytes, file.page);
    if (!ensure_open())
        chunk.memory = NULL;
    else if (file.ring_chunk)
        chunk = take_from_ring(header->kind, min_bytes, reused);
    else if (wanted_bytes <= min_bytes || !(chunk = extend(round_up(wanted_bytes, file.page))).memory)
        chunk = extend(min_bytes);
    if (!chunk.memory)
        warn_once("events that do not fit are dropped, and counted");
    header->sequence = ++file.sequence;
    return chunk;
}

Chunk file_take_chunk(KspanChunk header, size_t min_bytes, size_t wanted_bytes)
{
    PRESERVE_THREAD_STATE;
    bool reused = false;
    Chunk chunk = allocate_chunk(&header, min_bytes, wanted_bytes, &reused);
    if (!chunk.memory)
        return chunk;
    /* Faulting in all pages with one call costs far less than one page fault for each. */
    madvise(chunk.memory, chunk.bytes, POPULATE_WRITE);
    if (reused)
        memset(chunk.memory, 0, chunk.bytes);
    header.bytes = chunk.bytes;
    header.header_bytes = sizeof header;
    *chunk.memory = header;
    STORE(chunk.memory->magic, KSPAN_CHUNK_MAGIC);
    return chunk;
}

void file_release_chunk(Chunk chunk)
{
    if (!chunk.memory)
        return;
    PRESERVE_THREAD_STATE;
    bool reusable = chunk.memory->kind != KSPAN_CHUNK_DEFINITIONS;
    munmap(chunk.memory, chunk.bytes);
    if (!reusable || !file.released_capacity)
        return;
    LOCKED(&lock);
    file.released[(file.released_first + file.released_count++) % file.released_capacity] =
        (ReleasedChunk){chunk.offset, now_ns()};
}

size_t file_max_record_bytes(void)
{
    return file.ring_chunk && file.ring_chunk <= MAX_RECORD_BYTES ? file.ring_chunk - sizeof(KspanChunk)
                                                                  : MAX_RECORD_BYTES;
}

void file_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    if (is_our_file(file.descriptor))
        close(file.descriptor);
    memset(&file, 0, sizeof file);
    file.descriptor = -1;
    file_header = &placeholder_header;
}

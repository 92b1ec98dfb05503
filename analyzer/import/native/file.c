#include "import/native/file.h"

#include "import/native/columns.h"
#include "import/native/native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zstd.h>

enum {
    LEAST_HEADER_BYTES = offsetof(KspanFile, end_bytes)
};

bool native_recognize(const void *first_bytes, size_t length)
{
    return length >= NATIVE_RECOGNIZE_BYTES &&
           (memcmp(first_bytes, KSPAN_MAGIC, NATIVE_RECOGNIZE_BYTES) == 0 ||
            memcmp(first_bytes, PACKED_MAGIC, NATIVE_RECOGNIZE_BYTES) == 0);
}

bool native_file_read_at(const NativeFile *file, uint64_t offset, void *buffer, size_t size, Error *error)
{
    if (file->memory) {
        memset(buffer, 0, size);
        if (offset < file->bytes)
            memcpy(buffer, file->memory + offset, size < file->bytes - offset ? size : file->bytes - offset);
        return true;
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file->descriptor, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return error_set(error, "byte %llu: %s", (unsigned long long)offset + done, strerror(errno));
        if (count == 0) {
            memset((char *)buffer + done, 0, size - done);
            break;
        }
        done += count > 0 ? count : 0;
    }
    /* A running process writes to the file's pages directly. On Arm, a later read could see older bytes. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return true;
}

static bool refuse_newer(const char *what, uint32_t number, Error *error)
{
    return error_set(error,
                     "it has %s %u, which kernspan " KERNSPAN_VERSION " does not know; use a newer kernspan",
                     what, number);
}

static bool read_header(NativeFile *file, Error *error)
{
    PackedFile packed;
    if (!native_file_read_at(file, 0, &packed, sizeof packed, error))
        return false;
    if (!native_recognize(packed.magic, sizeof packed.magic))
        return error_set(error, "not a kernspan trace");
    file->packed = memcmp(packed.magic, PACKED_MAGIC, sizeof packed.magic) == 0;
    if (file->packed && packed.version > PACKED_VERSION)
        return refuse_newer("packed format version", packed.version, error);
    uint64_t offset = file->packed ? packed.raw_header_offset : 0;
    if (file->bytes < offset + LEAST_HEADER_BYTES)
        return error_set(error, "the trace ends within its header, after %llu bytes",
                         (unsigned long long)file->bytes);
    if (!native_file_read_at(file, offset, &file->header, sizeof file->header, error))
        return false;
    file->first_piece_offset = file->packed ? packed.header_bytes : file->header.header_bytes;
    if (memcmp(file->header.magic, KSPAN_MAGIC, sizeof file->header.magic) != 0 || file->header.version == 0)
        return error_set(error, "the trace's header is damaged");
    if (file->header.version > KSPAN_VERSION)
        return refuse_newer("format version", file->header.version, error);
    uint32_t unknown = file->header.required_features & ~(uint32_t)KSPAN_FEATURE_SEGMENTS;
    if (unknown)
        return refuse_newer("required feature", __builtin_ctz(unknown), error);
    if (file->first_piece_offset < offset + LEAST_HEADER_BYTES)
        return error_set(error, "the trace's header is damaged");
    if (file->first_piece_offset < offset + sizeof file->header)
        memset((char *)&file->header + LEAST_HEADER_BYTES, 0, sizeof file->header - LEAST_HEADER_BYTES);
    file->has_chunks = !file->packed || packed.version == PACKED_IN_SEGMENTS;
    file->wait_status = file->packed ? packed.wait_status : PACKED_NO_STATUS;
    /* A process that is killed while it extends its file may leave a part of a page of zeros. */
    file->truncated =
        file->packed ? file->bytes < packed.file_bytes
                     : file->bytes % KSPAN_PAGE != 0 && !file->running && file->header.state != KSPAN_RUNNING;
    return true;
}

bool native_read_head(const void *first_bytes, size_t length, NativeHead *head, Error *error)
{
    NativeFile file = {.memory = first_bytes, .bytes = length};
    bool good = read_header(&file, error);
    *head = (NativeHead){file.header, file.packed};
    return good;
}

/* On a file system without locks, a process counts as alive if it has updated its header recently. */
static bool seems_alive(const KspanFile *header)
{
    enum {
        SILENT_S = 10
    };
    uint64_t last_heartbeat_s = (header->start_unix_ns + header->alive_ns - header->start_ns) / 1000000000;
    return header->state == KSPAN_RUNNING && last_heartbeat_s + SILENT_S > (uint64_t)time(NULL);
}

bool native_file_refresh(NativeFile *file, Error *error)
{
    /* A running process holds a lock on its file. Test the lock first: if the process has ended by then,
     * everything that is read afterwards is final. */
    int lock_error = flock(file->descriptor, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
    flock(file->descriptor, LOCK_UN);
    struct stat status;
    bool regular = fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    file->bytes = regular ? status.st_size : 0;
    file->running = lock_error == EWOULDBLOCK;
    if (!(regular ? read_header(file, error) : error_set(error, "not a regular file")))
        return false;
    file->running = !file->packed && (file->running || (lock_error && seems_alive(&file->header)));
    return true;
}

bool native_file_adopt(NativeFile *file, int descriptor, Error *error)
{
    *file = (NativeFile){.descriptor = descriptor};
    bool good = native_file_refresh(file, error);
    if (!good)
        close(descriptor);
    return good;
}

int native_folder_lock(const char *path, int operation)
{
    char *folder = realpath(path, NULL);
    if (folder)
        strrchr(folder, '/')[1] = '\0';
    int descriptor = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    free(folder);
    if (descriptor >= 0 && flock(descriptor, operation) != 0 && errno == EWOULDBLOCK) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

bool native_file_open(NativeFile *file, const char *path, Error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor < 0 ? error_set(error, "%s", strerror(errno))
                          : native_file_adopt(file, descriptor, error);
}

void native_file_close(NativeFile *file)
{
    close(file->descriptor);
    array_free(&file->pieces);
    array_free(&file->segments);
    array_free(&file->changing);
    array_free(&file->settled);
}

bool piece_decompress(const FilePiece *piece, const void *frame, PieceBuffer *buffer, Records *records)
{
    if (!buffer->decompressor && !(buffer->decompressor = ZSTD_createDCtx()))
        memory_exhausted();
    bool in_columns = piece->encoding == PACKED_COLUMNS;
    Bytes *content = in_columns ? &buffer->columns : &buffer->records;
    size_t most = in_columns ? columns_most_bytes(piece->record_bytes) : piece->record_bytes;
    array_reserve(content, most + 1);
    size_t size = ZSTD_decompressDCtx(buffer->decompressor, content->items, most, frame, piece->stored_bytes);
    if (ZSTD_isError(size) || piece->encoding > PACKED_COLUMNS)
        return false;
    content->count = size;
    if (in_columns ? !columns_decode(content, piece->record_count, piece->record_bytes, &buffer->records)
                   : size != piece->record_bytes)
        return false;
    *records = (Records){.at = buffer->records.items, .end = buffer->records.items + piece->record_bytes};
    return true;
}

static PieceResult check_not_overwritten(const NativeFile *file, const FilePiece *piece, Error *error)
{
    KspanChunk chunk;
    if (!native_file_read_at(file, (piece->offset - 1) / KSPAN_PAGE * KSPAN_PAGE, &chunk, sizeof chunk,
                             error))
        return PIECE_FAILED;
    return chunk.magic == KSPAN_CHUNK_MAGIC && chunk.sequence == piece->sequence ? PIECE_READ
                                                                                 : PIECE_OVERWRITTEN;
}

/* The recorder stores a record's head after its body. But one read copies bytes in any order, so it may have
 * a new head and an old body. This reads the records a second time, and cuts off those that have appeared
 * since. */
static bool read_committed(const NativeFile *file, const FilePiece *piece, uint8_t *stored, Error *error)
{
    Records records = {.at = stored, .end = stored + piece->stored_bytes};
    while (records_next(&records))
        continue;
    if (records.broken)
        return true;
    size_t committed = records.at - stored;
    memset(stored + committed, 0, piece->stored_bytes - committed);
    return native_file_read_at(file, piece->offset, stored, committed, error);
}

static PieceResult read_records(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer,
                                Records *records, Error *error)
{
    array_reserve(&buffer->stored, (size_t)piece->stored_bytes + 1);
    uint8_t *stored = buffer->stored.items;
    if (!native_file_read_at(file, piece->offset, stored, piece->stored_bytes, error))
        return PIECE_FAILED;
    if (piece->is_block)
        return piece_decompress(piece, stored, buffer, records) ? PIECE_READ : PIECE_DAMAGED;
    if (file->running && !piece->release && !read_committed(file, piece, stored, error))
        return PIECE_FAILED;
    PieceResult result = file->running ? check_not_overwritten(file, piece, error) : PIECE_READ;
    if (result == PIECE_READ)
        *records = (Records){.at = stored, .end = stored + piece->stored_bytes};
    return result;
}

/* They are the first records of a chunk. */
static void skip_carried(Records *records, uint64_t before_ns)
{
    Records rest = *records;
    for (const KspanHead *head; (head = records_next(&rest)) && record_is_carried(head) &&
                                ((const KspanRange *)head)->start_ns < before_ns;)
        *records = rest;
}

PieceResult native_file_read(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer,
                             Records *records, Error *error)
{
    *records = (Records){0};
    PieceResult result = PIECE_READ;
    if (piece->memory)
        *records = (Records){.at = piece->memory, .end = piece->memory + piece->record_bytes};
    else
        result = read_records(file, piece, buffer, records, error);
    if (piece->skip_before_ns)
        skip_carried(records, piece->skip_before_ns);
    return result;
}

void piece_buffer_free(PieceBuffer *buffer)
{
    array_free(&buffer->stored);
    array_free(&buffer->columns);
    array_free(&buffer->records);
    ZSTD_freeDCtx(buffer->decompressor);
    buffer->decompressor = NULL;
}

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
    MOST_CHUNK_BYTES = 256 << 20
};

bool native_recognize(const void *first_bytes, size_t length)
{
    return length >= NATIVE_RECOGNIZE_BYTES &&
           (memcmp(first_bytes, KSPAN_MAGIC, NATIVE_RECOGNIZE_BYTES) == 0 ||
            memcmp(first_bytes, PACKED_MAGIC, NATIVE_RECOGNIZE_BYTES) == 0);
}

/* Bytes past the end of the file are read as zeros. */
static bool read_at(const NativeFile *file, uint64_t offset, void *buffer, size_t size, Error *error)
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
    if (!read_at(file, 0, &packed, sizeof packed, error))
        return false;
    if (!native_recognize(packed.magic, sizeof packed.magic))
        return error_set(error, "not a kernspan trace");
    file->packed = memcmp(packed.magic, PACKED_MAGIC, sizeof packed.magic) == 0;
    if (file->packed && packed.version > PACKED_VERSION)
        return refuse_newer("packed format version", packed.version, error);
    uint64_t offset = file->packed ? packed.raw_header_offset : 0;
    if (file->bytes < offset + sizeof file->header)
        return error_set(error, "the trace ends within its header, after %llu bytes",
                         (unsigned long long)file->bytes);
    if (!read_at(file, offset, &file->header, sizeof file->header, error))
        return false;
    file->first_piece_offset = file->packed ? packed.header_bytes : file->header.header_bytes;
    if (memcmp(file->header.magic, KSPAN_MAGIC, sizeof file->header.magic) != 0 || file->header.version == 0)
        return error_set(error, "the trace's header is damaged");
    if (file->header.version > KSPAN_VERSION)
        return refuse_newer("format version", file->header.version, error);
    if (file->header.required_features)
        return refuse_newer("required feature", __builtin_ctz(file->header.required_features), error);
    if (file->first_piece_offset < offset + sizeof file->header)
        return error_set(error, "the trace's header is damaged");
    file->wait_status = file->packed ? packed.wait_status : PACKED_NO_STATUS;
    file->truncated = file->packed ? file->bytes < packed.file_bytes : file->bytes % KSPAN_PAGE != 0;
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

bool native_file_adopt(NativeFile *file, int descriptor, Error *error)
{
    *file = (NativeFile){.descriptor = descriptor};

    /* A running process holds a lock on its file. Test the lock first: if the process has ended by then,
     * everything that is read afterwards is final. */
    int lock_error = flock(descriptor, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
    flock(descriptor, LOCK_UN);
    struct stat status;
    bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    file->bytes = regular ? status.st_size : 0;
    if (!(regular ? read_header(file, error) : error_set(error, "not a regular file"))) {
        close(descriptor);
        return false;
    }
    file->running =
        !file->packed && (lock_error == EWOULDBLOCK || (lock_error && seems_alive(&file->header)));
    return true;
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
}

static uint64_t next_page(uint64_t offset)
{
    return (offset + KSPAN_PAGE - 1) / KSPAN_PAGE * KSPAN_PAGE;
}

static bool chunk_is_valid(const KspanChunk *chunk)
{
    return chunk->bytes % KSPAN_PAGE == 0 && chunk->bytes <= MOST_CHUNK_BYTES &&
           chunk->header_bytes >= sizeof *chunk && chunk->header_bytes % sizeof(uint64_t) == 0 &&
           chunk->header_bytes <= chunk->bytes;
}

static bool list_chunks(NativeFile *file, Error *error)
{
    for (uint64_t offset = next_page(file->first_piece_offset); offset < file->bytes;) {
        KspanChunk chunk;
        if (!read_at(file, offset, &chunk, sizeof chunk, error))
            return false;
        if (chunk.magic != KSPAN_CHUNK_MAGIC || !chunk_is_valid(&chunk)) {
            file->truncated |= chunk.magic == KSPAN_CHUNK_MAGIC && !file->running;
            /* Skip a whole hole of a sparse file at once. */
            off_t data = lseek(file->descriptor, (off_t)offset + KSPAN_PAGE, SEEK_DATA);
            if (data < 0 && errno == ENXIO)
                break;
            offset = data < 0 ? offset + KSPAN_PAGE : (uint64_t)data / KSPAN_PAGE * KSPAN_PAGE;
            continue;
        }
        uint32_t present = chunk.bytes < file->bytes - offset ? chunk.bytes : file->bytes - offset;
        file->truncated |= present < chunk.bytes && !file->running;
        if (present > chunk.header_bytes)
            *array_push(&file->pieces) =
                (FilePiece){.offset = offset + chunk.header_bytes,
                            .sequence = chunk.sequence,
                            .stored_bytes = present - chunk.header_bytes,
                            .record_bytes = present - chunk.header_bytes,
                            .thread = chunk.kind == KSPAN_CHUNK_HOST ? chunk.thread : 0,
                            .kind = chunk.kind};
        offset += chunk.bytes;
    }
    return true;
}

static bool block_is_valid(const PackedBlock *block)
{
    return block->magic == PACKED_BLOCK_MAGIC && block->record_bytes <= PACKED_MOST_BLOCK_BYTES &&
           block->record_count <= block->record_bytes / sizeof(uint64_t) &&
           block->frame_bytes <= ZSTD_compressBound(columns_most_bytes(PACKED_MOST_BLOCK_BYTES));
}

static bool list_blocks(NativeFile *file, Error *error)
{
    for (uint64_t offset = file->first_piece_offset; offset < file->bytes;) {
        PackedBlock block;
        if (!read_at(file, offset, &block, sizeof block, error))
            return false;
        offset += sizeof block;
        if (!block_is_valid(&block) || offset + block.frame_bytes > file->bytes) {
            file->truncated = true;
            break;
        }
        *array_push(&file->pieces) = (FilePiece){.offset = offset,
                                                 .sequence = offset,
                                                 .stored_bytes = block.frame_bytes,
                                                 .record_bytes = block.record_bytes,
                                                 .record_count = block.record_count,
                                                 .thread = block.thread,
                                                 .kind = block.kind,
                                                 .encoding = block.encoding};
        offset += block.frame_bytes;
    }
    return true;
}

static int in_reading_order(const void *left, const void *right)
{
    const FilePiece *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind - b->kind;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool native_file_list_pieces(NativeFile *file, Error *error)
{
    if (!(file->packed ? list_blocks(file, error) : list_chunks(file, error)))
        return false;
    if (file->pieces.count)
        qsort(file->pieces.items, file->pieces.count, sizeof(FilePiece), in_reading_order);

    /* --keep-last may have overwritten more events while the chunks were listed, so read the header again. */
    return !file->running || read_at(file, 0, &file->header, sizeof file->header, error);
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
    if (!read_at(file, (piece->offset - 1) / KSPAN_PAGE * KSPAN_PAGE, &chunk, sizeof chunk, error))
        return PIECE_FAILED;
    return chunk.magic == KSPAN_CHUNK_MAGIC && chunk.sequence == piece->sequence ? PIECE_READ
                                                                                 : PIECE_OVERWRITTEN;
}

PieceResult native_file_read(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer,
                             Records *records, Error *error)
{
    *records = (Records){0};
    array_reserve(&buffer->stored, (size_t)piece->stored_bytes + 1);
    uint8_t *stored = buffer->stored.items;
    if (!read_at(file, piece->offset, stored, piece->stored_bytes, error))
        return PIECE_FAILED;
    if (file->packed)
        return piece_decompress(piece, stored, buffer, records) ? PIECE_READ : PIECE_DAMAGED;
    PieceResult result = file->running && file->header.keep_last_bytes
                             ? check_not_overwritten(file, piece, error)
                             : PIECE_READ;
    if (result == PIECE_READ)
        *records = (Records){.at = stored, .end = stored + piece->stored_bytes};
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

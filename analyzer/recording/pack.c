#include "recording/pack.h"

#include "import/native/columns.h"
#include "import/native/file.h"
#include "import/native/stacks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    BLOCK_BYTES = 256 << 10, /* of records; small enough to decompress within one core's cache */
    TEXT_LEVEL = 3,
    /* At levels below 0, zstd builds no Huffman tables. A table for each plane would save a quarter of the
     * bytes, but would more than double the time to decompress. */
    COLUMNS_LEVEL = -1
};

typedef struct {
    const PackOptions *options;
    Error *error;
    int descriptor;
    uint64_t written;
    ZSTD_CCtx *zstd;

    PackedBlock block; /* the one being filled */
    int32_t thread;    /* of the last record */
    Bytes records, columns, frame;
    PieceBuffer check;
    RecordedStacks stacks;
} Packer;

static bool write_at(Packer *packer, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(packer->descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return error_set(packer->error, "%s", strerror(errno));
        done += count > 0 ? count : 0;
    }
    return true;
}

static bool write_more(Packer *packer, const void *bytes, size_t size)
{
    packer->written += size;
    return write_at(packer, packer->written - size, bytes, size);
}

/* Each byte plane (see import/native/columns.h) is flushed as its own zstd block. A plane of random bytes is
 * then stored uncompressed, and a plane of zeros as a single run. */
static bool compress(Packer *packer, const Bytes *content, size_t plane_bytes)
{
    enum {
        LEAST_FLUSHED_BYTES = 256
    };
    array_reserve(&packer->frame, ZSTD_compressBound(content->count) + 1024);
    ZSTD_outBuffer out = {packer->frame.items, packer->frame.capacity, 0};
    ZSTD_inBuffer in = {content->items, 0, 0};
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, plane_bytes ? COLUMNS_LEVEL : TEXT_LEVEL);
    size_t result = ZSTD_CCtx_setPledgedSrcSize(packer->zstd, content->count);
    for (size_t plane = 0; plane < COLUMN_PLANES && plane_bytes >= LEAST_FLUSHED_BYTES && result == 0;
         plane++) {
        in.size += plane_bytes;
        result = ZSTD_compressStream2(packer->zstd, &out, &in, ZSTD_e_flush);
    }
    in.size = content->count;
    result = result == 0 ? ZSTD_compressStream2(packer->zstd, &out, &in, ZSTD_e_end) : result;
    packer->frame.count = out.pos;
    return result == 0 || error_set(packer->error, "zstd: %s", ZSTD_getErrorName(result));
}

static bool verify_block(Packer *packer)
{
    const PackedBlock *block = &packer->block;
    FilePiece piece = {.stored_bytes = block->frame_bytes,
                       .record_bytes = block->record_bytes,
                       .record_count = block->record_count,
                       .encoding = block->encoding};
    Records records;
    return (piece_decompress(&piece, packer->frame.items, &packer->check, &records) &&
            memcmp(records.at, packer->records.items, packer->records.count) == 0) ||
           error_set(packer->error, "a block did not read back as it was written");
}

static bool flush_block(Packer *packer)
{
    PackedBlock *block = &packer->block;
    if (block->record_count == 0)
        return true;
    if (packer->options->interrupted && packer->options->interrupted())
        return error_set(packer->error, "interrupted");
    bool events = block->kind == KSPAN_CHUNK_HOST || block->kind == KSPAN_CHUNK_DEVICE;
    block->encoding = events ? PACKED_COLUMNS : PACKED_RECORDS;
    block->record_bytes = packer->records.count;
    if (events)
        columns_encode(
            (Records){.at = packer->records.items, .end = packer->records.items + block->record_bytes},
            block->record_count, &packer->columns);
    if (!compress(packer, events ? &packer->columns : &packer->records, events ? block->record_count : 0))
        return false;
    block->frame_bytes = packer->frame.count;
    bool written = verify_block(packer) && write_more(packer, block, sizeof *block) &&
                   write_more(packer, packer->frame.items, packer->frame.count);
    block->record_count = packer->records.count = 0;
    return written;
}

static bool add_record(Packer *packer, uint16_t kind, int32_t thread, const KspanHead *head)
{
    PackedBlock *block = &packer->block;
    if ((kind != block->kind || packer->records.count + record_bytes(head) > BLOCK_BYTES) &&
        !flush_block(packer))
        return false;
    if (block->record_count == 0) {
        *block = (PackedBlock){.magic = PACKED_BLOCK_MAGIC, .kind = kind, .thread = thread};
    } else if (thread != packer->thread) {
        PackedThread change = {{.type = PACKED_THREAD, .words = 1}, thread};
        bytes_append(&packer->records, &change, sizeof change);
        block->record_count++;
    }
    packer->thread = thread;
    bytes_append(&packer->records, head, record_bytes(head));
    block->record_count++;
    return true;
}

static bool add_piece(Packer *packer, const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer)
{
    Records records;
    if (native_file_read(file, piece, buffer, &records, packer->error) != PIECE_READ)
        return false;
    for (const KspanHead *head; (head = records_next(&records));) {
        if (piece->kind == KSPAN_CHUNK_DEFINITIONS)
            stacks_define(&packer->stacks, head);
        if (!add_record(packer, piece->kind, piece->thread, head))
            return false;
    }
    return !records.broken ||
           error_set(packer->error, "the chunk at byte %llu is damaged", (unsigned long long)piece->offset);
}

static bool add_symbols(Packer *packer)
{
    Bytes symbols = {0};
    bool added = true;
    for (uint32_t site = 0; added && site < packer->stacks.sites.count; site++) {
        symbols.count = 0;
        stacks_store_site(&packer->stacks, site, &symbols);
        if (symbols.count == 0)
            continue;
        Records records = {.at = symbols.items, .end = symbols.items + symbols.count};
        for (const KspanHead *head; added && (head = records_next(&records));)
            added = add_record(packer, KSPAN_CHUNK_ANALYZER, 0, head);
    }
    array_free(&symbols);
    return added;
}

static bool add_pieces(Packer *packer, const NativeFile *file, bool definitions)
{
    PieceBuffer buffer = {0};
    bool added = true;
    ARRAY_FOR_EACH (piece, &file->pieces)
        if (added && (piece->kind == KSPAN_CHUNK_DEFINITIONS) == definitions)
            added = add_piece(packer, file, piece, &buffer);
    piece_buffer_free(&buffer);
    return added;
}

static bool write_packed(Packer *packer, const NativeFile *file)
{
    PackedFile header = {.magic = PACKED_MAGIC,
                         .version = PACKED_VERSION,
                         .header_bytes = sizeof header + sizeof file->header,
                         .raw_header_offset = sizeof header,
                         .wait_status = packer->options->wait_status};
    packer->written = sizeof header;
    if (!write_more(packer, &file->header, sizeof file->header) || !add_pieces(packer, file, true) ||
        !add_symbols(packer) || !add_pieces(packer, file, false) || !flush_block(packer))
        return false;
    header.file_bytes = packer->written;
    return write_at(packer, 0, &header, sizeof header) &&
           (fdatasync(packer->descriptor) == 0 || error_set(packer->error, "%s", strerror(errno)));
}

/* A temporary file that an earlier attempt left is reused. If that attempt is still running, it holds the
 * lock. */
static bool open_temporary(Packer *packer, const char *temporary, const NativeFile *file)
{
    struct stat raw, opened, named;
    packer->descriptor = open(temporary, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (packer->descriptor < 0 || fstat(file->descriptor, &raw) != 0)
        return error_set(packer->error, "%s", strerror(errno));
    if ((flock(packer->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        fstat(packer->descriptor, &opened) != 0 || stat(temporary, &named) != 0 ||
        opened.st_ino != named.st_ino)
        return error_set(packer->error, "another process is packing it");
    fchmod(packer->descriptor, raw.st_mode & ACCESSPERMS);
    return ftruncate(packer->descriptor, 0) == 0 || error_set(packer->error, "%s", strerror(errno));
}

static bool replace(const char *path, const NativeFile *file, const PackOptions *options, Error *error)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char *temporary = memory_format("%.*s.%s" PACK_SUFFIX, (int)(name - path), path, name);
    Packer packer = {.options = options, .error = error, .zstd = ZSTD_createCCtx()};
    if (!packer.zstd)
        memory_exhausted();
    ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_checksumFlag, 1);
    bool claimed = open_temporary(&packer, temporary, file);
    bool replaced = claimed && write_packed(&packer, file) &&
                    (rename(temporary, path) == 0 || error_set(error, "%s", strerror(errno)));
    if (claimed && !replaced)
        unlink(temporary);
    if (packer.descriptor >= 0)
        close(packer.descriptor);
    ZSTD_freeCCtx(packer.zstd);
    array_free(&packer.records);
    array_free(&packer.columns);
    array_free(&packer.frame);
    piece_buffer_free(&packer.check);
    stacks_free(&packer.stacks);
    free(temporary);
    return replaced;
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
    bool packed = file.packed || (is_complete(&file, error) && replace(path, &file, options, error));
    native_file_close(&file);
    return packed;
}

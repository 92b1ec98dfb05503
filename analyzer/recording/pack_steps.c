#include "recording/pack_steps.h"

#include "import/native/stacks.h"
#include "recording/symbol_cache.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool pack_may_go_on(const PackOptions *options, Error *error)
{
    return !options->interrupted || !options->interrupted() || error_set(error, "interrupted");
}

bool pack_write_at(int descriptor, uint64_t offset, const void *bytes, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return error_set(error, "%s", strerror(errno));
        done += count > 0 ? count : 0;
    }
    return true;
}

static bool refuse_damaged(const FilePiece *piece, Error *error)
{
    return error_set(error, "the chunk at byte %llu is damaged", (unsigned long long)piece->offset);
}

bool pack_read_piece(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer, Records *records,
                     Error *error)
{
    PieceResult result = native_file_read(file, piece, buffer, records, error);
    return result == PIECE_READ || (result != PIECE_FAILED && refuse_damaged(piece, error));
}

bool pack_check_read(const FilePiece *piece, const Records *records, Error *error)
{
    return !records->broken || refuse_damaged(piece, error);
}

bool pack_find_symbols(const NativeFile *file, Bytes *symbols, Error *error)
{
    RecordedStacks stacks = {0};
    PieceBuffer buffer = {0};
    bool good = true;
    ARRAY_FOR_EACH (piece, &file->pieces) {
        Records records = {0};
        good = good && (piece->kind != KSPAN_CHUNK_DEFINITIONS ||
                        pack_read_piece(file, piece, &buffer, &records, error));
        for (const KspanHead *head; (head = records_next(&records));)
            stacks_define(&stacks, head);
    }
    for (uint32_t site = 0; good && site < stacks.sites.count; site++)
        symbol_cache_store_site(&stacks, site, symbols);
    piece_buffer_free(&buffer);
    stacks_free(&stacks);
    return good;
}

bool pack_write_header(const NativeFile *file, int descriptor, PackedFile packed, Error *error)
{
    struct {
        PackedFile packed;
        KspanFile raw;
    } headers = {packed, file->header};
    memcpy(headers.packed.magic, PACKED_MAGIC, sizeof packed.magic);
    headers.packed.raw_header_offset = sizeof packed;
    return pack_write_at(descriptor, 0, &headers, sizeof headers, error);
}

bool pack_sync(int descriptor, Error *error)
{
    return fdatasync(descriptor) == 0 || error_set(error, "%s", strerror(errno));
}

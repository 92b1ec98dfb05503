#include "recording/packed_blocks.h"

#include "recording/block_encoder.h"
#include "recording/pack_steps.h"

typedef struct {
    const PackOptions *options;
    Error *error;
    int descriptor;
    uint64_t written;
    BlockEncoder encoder;

    PackedBlock block; /* the one being filled */
    int32_t thread;    /* of the last record */
    Bytes records;
} Packer;

static bool write_more(Packer *packer, const void *bytes, size_t size)
{
    packer->written += size;
    return pack_write_at(packer->descriptor, packer->written - size, bytes, size, packer->error);
}

static bool flush_block(Packer *packer)
{
    PackedBlock *block = &packer->block;
    if (block->record_count == 0)
        return true;
    bool written = pack_may_go_on(packer->options, packer->error) &&
                   block_encode(&packer->encoder, records_in(&packer->records), block, packer->error) &&
                   write_more(packer, block, sizeof *block) &&
                   write_more(packer, packer->encoder.frame.items, packer->encoder.frame.count);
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
        *block = (PackedBlock){.kind = kind, .thread = thread};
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

static bool add_records(Packer *packer, const FilePiece *piece, Records records)
{
    for (const KspanHead *head; (head = records_next(&records));)
        if (!add_record(packer, piece->kind, piece->thread, head))
            return false;
    return pack_check_read(piece, &records, packer->error);
}

static bool add_pieces(Packer *packer, const NativeFile *file, bool definitions)
{
    PieceBuffer buffer = {0};
    Records records;
    bool added = true;
    ARRAY_FOR_EACH (piece, &file->pieces)
        if (added && (piece->kind == KSPAN_CHUNK_DEFINITIONS) == definitions)
            added = pack_read_piece(file, piece, &buffer, &records, packer->error) &&
                    add_records(packer, piece, records);
    piece_buffer_free(&buffer);
    return added;
}

bool packed_blocks_write(const NativeFile *file, int descriptor, const PackOptions *options, Error *error)
{
    Packer packer = {options, error, descriptor, .written = sizeof(PackedFile) + sizeof file->header};
    Bytes symbols = {0};
    bool written = pack_find_symbols(file, &symbols, error) && add_pieces(&packer, file, true) &&
                   add_records(&packer, &(FilePiece){.kind = PACKED_SYMBOLS}, records_in(&symbols)) &&
                   add_pieces(&packer, file, false) && flush_block(&packer) &&
                   pack_write_header(file, descriptor,
                                     (PackedFile){.version = PACKED_IN_BLOCKS,
                                                  .header_bytes = sizeof(PackedFile) + sizeof file->header,
                                                  .wait_status = options->wait_status,
                                                  .file_bytes = packer.written},
                                     error);
    block_encoder_free(&packer.encoder);
    array_free(&packer.records);
    array_free(&symbols);
    return written;
}

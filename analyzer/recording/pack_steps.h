/* The steps of packing that both versions of the packed format take. */
#pragma once

#include "import/native/file.h"
#include "recording/pack.h"

/* Fails if the user has interrupted the packing. */
bool pack_may_go_on(const PackOptions *options, Error *error);

bool pack_write_at(int descriptor, uint64_t offset, const void *bytes, size_t size, Error *error);

/* Reads a piece that is to be packed, for which damage is an error. */
bool pack_read_piece(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer, Records *records,
                     Error *error);
bool pack_check_read(const FilePiece *piece, const Records *records, Error *error);

/* Appends the functions at the return addresses of a file's stacks, from the binaries on this machine. */
bool pack_find_symbols(const NativeFile *file, Bytes *symbols, Error *error);

/* Completes `packed`, and writes it with the raw file's header in one call. */
bool pack_write_header(const NativeFile *file, int descriptor, PackedFile packed, Error *error);

/* Waits until the file is on the disk. */
bool pack_sync(int descriptor, Error *error);

/* Decompresses zstd. It accepts any number of frames, skippable frames, and the windows of `zstd --long`. */
#include "base/memory.h"
#include "import/filter.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

typedef struct {
    ZSTD_DCtx *context;
    bool in_frame;
} Zstd;

static void *open_zstd(const uint8_t *head, size_t length)
{
    uint32_t magic = 0;
    if (length >= sizeof magic)
        memcpy(&magic, head, sizeof magic);
    if (magic != ZSTD_MAGICNUMBER && (magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START)
        return NULL;
    Zstd *zstd = memory_zeroed(1, sizeof *zstd);
    zstd->context = ZSTD_createDCtx();
    if (!zstd->context)
        memory_exhausted();
    ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return zstd;
}

static bool run_zstd(void *state, FilterBuffers *buffers, Error *error)
{
    Zstd *zstd = state;
    while (!zstd->in_frame && buffers->in < buffers->in_end && *buffers->in == 0)
        buffers->in++;
    if (!zstd->in_frame && buffers->in == buffers->in_end)
        return true;
    ZSTD_inBuffer in = {buffers->in, (size_t)(buffers->in_end - buffers->in), 0};
    ZSTD_outBuffer out = {buffers->out, (size_t)(buffers->out_end - buffers->out), 0};
    size_t status = ZSTD_decompressStream(zstd->context, &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return error_set(error, "there is not enough memory for its zstd window");
    if (ZSTD_isError(status))
        return error_set(error, "the zstd data is damaged: %s", ZSTD_getErrorName(status));
    buffers->in += in.pos;
    buffers->out += out.pos;
    zstd->in_frame = status != 0;
    return true;
}

static bool zstd_is_complete(const void *state)
{
    return !((const Zstd *)state)->in_frame;
}

static void close_zstd(void *state)
{
    ZSTD_freeDCtx(((Zstd *)state)->context);
    free(state);
}

const Filter ZSTD_FILTER = {open_zstd, run_zstd, zstd_is_complete, close_zstd};

#include "cmd/gzip_stream.h"

#include "base/memory.h"

#include <isa-l/igzip_lib.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    MOST_BYTES_AT_ONCE = 1 << 30
};

typedef struct {
    FILE *file;
    struct isal_zstream deflater;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT], compressed[64 << 10];
} Gzip;

static bool compress_bytes(Gzip *gzip, const char *bytes, size_t length)
{
    struct isal_zstream *deflater = &gzip->deflater;
    deflater->next_in = (uint8_t *)bytes;
    deflater->avail_in = length;
    do {
        deflater->next_out = gzip->compressed;
        deflater->avail_out = sizeof gzip->compressed;
        if (isal_deflate(deflater) != COMP_OK)
            return false;
        size_t count = sizeof gzip->compressed - deflater->avail_out;
        if (fwrite(gzip->compressed, 1, count, gzip->file) != count)
            return false;
    } while (deflater->end_of_stream ? deflater->internal_state.state != ZSTATE_END : deflater->avail_in > 0);
    return true;
}

static ssize_t write_bytes(void *gzip, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length; done += MOST_BYTES_AT_ONCE)
        if (!compress_bytes(gzip, bytes + done,
                            length - done < MOST_BYTES_AT_ONCE ? length - done : MOST_BYTES_AT_ONCE))
            return 0;
    return (ssize_t)length;
}

static int close_stream(void *context)
{
    Gzip *gzip = context;
    gzip->deflater.end_of_stream = true;
    bool written = compress_bytes(gzip, "", 0);
    written &= fclose(gzip->file) == 0;
    free(gzip);
    return written ? 0 : EOF;
}

FILE *gzip_stream_open(FILE *file)
{
    Gzip *gzip = memory_zeroed(1, sizeof *gzip);
    gzip->file = file;
    isal_deflate_init(&gzip->deflater);
    gzip->deflater.gzip_flag = IGZIP_GZIP;
    gzip->deflater.level = 1;
    gzip->deflater.level_buf = gzip->level_buffer;
    gzip->deflater.level_buf_size = sizeof gzip->level_buffer;
    FILE *stream =
        fopencookie(gzip, "w", (cookie_io_functions_t){.write = write_bytes, .close = close_stream});
    if (!stream)
        memory_exhausted();
    return stream;
}

/* Decompresses gzip. A file may have any number of members, and any padding after the last one. */
#include "base/memory.h"
#include "import/filter.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum {
    FIXED_HEADER_BYTES = 10,
    /* The flags for the optional parts of a header, in the order in which the parts appear. */
    HAS_EXTRA = 4,
    HAS_NAME = 8,
    HAS_COMMENT = 16,
    HAS_HEADER_CRC = 2
};

typedef struct {
    enum {
        BETWEEN_MEMBERS,
        IN_HEADER,
        IN_DATA,
        AFTER_LAST_MEMBER
    } place;
    unsigned parts_left;
    size_t bytes_to_skip;
    struct inflate_state inflater;
} Gzip;

static bool starts_member(const uint8_t *bytes)
{
    return bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static void *open_gzip(const uint8_t *head, size_t length)
{
    return length >= 2 && starts_member(head) ? memory_zeroed(1, sizeof(Gzip)) : NULL;
}

static bool start_member(Gzip *gzip, FilterBuffers *buffers)
{
    while (buffers->in < buffers->in_end && *buffers->in == 0)
        buffers->in++;
    if (buffers->in_end - buffers->in < 4)
        return false;
    gzip->place = starts_member(buffers->in) ? IN_HEADER : AFTER_LAST_MEMBER;
    gzip->parts_left = buffers->in[3];
    gzip->bytes_to_skip = FIXED_HEADER_BYTES;
    return true;
}

/* ISA-L can parse the header too, but it fails when a header with a file name is split between two calls. */
static bool skip_header(Gzip *gzip, FilterBuffers *buffers)
{
    while (buffers->in < buffers->in_end) {
        if (gzip->bytes_to_skip > 0) {
            gzip->bytes_to_skip--;
            buffers->in++;
        } else if (gzip->parts_left & HAS_EXTRA) {
            if (buffers->in_end - buffers->in < 2)
                return false;
            gzip->bytes_to_skip = 2 + buffers->in[0] + 256 * (size_t)buffers->in[1];
            gzip->parts_left &= ~HAS_EXTRA;
        } else if (gzip->parts_left & (HAS_NAME | HAS_COMMENT)) {
            if (*buffers->in++ == 0)
                gzip->parts_left &= gzip->parts_left & HAS_NAME ? ~HAS_NAME : ~HAS_COMMENT;
        } else if (gzip->parts_left & HAS_HEADER_CRC) {
            gzip->bytes_to_skip = 2;
            gzip->parts_left &= ~HAS_HEADER_CRC;
        } else {
            isal_inflate_init(&gzip->inflater);
            gzip->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
            gzip->place = IN_DATA;
            return true;
        }
    }
    return false;
}

static uint32_t at_most_32_bits(ptrdiff_t count)
{
    return count > INT32_MAX ? INT32_MAX : (uint32_t)count;
}

static bool inflate_some(Gzip *gzip, FilterBuffers *buffers, Error *error)
{
    struct inflate_state *inflater = &gzip->inflater;
    inflater->next_in = (uint8_t *)buffers->in;
    inflater->avail_in = at_most_32_bits(buffers->in_end - buffers->in);
    inflater->next_out = buffers->out;
    inflater->avail_out = at_most_32_bits(buffers->out_end - buffers->out);
    int status = isal_inflate(inflater);
    buffers->in = inflater->next_in;
    buffers->out = inflater->next_out;
    if (status == ISAL_INCORRECT_CHECKSUM)
        return error_set(error, "the gzip data is damaged: its checksum is wrong");
    if (status < 0)
        return error_set(error, "the gzip data is damaged");
    if (inflater->block_state == ISAL_BLOCK_FINISH)
        gzip->place = BETWEEN_MEMBERS;
    return true;
}

static bool run_gzip(void *state, FilterBuffers *buffers, Error *error)
{
    Gzip *gzip = state;
    if (gzip->place == BETWEEN_MEMBERS && !start_member(gzip, buffers))
        return true;
    if (gzip->place == IN_HEADER && !skip_header(gzip, buffers))
        return true;
    if (gzip->place == IN_DATA)
        return inflate_some(gzip, buffers, error);
    buffers->in = buffers->in_end; /* like the gzip tool, ignore data after the last member */
    return true;
}

static bool gzip_is_complete(const void *state)
{
    const Gzip *gzip = state;
    return gzip->place == BETWEEN_MEMBERS || gzip->place == AFTER_LAST_MEMBER;
}

const Filter GZIP_FILTER = {open_gzip, run_gzip, gzip_is_complete, free};

#include "import/input.h"

#include "import/filter.h"
#include "import/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_COMPRESSION_LAYERS = 3, /* a browser or a log server may compress a file again */
    FILTER_BUFFER_BYTES = 1 << 16
};

/* An input is a chain of stages, such as file, gzip, UTF-16. Stage 0 is the file itself, and each later
 * stage filters the output of the one before it. Each stage keeps the first bytes of its output in `head`,
 * so that the next filter, or the format, can be recognized. */
typedef struct {
    uint8_t head[INPUT_PEEK_BYTES];
    size_t head_length, head_consumed;
    int64_t produced_bytes;
    bool ended;

    const Filter *filter;
    void *state;
    uint8_t *buffer;
    size_t buffer_used, buffer_length;
} Stage;

struct Input {
    const ImportOptions *options;
    int descriptor; /* -1 if the bytes are in memory */
    bool owns_descriptor, cut_short;
    const uint8_t *memory;
    int64_t size; /* -1 if the file can only be read sequentially */
    size_t last;  /* the index of the last stage */
    Stage stages[1 + MAX_COMPRESSION_LAYERS + 1];
};

void input_report_progress(const Input *input, int64_t file_bytes)
{
    if (input->options->progress)
        input->options->progress(input->options->progress_context, file_bytes);
}

int64_t input_read_at(const Input *input, int64_t offset, void *buffer, size_t size, Error *error)
{
    if (input->descriptor < 0) {
        int64_t count = value_max(0, value_min((int64_t)size, input->size - offset));
        if (count > 0)
            memcpy(buffer, input->memory + offset, (size_t)count);
        return count;
    }
    size_t done = 0;
    while (done < size) {
        char *to = (char *)buffer + done;
        ssize_t count = input->size < 0 ? read(input->descriptor, to, size - done)
                                        : pread(input->descriptor, to, size - done, offset + (off_t)done);
        if (count == 0)
            break;
        if (count > 0) {
            done += (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = input->descriptor, .events = POLLIN}, 1, -1);
        } else if (errno != EINTR) {
            error_set(error, "%m");
            return -1;
        }
    }
    return (int64_t)done;
}

// NOLINTBEGIN(misc-no-recursion): a stage reads from the one before it, and there are few
static int64_t read_stage(Input *input, size_t index, uint8_t *buffer, size_t size, Error *error);

/* Refills the filter's input buffer from the stage before. Returns the number of new bytes, or -1. */
static int64_t refill(Input *input, size_t index, Error *error)
{
    Stage *stage = &input->stages[index];
    size_t kept = stage->buffer_length - stage->buffer_used;
    memmove(stage->buffer, stage->buffer + stage->buffer_used, kept);
    int64_t count = read_stage(input, index - 1, stage->buffer + kept, FILTER_BUFFER_BYTES - kept, error);
    stage->buffer_used = 0;
    stage->buffer_length = kept + (size_t)value_max(count, 0);
    return count;
}

static int64_t read_filtered(Input *input, size_t index, uint8_t *buffer, size_t size, Error *error)
{
    Stage *stage = &input->stages[index];
    FilterBuffers buffers = {.out = buffer, .out_end = buffer + size};
    while (buffers.out < buffers.out_end) {
        const uint8_t *in = stage->buffer + stage->buffer_used, *out = buffers.out;
        buffers.in = in;
        buffers.in_end = stage->buffer + stage->buffer_length;
        if (!stage->filter->run(stage->state, &buffers, error))
            return -1;
        stage->buffer_used = (size_t)(buffers.in - stage->buffer);
        if (buffers.in != in || buffers.out != out)
            continue;
        int64_t count = refill(input, index, error);
        if (count < 0)
            return -1;
        if (count == 0) {
            input->cut_short |= !stage->filter->is_complete(stage->state);
            break;
        }
    }
    return buffers.out - buffer;
}

static int64_t produce(Input *input, size_t index, uint8_t *buffer, size_t size, Error *error)
{
    Stage *stage = &input->stages[index];
    if (stage->ended || size == 0)
        return 0;
    int64_t count = index ? read_filtered(input, index, buffer, size, error)
                          : input_read_at(input, stage->produced_bytes, buffer, size, error);
    if (count < 0)
        return -1;
    stage->ended = (size_t)count < size;
    stage->produced_bytes += count;
    if (stage->produced_bytes > input->options->limits.unpacked_bytes) {
        limits_refuse(&input->options->limits, LIMIT_UNPACKED_BYTES, error);
        return -1;
    }
    return count;
}

static int64_t read_stage(Input *input, size_t index, uint8_t *buffer, size_t size, Error *error)
{
    Stage *stage = &input->stages[index];
    size_t from_head = (size_t)value_min((int64_t)size, (int64_t)(stage->head_length - stage->head_consumed));
    if (from_head > 0)
        memcpy(buffer, stage->head + stage->head_consumed, from_head);
    stage->head_consumed += from_head;
    int64_t count = produce(input, index, buffer + from_head, size - from_head, error);
    if (count < 0)
        return -1;
    if (index == 0)
        input_report_progress(input, count + (int64_t)from_head);
    return count + (int64_t)from_head;
}
// NOLINTEND(misc-no-recursion)

int64_t input_read(Input *input, void *buffer, size_t size, Error *error)
{
    return size ? read_stage(input, input->last, buffer, size, error) : 0;
}

static bool read_head(Input *input, Error *error)
{
    Stage *stage = &input->stages[input->last];
    int64_t count = produce(input, input->last, stage->head, sizeof stage->head, error);
    stage->head_length = (size_t)value_max(count, 0);
    return count >= 0;
}

/* Returns false if the filter does not recognize the stream. */
static bool add_stage(Input *input, const Filter *filter)
{
    const Stage *before = &input->stages[input->last];
    void *state = filter->open(before->head, before->head_length);
    if (!state)
        return false;
    Stage *stage = &input->stages[++input->last];
    stage->filter = filter;
    stage->state = state;
    stage->buffer = memory_new(FILTER_BUFFER_BYTES, 1);
    return true;
}

static Input *start(Input *input, Error *error)
{
    const ImportLimits *limits = &input->options->limits;
    bool good = input->size <= limits->unpacked_bytes ? read_head(input, error)
                                                      : limits_refuse(limits, LIMIT_UNPACKED_BYTES, error);
    while (good && input->last < MAX_COMPRESSION_LAYERS &&
           (add_stage(input, &GZIP_FILTER) || add_stage(input, &ZSTD_FILTER)))
        good = read_head(input, error);
    if (good)
        return input;
    input_close(input);
    return NULL;
}

Input *input_open(const char *path, const ImportOptions *options, Error *error)
{
    bool standard = strcmp(path, "-") == 0;
    int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, "%m");
        return NULL;
    }
    struct stat status;
    bool whole_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                      lseek(descriptor, 0, SEEK_CUR) == 0;
    Input *input = memory_zeroed(1, sizeof *input);
    input->options = options;
    input->descriptor = descriptor;
    input->owns_descriptor = !standard;
    input->size = whole_file ? status.st_size : -1;
    return start(input, error);
}

Input *input_open_memory(const void *bytes, size_t length, const ImportOptions *options, Error *error)
{
    Input *input = memory_zeroed(1, sizeof *input);
    input->options = options;
    input->descriptor = -1;
    input->memory = bytes;
    input->size = (int64_t)length;
    return start(input, error);
}

void input_close(Input *input)
{
    if (!input)
        return;
    for (size_t i = 1; i <= input->last; i++) {
        input->stages[i].filter->close(input->stages[i].state);
        free(input->stages[i].buffer);
    }
    if (input->owns_descriptor)
        close(input->descriptor);
    free(input);
}

size_t input_peek(const Input *input, const uint8_t **bytes)
{
    *bytes = input->stages[input->last].head;
    return input->stages[input->last].head_length;
}

bool input_cut_short(const Input *input)
{
    return input->cut_short;
}

int64_t input_plain_size(const Input *input)
{
    return input->last == 0 ? input->size : -1;
}

bool input_decode_text(Input *input, Error *error)
{
    return !add_stage(input, &WIDE_TEXT_FILTER) || read_head(input, error);
}

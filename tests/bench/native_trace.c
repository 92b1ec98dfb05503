/* Writes a large raw trace for the benchmark of the analyzer.
 *
 * usage: native_trace SHAPE EVENTS FILE [packed]
 *
 * With "packed", the chunks are packed as they fill, so a trace needs no room for its raw form. */
#include "kernspan.h"
#include "recording/pack_steps.h"
#include "recording/segment_writer.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 20,
    KERNELS = 200,
    OPERATORS = 80,
    OPERATORS_IN_A_PHASE = 300,
    THREADS = 4,
    FIRST_THREAD = 1000,

    /* Name ids. */
    LAUNCH_NAME = 1,
    COPY_NAME,
    SYNC_NAME,
    FIRST_KERNEL_NAME
};

typedef struct {
    KspanChunk header;
    char records[CHUNK_BYTES - sizeof(KspanChunk)];
    size_t used;
} Writer;

static FILE *out;
static SegmentWriter *packer; /* or NULL for a raw trace */
static Writer definitions, threads[THREADS], device;
static uint64_t now_ns = 1000000, device_free_ns, events, sequence, noise = 1;
static uint32_t correlation;

/* If this is set, time runs backwards from it, so that each event starts before the one written before it. */
static uint64_t mirror_ns;

static uint64_t jitter(uint64_t least, uint64_t spread)
{
    noise = noise * 6364136223846793005U + 1442695040888963407U;
    return least + (noise >> 33) % spread;
}

static void require(bool succeeded, const Error *error)
{
    if (succeeded)
        return;
    fprintf(stderr, "native_trace: %s\n", error->text);
    exit(EXIT_FAILURE);
}

static void pack(Writer *writer)
{
    Error error;
    Bytes chunk = {0};
    const KspanChunk *header = &writer->header;
    FilePiece piece = piece_in_memory(header->kind, header->thread, header->sequence,
                                      (uint8_t *)writer->records, writer->used);
    if (!piece_has_events(&piece))
        bytes_append(&chunk, writer, header->bytes);
    require(chunk.count ? segment_writer_put(packer, &chunk, &error)
                        : segment_writer_add(packer, NULL, &piece, &error),
            &error);
    array_free(&chunk);
}

static void flush(Writer *writer)
{
    writer->header.magic = KSPAN_CHUNK_MAGIC;
    writer->header.header_bytes = sizeof writer->header;
    writer->header.bytes = (sizeof writer->header + writer->used + KSPAN_PAGE - 1) / KSPAN_PAGE * KSPAN_PAGE;
    writer->header.sequence = ++sequence;
    if (writer->used && packer)
        pack(writer);
    else if (writer->used)
        fwrite(writer, writer->header.bytes, 1, out);
    memset(writer->records, 0, writer->used);
    writer->used = 0;
}

static void *add(Writer *writer, KspanType type, size_t bytes)
{
    bytes = (bytes + 7) / 8 * 8;
    if (writer->used + bytes > sizeof writer->records)
        flush(writer);
    KspanHead *head = (void *)(writer->records + writer->used);
    *head = (KspanHead){.type = type, .words = bytes / 8};
    writer->used += bytes;
    return head;
}

static void define_name(uint32_t id, const char *name)
{
    KspanText *text = add(&definitions, KSPAN_NAME, sizeof *text + strlen(name));
    text->id = id;
    text->length = strlen(name);
    memcpy(text->text, name, text->length);
}

static void set_times(uint64_t *start_ns, uint64_t *end_ns, uint64_t from_ns, uint64_t to_ns)
{
    *start_ns = mirror_ns ? mirror_ns - to_ns : from_ns;
    *end_ns = mirror_ns ? mirror_ns - from_ns : to_ns;
    events++;
}

static void add_range(Writer *writer, KernspanKind kind, const char *name, uint64_t from_ns, uint64_t to_ns)
{
    KspanRange *range = add(writer, KSPAN_RANGE, sizeof *range + strlen(name));
    range->kind = kind;
    range->length = strlen(name);
    memcpy(range->name, name, range->length);
    set_times(&range->start_ns, &range->end_ns, from_ns, to_ns);
}

static void *add_call(Writer *writer, KspanType type, size_t bytes, uint16_t name)
{
    KspanCall *call = add(writer, type, bytes);
    uint64_t from_ns = now_ns + jitter(300, 1000);
    call->name = name;
    call->correlation = ++correlation;
    set_times(&call->start_ns, &call->end_ns, from_ns, from_ns + jitter(3000, 2000));
    now_ns += 7000;
    return call;
}

static void *add_work(KspanType type, size_t bytes, uint64_t length_ns)
{
    KspanWork *work = add(&device, type, bytes);
    uint64_t from_ns = (device_free_ns > now_ns ? device_free_ns : now_ns) + jitter(0, 1000);
    device_free_ns = from_ns + length_ns;
    work->correlation = correlation;
    work->stream_id = 7;
    /* When time is mirrored, the work must still start after its call. */
    uint64_t shift_ns = mirror_ns ? 2 * (device_free_ns - now_ns) + 14000 : 0;
    set_times(&work->start_ns, &work->end_ns, from_ns - shift_ns, device_free_ns - shift_ns);
    return work;
}

static void add_launch(Writer *writer, uint32_t kernel)
{
    KspanShape shape = {kernel % 97 + 1, 1, 1, 128, 1, 1, 0, 0};
    KspanLaunch *launch = add_call(writer, KSPAN_LAUNCH, sizeof *launch, LAUNCH_NAME);
    launch->kernel = FIRST_KERNEL_NAME + kernel;
    launch->shape = shape;
    KspanKernel *ran =
        add_work(KSPAN_KERNEL, offsetof(KspanKernel, graph_node), jitter(1000 + kernel % 200 * 20, 500));
    ran->name = FIRST_KERNEL_NAME + kernel;
    ran->shape = shape;
}

static void add_phase(Writer *writer, KernspanKind kind, const char *name)
{
    add_range(writer, kind, name, now_ns, now_ns + OPERATORS_IN_A_PHASE * 15000);
    for (uint32_t i = 0; i < OPERATORS_IN_A_PHASE; i++) {
        static char names[OPERATORS][24];
        char *label = names[i * 7 % OPERATORS];
        if (!*label)
            snprintf(label, sizeof *names, "aten::operator_%u", i * 7 % OPERATORS);
        add_range(writer, KERNSPAN_OPERATOR, label, now_ns + 100, now_ns + 14100);
        add_launch(writer, (i * 13 + kind) % KERNELS);
        add_launch(writer, (i * 29 + kind) % KERNELS);
        now_ns += 1000;
    }
}

/* As in PyTorch, a second thread does the backward pass. */
static void write_training(uint64_t wanted)
{
    for (int step = 0; events < wanted; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        add_range(threads, KERNSPAN_STEP, name, now_ns, now_ns + 3 * OPERATORS_IN_A_PHASE * 15000 + 14000);
        add_call(threads, KSPAN_COPY, sizeof(KspanCopy), COPY_NAME);
        KspanTransfer *copy = add_work(KSPAN_MEMCPY, sizeof *copy, 2000);
        copy->bytes = 1 << 16;
        copy->direction = KSPAN_H2D;
        add_phase(threads, KERNSPAN_FORWARD, "forward");
        add_phase(threads + 1, KERNSPAN_BACKWARD, "backward");
        add_phase(threads, KERNSPAN_OPTIMIZATION, "optimization");
        add_call(threads, KSPAN_STREAM_SYNC, sizeof(KspanSync), SYNC_NAME);
        now_ns += 1000;
    }
}

static void write_reversed(uint64_t wanted)
{
    mirror_ns = wanted * 10000 + 100000000;
    write_training(wanted);
}

static void write_threads(uint64_t wanted)
{
    while (events < wanted)
        add_launch(threads + jitter(0, THREADS), correlation % KERNELS);
}

static void add_named_range(uint64_t length_ns)
{
    char name[32];
    snprintf(name, sizeof name, "request %016llx", (unsigned long long)noise);
    add_range(threads, KERNSPAN_RANGE, name, now_ns, now_ns + length_ns + jitter(500, 500));
}

static void write_range_names(uint64_t wanted)
{
    for (; events < wanted; now_ns += 2000)
        add_named_range(0);
}

/* A server that names each request, so one event in ten has a unique name. */
static void write_requests(uint64_t wanted)
{
    for (; events < wanted; now_ns += 2000) {
        add_named_range(5 * 7000);
        for (int i = 0; i < 4; i++)
            add_launch(threads, correlation % KERNELS);
        add_call(threads, KSPAN_STREAM_SYNC, sizeof(KspanSync), SYNC_NAME);
    }
}

/* No marks. Each step has an inner loop of varying length, and every tenth has a check. */
static void write_loop(uint64_t wanted)
{
    for (int step = 0; events < wanted; step++) {
        for (uint32_t kernel = 0; kernel < 20; kernel++)
            add_launch(threads, kernel);
        for (uint64_t turn = jitter(10, 5) * 3; turn > 0; turn--)
            add_launch(threads, 20 + turn % 3);
        if (step % 10 == 9)
            add_launch(threads, 30);
        add_call(threads, KSPAN_STREAM_SYNC, sizeof(KspanSync), SYNC_NAME);
    }
}

/* The shortest steps that there can be. */
static void write_short_loop(uint64_t wanted)
{
    while (events < wanted) {
        add_launch(threads, 0);
        add_call(threads, KSPAN_STREAM_SYNC, sizeof(KspanSync), SYNC_NAME);
    }
}

static void write_no_loop(uint64_t wanted)
{
    while (events < wanted)
        add_launch(threads, jitter(0, KERNELS));
}

static void write_kernel_names(uint64_t wanted)
{
    for (uint32_t kernel = KERNELS; events < wanted; kernel++) {
        char name[32];
        snprintf(name, sizeof name, "triton_fused_%011u", kernel);
        define_name(FIRST_KERNEL_NAME + kernel, name);
        add_launch(threads, kernel);
    }
}

static void write_deep(uint64_t wanted)
{
    for (uint64_t left = wanted; left > 2; left--, now_ns += 10)
        add_range(threads, left % 2 ? KERNSPAN_OPERATOR : KERNSPAN_RANGE, "recursion", now_ns,
                  now_ns + left * 20 + 7000);
    add_launch(threads, 0);
}

static void write_trace(void (*write_events)(uint64_t), uint64_t wanted, bool packs)
{
    static union {
        KspanFile file;
        char page[KSPAN_PAGE];
    } header = {{.magic = KSPAN_MAGIC,
                 .version = KSPAN_VERSION,
                 .header_bytes = KSPAN_PAGE,
                 .pid = FIRST_THREAD,
                 .rank = -1,
                 .flags = KSPAN_FILE_USED_DEVICE | KSPAN_FILE_WINDOW_OPEN,
                 .state = KSPAN_EXITED,
                 .timings = KSPAN_TIMING_CUPTI}};
    NativeFile file = {.header = header.file};
    uint64_t end_bytes = sizeof header;
    SegmentWriter segments = segment_writer_new(&file, earlier_new(NO_END_NS), fileno(out), &end_bytes);
    packer = packs ? &segments : NULL;
    if (!packs)
        fwrite(&header, sizeof header, 1, out);
    definitions.header.kind = KSPAN_CHUNK_DEFINITIONS;
    device.header.kind = KSPAN_CHUNK_DEVICE;
    for (int i = 0; i < THREADS; i++)
        threads[i].header = (KspanChunk){.kind = KSPAN_CHUNK_HOST, .thread = FIRST_THREAD + i};
    define_name(LAUNCH_NAME, "cudaLaunchKernel");
    define_name(COPY_NAME, "cudaMemcpyAsync");
    define_name(SYNC_NAME, "cudaStreamSynchronize");
    for (uint32_t i = 0; i < KERNELS; i++) {
        char name[64];
        snprintf(name, sizeof name, "_ZN2at6native10kernel_%03uILi4EEEviPfS2_", i);
        define_name(FIRST_KERNEL_NAME + i, name);
    }
    write_events(wanted);
    flush(&definitions);
    flush(&device);
    for (int i = 0; i < THREADS; i++)
        flush(&threads[i]);
    Error error;
    require(!packs || segment_writer_close(&segments, &(Bytes){0}, &error), &error);
    PackedFile packed = {.version = PACKED_IN_SEGMENTS,
                         .header_bytes = sizeof header,
                         .wait_status = PACKED_NO_STATUS,
                         .file_bytes = end_bytes};
    require(!packs || pack_write_header(&file, fileno(out), packed, &error), &error);
    segment_writer_free(&segments);
    packer = NULL;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write)(uint64_t);
    } shapes[] = {{"training", write_training},         {"reversed", write_reversed},
                  {"threads", write_threads},           {"range-names", write_range_names},
                  {"kernel-names", write_kernel_names}, {"deep", write_deep},
                  {"requests", write_requests},         {"loop", write_loop},
                  {"short-loop", write_short_loop},     {"no-loop", write_no_loop}};
    for (size_t i = 0; argc >= 4 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) != 0)
            continue;
        if ((out = fopen(argv[3], "wb")))
            write_trace(shapes[i].write, strtoull(argv[2], NULL, 10), argc > 4);
        if (!out || ferror(out) || fclose(out) != 0) {
            perror(argv[3]);
            return EXIT_FAILURE;
        }
        return EXIT_SUCCESS;
    }
    fputs("usage: native_trace training|reversed|threads|range-names|kernel-names|deep|requests|"
          "loop|short-loop|no-loop EVENTS FILE [packed]\n",
          stderr);
    return EXIT_FAILURE;
}

/* Reads a rank's files one after another, and the pieces of each on all cores. */
#include "import/native/native.h"

#include "base/parallel.h"
#include "import/limits.h"
#include "import/native/host_lane.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HOST,
    DEVICE,
    LANES,
    /* Unpacking is spread over the workers, but a lane takes one piece at a time: more would only wait. */
    MOST_WORKERS = 8,
    SPOOL_BYTES = 1 << 20
};

typedef struct {
    const FilePiece *pieces;
    size_t count, taken, done;
    size_t events;
} Queue;

typedef struct {
    Reader reader;
    const ImportOptions *options;
    HostLane *host;
    DeviceLane *device;

    pthread_mutex_t lock;
    pthread_cond_t piece_done;
    Queue queues[LANES];
    int64_t lost_events;
    bool failed;
    Error *error;
} Import;

static void report_progress(const ImportOptions *options, uint64_t file_bytes)
{
    if (options->progress)
        options->progress(options->progress_context, (int64_t)file_bytes);
}

/* What a cut leaves of its last record is told by truncated_files. */
static int64_t events_lost(const NativeFile *file, const FilePiece *piece, PieceResult result,
                           const Records *records)
{
    if (result == PIECE_DAMAGED)
        return value_max(piece->record_count, 1);
    return records->broken && !(file->cut && piece->offset + piece->stored_bytes == file->bytes);
}

static bool read_definitions(Import *import)
{
    Reader *reader = &import->reader;
    PieceBuffer buffer = {0};
    ARRAY_FOR_EACH (piece, &reader->file->pieces) {
        if (piece->kind != KSPAN_CHUNK_DEFINITIONS && piece->kind != KSPAN_CHUNK_ANALYZER)
            continue;
        Records records;
        PieceResult result = native_file_read(reader->file, piece, &buffer, &records, import->error);
        if ((import->failed = result == PIECE_FAILED))
            break;
        for (const KspanHead *head; (head = records_next(&records));)
            import->lost_events += !reader_define(reader, head);
        import->lost_events += events_lost(reader->file, piece, result, &records);
        report_progress(import->options, piece->stored_bytes);
    }
    piece_buffer_free(&buffer);
    return !import->failed;
}

/* The lane with fewer workers on it, so that they seldom wait for each other; or LANES when none has work. */
static int choose_lane(const Queue queues[])
{
    size_t left[LANES], busy[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        left[lane] = queues[lane].count - queues[lane].taken;
        busy[lane] = queues[lane].taken - queues[lane].done;
    }
    if (!left[HOST] || !left[DEVICE])
        return left[HOST] ? HOST : left[DEVICE] ? DEVICE : LANES;
    if (busy[HOST] != busy[DEVICE])
        return busy[HOST] < busy[DEVICE] ? HOST : DEVICE;
    return left[HOST] >= left[DEVICE] ? HOST : DEVICE;
}

static int64_t most_events(const ImportOptions *options)
{
    /* Indexes have 32 bits, and one piece may pass the limit before it is checked. */
    return value_min(options->limits.events, INT32_MAX);
}

/* Called with the lock, which it gives up while it reads and converts. */
static void take_piece(Import *import, int lane, PieceBuffer *buffer)
{
    Queue *queue = &import->queues[lane];
    size_t turn = queue->taken++;
    const FilePiece *piece = &queue->pieces[turn];
    pthread_mutex_unlock(&import->lock);
    Records records;
    Error error;
    PieceResult result = native_file_read(import->reader.file, piece, buffer, &records, &error);
    report_progress(import->options, piece->stored_bytes);

    pthread_mutex_lock(&import->lock);
    while (queue->done != turn)
        pthread_cond_wait(&import->piece_done, &import->lock);
    pthread_mutex_unlock(&import->lock);
    if (lane == HOST)
        host_lane_read(import->host, piece->thread, &records);
    else
        device_lane_read(import->device, &records);

    pthread_mutex_lock(&import->lock);
    queue->done++;
    queue->events = lane == HOST ? import->host->events.count + import->host->untimed.count
                                 : import->device->events.count;
    import->lost_events += events_lost(import->reader.file, piece, result, &records);
    if (result == PIECE_FAILED) {
        *import->error = error;
        import->failed = true;
    } else if (import->queues[HOST].events + import->queues[DEVICE].events >
               (size_t)most_events(import->options)) {
        import->failed = !limits_refuse(&import->options->limits, LIMIT_EVENTS, import->error);
    }
    pthread_cond_broadcast(&import->piece_done);
}

static void work(void *context, size_t worker)
{
    (void)worker;
    Import *import = context;
    PieceBuffer buffer = {0};
    pthread_mutex_lock(&import->lock);
    for (int lane; !import->failed && (lane = choose_lane(import->queues)) != LANES;)
        take_piece(import, lane, &buffer);
    pthread_mutex_unlock(&import->lock);
    piece_buffer_free(&buffer);
}

static Queue queue_of(const NativeFile *file, KspanChunkKind kind)
{
    Queue queue = {0};
    ARRAY_FOR_EACH (piece, &file->pieces)
        if (piece->kind == kind && queue.count++ == 0)
            queue.pieces = piece;
    return queue;
}

static bool read_events(Import *import)
{
    const NativeFile *file = import->reader.file;
    import->queues[HOST] = queue_of(file, KSPAN_CHUNK_HOST);
    import->queues[DEVICE] = queue_of(file, KSPAN_CHUNK_DEVICE);
    import->device = device_lane_new(&import->reader);
    import->host = host_lane_new(&import->reader, import->device);
    size_t pieces = import->queues[HOST].count + import->queues[DEVICE].count;
    parallel_for(value_min(value_min(parallel_cores(), MOST_WORKERS), pieces / 4 + 1), work, import);
    if (import->host->too_many_threads)
        import->failed = !error_set(import->error, "more than %d threads", MOST_THREADS_IN_A_TRACE);
    if (!import->failed)
        host_lane_link(import->host, import->device);
    host_lane_free(import->host);
    device_lane_free(import->device);
    return !import->failed;
}

/* A packed file says what it holds, so one past a limit is refused before any of it is unpacked. */
static bool check_limits(const NativeFile *file, const ImportOptions *options, Error *error)
{
    int64_t bytes = 0, events = 0;
    ARRAY_FOR_EACH (piece, &file->pieces) {
        bytes += file->packed ? piece->record_bytes : 0;
        events +=
            piece->kind == KSPAN_CHUNK_HOST || piece->kind == KSPAN_CHUNK_DEVICE ? piece->record_count : 0;
    }
    if (bytes > options->limits.unpacked_bytes)
        return limits_refuse(&options->limits, LIMIT_UNPACKED_BYTES, error);
    return events <= most_events(options) || limits_refuse(&options->limits, LIMIT_EVENTS, error);
}

/* Times go onto the wall clock, which ranks on different machines share. */
static uint64_t clock_offset_of(const KspanFile *header)
{
    uint64_t offset_ns = header->start_unix_ns - header->start_ns;
    return offset_ns < (uint64_t)TIME_LIMIT_NS ? offset_ns : 0;
}

typedef struct {
    Trace *trace;
    uint32_t processes;
    KspanFile first; /* of the rank's own process */
} Rank;

static bool import_file(Rank *rank, NativeFile *file, const ImportOptions *options, Error *error)
{
    if (!native_file_list_pieces(file, error) || !check_limits(file, options, error))
        return false;
    if (rank->processes == 0)
        rank->first = file->header;
    bool same_run = file->header.run_start_unix_ns == rank->first.run_start_unix_ns;
    if (!same_run)
        trace_add_note(rank->trace,
                       "A rank was recorded more than once into this folder; its runs are added up.");
    uint64_t offset_ns = clock_offset_of(same_run ? &rank->first : &file->header);
    Import import = {
        .reader = {.trace = rank->trace,
                   .file = file,
                   .process = rank->processes,
                   .helper = rank->processes > 0 && !(file->header.flags & KSPAN_FILE_USED_DEVICE),
                   .clock_offset_ns = offset_ns,
                   .time_limit_ns = TIME_LIMIT_NS - offset_ns,
                   .unknown_name = names_add(&rank->trace->names, "(unknown)"),
                   .stacks.symbols_stored = file->packed,
                   .first_detail = rank->trace->details.count,
                   .lookup_lock = PTHREAD_MUTEX_INITIALIZER},
        .options = options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .piece_done = PTHREAD_COND_INITIALIZER,
        .error = error};
    rank->processes++;
    reader_describe_run(&import.reader);
    size_t first_event = rank->trace->host.count;
    bool read = read_definitions(&import) && read_events(&import);
    framework_finish(&import.reader, first_event);
    rank->trace->health[HEALTH_SKIPPED_EVENTS] += import.lost_events;
    array_free(&import.reader.names);
    stacks_free(&import.reader.stacks);
    trace_stop_sharing_details(rank->trace);
    return read;
}

static bool deliver(Rank *rank, bool read, const char *name, TraceList *traces, Error *error)
{
    if (read)
        *array_push(traces) = rank->trace;
    else
        trace_free(rank->trace);
    return read || error_prefix(error, "%s", name);
}

bool native_import(const Source *source, const ImportOptions *options, TraceList *traces, Error *error)
{
    Rank rank = {.trace = trace_new()};
    const char *path = "";
    bool read = true;
    for (size_t i = 0; read && i < source->paths.count; i++) {
        NativeFile file;
        path = source->paths.items[i];
        if ((read = native_file_open(&file, path, error))) {
            read = import_file(&rank, &file, options, error);
            native_file_close(&file);
        }
    }
    return deliver(&rank, read, path, traces, error);
}

/* Pieces are read out of order, so the stream goes to a temporary file first. Returns its descriptor, or -1.
 */
static int spool(int64_t (*read)(void *context, void *buffer, size_t size, Error *), void *context,
                 Error *error)
{
    FILE *copy = tmpfile();
    char *buffer = memory_new(SPOOL_BYTES, 1);
    int64_t count = 1;
    while (copy && (count = read(context, buffer, SPOOL_BYTES, error)) > 0)
        if (fwrite(buffer, count, 1, copy) != 1)
            break;
    int descriptor = count == 0 && fflush(copy) == 0 ? dup(fileno(copy)) : -1;
    if (descriptor < 0 && count >= 0)
        error_set(error, "cannot copy it to a temporary file: %s", strerror(errno));
    if (copy)
        fclose(copy);
    free(buffer);
    return descriptor;
}

bool native_import_stream(const char *name,
                          int64_t (*read)(void *context, void *buffer, size_t size, Error *), void *context,
                          const ImportOptions *options, TraceList *traces, Error *error)
{
    Rank rank = {.trace = trace_new()};
    ImportOptions silent = {.limits = options->limits};
    NativeFile file;
    int descriptor = spool(read, context, error);
    bool imported = descriptor >= 0 && native_file_adopt(&file, descriptor, error);
    if (imported) {
        imported = import_file(&rank, &file, &silent, error);
        native_file_close(&file);
    }
    return deliver(&rank, imported, name, traces, error);
}

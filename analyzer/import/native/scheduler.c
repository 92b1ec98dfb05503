#include "import/native/scheduler.h"

#include "base/parallel.h"
#include "import/limits.h"
#include "import/native/host_parser.h"

enum {
    HOST_QUEUE,
    DEVICE_QUEUE,
    QUEUE_COUNT,
    /* Only decompression scales with the number of workers. Any more than this would wait for the parsers. */
    MOST_WORKERS = 8
};

typedef struct {
    const FilePiece *pieces;
    size_t count, taken, done;
    size_t events;
} Queue;

typedef struct {
    FileImport *import;
    const ImportOptions *options;
    HostParser *host;
    DeviceParser *device;

    pthread_mutex_t lock;
    pthread_cond_t piece_done;
    Queue queues[QUEUE_COUNT];
    int64_t lost_events;
    bool failed;
    Error *error;
} Scheduler;

static void report_progress(const ImportOptions *options, uint64_t file_bytes)
{
    if (options->progress)
        options->progress(options->progress_context, (int64_t)file_bytes);
}

/* A partial record at the end of a truncated file is not counted here, because truncated_files reports it. */
int64_t piece_lost_events(const NativeFile *file, const FilePiece *piece, PieceResult result,
                          const Records *records)
{
    if (result == PIECE_DAMAGED || (result == PIECE_OVERWRITTEN && !file->header.keep_last_bytes))
        return value_max(piece->record_count, 1);
    return records->broken && !(file->truncated && piece->offset + piece->stored_bytes == file->bytes);
}

static bool read_definitions(Scheduler *scheduler)
{
    FileImport *import = scheduler->import;
    PieceBuffer buffer = {0};
    ARRAY_FOR_EACH (piece, &import->file->pieces) {
        if (!piece_has_definitions(piece))
            continue;
        Records records;
        PieceResult result = native_file_read(import->file, piece, &buffer, &records, scheduler->error);
        if ((scheduler->failed = result == PIECE_FAILED))
            break;
        for (const KspanHead *head; (head = records_next(&records));)
            scheduler->lost_events += !file_import_define(import, head);
        scheduler->lost_events += piece_lost_events(import->file, piece, result, &records);
        report_progress(scheduler->options, piece->stored_bytes);
    }
    piece_buffer_free(&buffer);
    return !scheduler->failed;
}

/* Returns the queue that has fewer workers on it, so that they seldom wait for each other. Returns
 * QUEUE_COUNT when both are empty. */
static int choose_queue(const Queue queues[])
{
    size_t left[QUEUE_COUNT], busy[QUEUE_COUNT];
    for (int kind = 0; kind < QUEUE_COUNT; kind++) {
        left[kind] = queues[kind].count - queues[kind].taken;
        busy[kind] = queues[kind].taken - queues[kind].done;
    }
    if (!left[HOST_QUEUE] || !left[DEVICE_QUEUE])
        return left[HOST_QUEUE] ? HOST_QUEUE : left[DEVICE_QUEUE] ? DEVICE_QUEUE : QUEUE_COUNT;
    if (busy[HOST_QUEUE] != busy[DEVICE_QUEUE])
        return busy[HOST_QUEUE] < busy[DEVICE_QUEUE] ? HOST_QUEUE : DEVICE_QUEUE;
    return left[HOST_QUEUE] >= left[DEVICE_QUEUE] ? HOST_QUEUE : DEVICE_QUEUE;
}

int64_t native_most_events(const ImportOptions *options)
{
    /* Indexes have 32 bits. Half of that range is left spare, because the limit is checked only after each
     * piece. */
    return value_min(options->limits.events, INT32_MAX);
}

/* The caller holds the lock. It is released while the piece is read and while it is parsed. */
static void process_piece(Scheduler *scheduler, int kind, PieceBuffer *buffer)
{
    Queue *queue = &scheduler->queues[kind];
    size_t position = queue->taken++;
    const FilePiece *piece = &queue->pieces[position];
    pthread_mutex_unlock(&scheduler->lock);
    Records records;
    Error error;
    PieceResult result = native_file_read(scheduler->import->file, piece, buffer, &records, &error);
    report_progress(scheduler->options, piece->stored_bytes);

    pthread_mutex_lock(&scheduler->lock);
    while (queue->done != position)
        pthread_cond_wait(&scheduler->piece_done, &scheduler->lock);
    pthread_mutex_unlock(&scheduler->lock);
    if (kind == HOST_QUEUE)
        host_parser_read(scheduler->host, piece->thread, &records);
    else
        device_parser_read(scheduler->device, &records);

    pthread_mutex_lock(&scheduler->lock);
    queue->done++;
    queue->events = kind == HOST_QUEUE ? scheduler->host->events.count + scheduler->host->untimed.count
                                       : scheduler->device->events.count;
    scheduler->lost_events += piece_lost_events(scheduler->import->file, piece, result, &records);
    if (result == PIECE_FAILED) {
        *scheduler->error = error;
        scheduler->failed = true;
    } else if (scheduler->queues[HOST_QUEUE].events + scheduler->queues[DEVICE_QUEUE].events >
               (size_t)native_most_events(scheduler->options)) {
        scheduler->failed = !limits_refuse(&scheduler->options->limits, LIMIT_EVENTS, scheduler->error);
    }
    pthread_cond_broadcast(&scheduler->piece_done);
}

static void run_worker(void *context, size_t worker)
{
    (void)worker;
    Scheduler *scheduler = context;
    PieceBuffer buffer = {0};
    pthread_mutex_lock(&scheduler->lock);
    for (int kind; !scheduler->failed && (kind = choose_queue(scheduler->queues)) != QUEUE_COUNT;)
        process_piece(scheduler, kind, &buffer);
    pthread_mutex_unlock(&scheduler->lock);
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

static bool read_events(Scheduler *scheduler)
{
    const NativeFile *file = scheduler->import->file;
    scheduler->queues[HOST_QUEUE] = queue_of(file, KSPAN_CHUNK_HOST);
    scheduler->queues[DEVICE_QUEUE] = queue_of(file, KSPAN_CHUNK_DEVICE);
    scheduler->device = device_parser_new(scheduler->import);
    scheduler->host = host_parser_new(scheduler->import, scheduler->device);
    size_t pieces = scheduler->queues[HOST_QUEUE].count + scheduler->queues[DEVICE_QUEUE].count;
    parallel_for(value_min(value_min(parallel_cores(), MOST_WORKERS), pieces / 4 + 1), run_worker, scheduler);
    if (scheduler->host->too_many_threads)
        scheduler->failed = !error_set(scheduler->error, "more than %d threads", MOST_THREADS_IN_A_TRACE);
    if (!scheduler->failed)
        host_parser_link(scheduler->host, scheduler->device);
    else
        operators_finish(&scheduler->host->operators, scheduler->host->events.items);
    host_parser_free(scheduler->host);
    device_parser_free(scheduler->device);
    return !scheduler->failed;
}

static bool run(bool (*read)(Scheduler *), FileImport *import, const ImportOptions *options, Error *error)
{
    Scheduler scheduler = {.import = import,
                           .options = options,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .piece_done = PTHREAD_COND_INITIALIZER,
                           .error = error};
    bool good = read(&scheduler);
    import->trace->health[HEALTH_SKIPPED_EVENTS] += scheduler.lost_events;
    return good;
}

bool scheduler_read_definitions(FileImport *import, const ImportOptions *options, Error *error)
{
    return run(read_definitions, import, options, error);
}

bool scheduler_read_events(FileImport *import, const ImportOptions *options, Error *error)
{
    return run(read_events, import, options, error);
}

/* Imports the files of one rank, one after another. Within a file, worker threads read and decompress
 * pieces in parallel. Host pieces and device pieces wait in two queues, and each queue's parser receives
 * its pieces in order, one at a time. */
#include "import/native/native.h"

#include "base/parallel.h"
#include "import/input.h"
#include "import/limits.h"
#include "import/native/host_parser.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HOST_QUEUE,
    DEVICE_QUEUE,
    QUEUE_COUNT,
    /* Only decompression scales with the number of workers. Any more than this would wait for the parsers. */
    MOST_WORKERS = 8,
    COPY_BUFFER_BYTES = 1 << 20
};

typedef struct {
    const FilePiece *pieces;
    size_t count, taken, done;
    size_t events;
} Queue;

typedef struct {
    FileImport import;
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
static int64_t events_lost(const NativeFile *file, const FilePiece *piece, PieceResult result,
                           const Records *records)
{
    if (result == PIECE_DAMAGED)
        return value_max(piece->record_count, 1);
    return records->broken && !(file->truncated && piece->offset + piece->stored_bytes == file->bytes);
}

static bool read_definitions(Scheduler *scheduler)
{
    FileImport *import = &scheduler->import;
    PieceBuffer buffer = {0};
    ARRAY_FOR_EACH (piece, &import->file->pieces) {
        if (piece->kind != KSPAN_CHUNK_DEFINITIONS && piece->kind != KSPAN_CHUNK_ANALYZER)
            continue;
        Records records;
        PieceResult result = native_file_read(import->file, piece, &buffer, &records, scheduler->error);
        if ((scheduler->failed = result == PIECE_FAILED))
            break;
        for (const KspanHead *head; (head = records_next(&records));)
            scheduler->lost_events += !file_import_define(import, head);
        scheduler->lost_events += events_lost(import->file, piece, result, &records);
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

static int64_t most_events(const ImportOptions *options)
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
    PieceResult result = native_file_read(scheduler->import.file, piece, buffer, &records, &error);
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
    scheduler->lost_events += events_lost(scheduler->import.file, piece, result, &records);
    if (result == PIECE_FAILED) {
        *scheduler->error = error;
        scheduler->failed = true;
    } else if (scheduler->queues[HOST_QUEUE].events + scheduler->queues[DEVICE_QUEUE].events >
               (size_t)most_events(scheduler->options)) {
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
    const NativeFile *file = scheduler->import.file;
    scheduler->queues[HOST_QUEUE] = queue_of(file, KSPAN_CHUNK_HOST);
    scheduler->queues[DEVICE_QUEUE] = queue_of(file, KSPAN_CHUNK_DEVICE);
    scheduler->device = device_parser_new(&scheduler->import);
    scheduler->host = host_parser_new(&scheduler->import, scheduler->device);
    size_t pieces = scheduler->queues[HOST_QUEUE].count + scheduler->queues[DEVICE_QUEUE].count;
    parallel_for(value_min(value_min(parallel_cores(), MOST_WORKERS), pieces / 4 + 1), run_worker, scheduler);
    if (scheduler->host->too_many_threads)
        scheduler->failed = !error_set(scheduler->error, "more than %d threads", MOST_THREADS_IN_A_TRACE);
    if (!scheduler->failed)
        host_parser_link(scheduler->host, scheduler->device);
    host_parser_free(scheduler->host);
    device_parser_free(scheduler->device);
    return !scheduler->failed;
}

/* A packed file states the size of its contents, so one that exceeds a limit is refused before it is
 * decompressed. */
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

/* Returns the offset from the file's monotonic clock to the wall clock, which ranks on different machines
 * share. */
static uint64_t clock_offset_of(const KspanFile *header)
{
    uint64_t offset_ns = header->start_unix_ns - header->start_ns;
    return offset_ns < (uint64_t)TIME_LIMIT_NS ? offset_ns : 0;
}

typedef struct {
    Trace *trace;
    uint32_t processes;
    KspanFile first;   /* the header of the rank's main process */
    RangeSet recorded; /* the windows of its processes, except for helpers */
    bool has_paused;   /* a window opened late, or the files are of several runs */
} Rank;

static void add_windows(Rank *rank, FileImport *import, bool same_run)
{
    uint64_t start_ns = import->file->header.start_ns;
    Range life = {start_ns < import->time_limit_ns ? start_ns + import->clock_offset_ns : 0, import->last_ns};
    rank->has_paused |= !same_run;
    rank->trace->run.began_late |= import->file->header.kept_from_ns != 0;
    ARRAY_FOR_EACH (change, &import->window_changes) {
        rank->has_paused |= change->opens;
        rank->trace->run.began_late |= change->opens;
    }
    windows_add(&rank->recorded, &import->window_changes, life);
}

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
    Scheduler scheduler = {
        .import = {.trace = rank->trace,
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
    file_import_describe_run(&scheduler.import);
    FirstEvents first = {rank->trace->host.count, rank->trace->device.count};
    bool read = read_definitions(&scheduler) && read_events(&scheduler);
    framework_finish(&scheduler.import, first);
    python_finish(&scheduler.import, first.host);
    if (read && !scheduler.import.helper)
        add_windows(rank, &scheduler.import, same_run);
    array_free(&scheduler.import.window_changes);
    array_free(&scheduler.import.default_streams);
    rank->trace->health[HEALTH_SKIPPED_EVENTS] += scheduler.lost_events;
    array_free(&scheduler.import.names);
    stacks_free(&scheduler.import.stacks);
    trace_stop_sharing_details(rank->trace);
    return read;
}

static bool finish_rank(Rank *rank, bool read, const char *name, TraceList *traces, Error *error)
{
    if (read && rank->has_paused)
        windows_set_pauses(rank->trace, &rank->recorded);
    array_free(&rank->recorded);
    if (read)
        *array_push(traces) = rank->trace;
    else
        trace_free(rank->trace);
    return read || error_prefix(error, "%s", name);
}

/* Pieces are read out of order, so a stream is first copied to a file. Returns the file's descriptor, or
 * -1. */
static int copy_to_temporary_file(int64_t (*read)(void *context, void *buffer, size_t size, Error *),
                                  void *context, Error *error)
{
    FILE *copy = tmpfile();
    char *buffer = memory_new(COPY_BUFFER_BYTES, 1);
    int64_t count = 1;
    while (copy && (count = read(context, buffer, COPY_BUFFER_BYTES, error)) > 0)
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

static bool import_stream(Rank *rank, int64_t (*read)(void *context, void *buffer, size_t size, Error *),
                          void *context, const ImportOptions *options, Error *error)
{
    ImportOptions silent = {.limits = options->limits};
    NativeFile file;
    int descriptor = copy_to_temporary_file(read, context, error);
    if (descriptor < 0 || !native_file_adopt(&file, descriptor, error))
        return false;
    bool imported = import_file(rank, &file, &silent, error);
    native_file_close(&file);
    return imported;
}

int64_t native_read_input(void *input, void *buffer, size_t size, Error *error)
{
    return input_read(input, buffer, size, error);
}

/* A compressed file can end early at a place where the trace itself shows no damage. */
static bool import_compressed(Rank *rank, const char *path, const ImportOptions *options, Error *error)
{
    int64_t *truncated = &rank->trace->health[HEALTH_TRUNCATED_FILES], before = *truncated;
    Input *input = input_open(path, options, error);
    bool imported = input && import_stream(rank, native_read_input, input, options, error);
    *truncated += imported && input_cut_short(input) && *truncated == before;
    input_close(input);
    return imported;
}

static bool import_path(Rank *rank, const char *path, const ImportOptions *options, Error *error)
{
    NativeFile file;
    if (!native_file_open(&file, path, error))
        return import_compressed(rank, path, options, error);
    bool imported = import_file(rank, &file, options, error);
    native_file_close(&file);
    return imported;
}

bool native_import(const Source *source, const ImportOptions *options, TraceList *traces, Error *error)
{
    Rank rank = {.trace = trace_new()};
    const char *path = "";
    bool read = true;
    for (size_t i = 0; read && i < source->paths.count; i++)
        read = import_path(&rank, path = source->paths.items[i], options, error);
    return finish_rank(&rank, read, path, traces, error);
}

bool native_import_stream(const char *name,
                          int64_t (*read)(void *context, void *buffer, size_t size, Error *), void *context,
                          const ImportOptions *options, TraceList *traces, Error *error)
{
    Rank rank = {.trace = trace_new()};
    return finish_rank(&rank, import_stream(&rank, read, context, options, error), name, traces, error);
}

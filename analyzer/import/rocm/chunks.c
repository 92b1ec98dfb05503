/* Parses rocprofv3's JSON on all cores.
 *
 * The file is cut into chunks of a fixed size. A thread searches its chunk for a place that looks like the
 * end of a record, and reads records from there for as long as it can. That divides the chunk into a head, a
 * run of records, and a tail:
 *
 *     chunk 1:   ... ,{"size":48,"kind":7} ,{"size":48,"ki
 *                    run                   tail
 *     chunk 2:   nd":7} ,{"size":48,"kind":8},{"size":48,"kind":7} ],"hsa_api":[{"si
 *                head   run                                        tail
 *
 * One thread commits the chunks in order. It parses the last tail together with the next head, with the real
 * state of the document. If that ends just after a record of a list, the guess was right and the run is
 * taken. Otherwise the run's text is parsed again. So a wrong guess costs time, but cannot change the result.
 *
 * The work goes in rounds. While one round of chunks is committed, the next one is read and parsed. A
 * compressed or piped file can be read only in order, so there one thread reads and the other parses
 * everything. */
#include "base/parallel.h"
#include "import/rocm/document.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 256 << 10,
    CHUNKS_PER_CORE = 4,
    MOST_CHUNKS_IN_A_ROUND = 32,
    RECORD_SLACK_BYTES = 1 << 20, /* a record may be this much longer than the limit on one string */
    SHORTEST_RECORD_BYTES = 32    /* a run ends early if its records are shorter, which bounds its memory */
};

typedef struct {
    JsonText text;
    size_t run_begin, run_end; /* offsets in the text */
    ARRAY(RocmRecord) records;
    int64_t repaired_syntax;
    RocmLayout layout;
    bool failed;
    Error error;
} Chunk;

typedef struct {
    Input *input;
    const ImportLimits *limits;
    RocmDocument *document;
    RocmScan *scan;
    Error *error;
    size_t chunk_bytes, round_chunks;
    Chunk *filling, *filled; /* the chunks of this round, and those of the last one */
    int64_t round;

    /* Only the thread that commits uses these. */
    JsonText unread;
    int64_t unread_offset;
    size_t retry_bytes;
    bool ended, failed;
} Scanner;

static void pad(JsonText *text, size_t length)
{
    array_reserve(text, length + JSON_PADDING);
    memset(text->items + length, 0, JSON_PADDING);
    text->count = length;
}

static JsonCursor cursor_at(const Scanner *scanner, const JsonText *text, size_t offset)
{
    return (JsonCursor){
        .at = text->items + offset, .end = text->items + text->count, .limits = scanner->limits};
}

/* Records begin with one of these keys, also after a tool has sorted them. Objects inside records do not. */
static bool starts_record(const char *at)
{
    static const char *const KEYS[] = {"\"size\"", "\"key\"",           "\"thread_id\"",
                                       "\"args\"", "\"dispatch_data\"", "\"correlation_id\""};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (strncmp(at, KEYS[i], strlen(KEYS[i])) == 0)
            return true;
    return false;
}

/* Returns the offset of what seems to be the end of a record that another follows, or else the text's length.
 */
static size_t guess_record_end(const JsonText *text)
{
    for (const char *at = text->items; (at = strchr(at, '}'));) {
        const char *comma = json_after_space(++at), *brace = json_after_space(comma + 1);
        if (*comma == ',' && *brace == '{' && starts_record(json_after_space(brace + 1)))
            return (size_t)(at - text->items);
    }
    return text->count;
}

static void parse_run(const Scanner *scanner, Chunk *chunk)
{
    chunk->run_begin = guess_record_end(&chunk->text);
    JsonCursor cursor = cursor_at(scanner, &chunk->text, chunk->run_begin);
    cursor.depth = ROCM_DEEPEST_LIST;
    size_t count = 0, most = scanner->chunk_bytes / SHORTEST_RECORD_BYTES + 1;
    array_reserve(&chunk->records, most);
    while (count < most && rocm_read_next_record(&cursor, &chunk->layout, &chunk->records.items[count]))
        count++;
    chunk->records.count = count;
    chunk->run_end = (size_t)(cursor.at - chunk->text.items);
    chunk->repaired_syntax = cursor.repairs.syntax;
}

static int64_t read_plain(const Scanner *scanner, Chunk *chunk, int64_t sequence)
{
    int64_t offset = sequence * (int64_t)scanner->chunk_bytes;
    if (offset >= input_plain_size(scanner->input))
        return 0;
    int64_t count =
        input_read_at(scanner->input, offset, chunk->text.items, scanner->chunk_bytes, &chunk->error);
    input_report_progress(scanner->input, value_max(count, 0));
    return count;
}

static void read_chunk(const Scanner *scanner, size_t index)
{
    Chunk *chunk = &scanner->filling[index];
    bool plain = input_plain_size(scanner->input) >= 0;
    array_reserve(&chunk->text, scanner->chunk_bytes + JSON_PADDING);
    int64_t count =
        plain ? read_plain(scanner, chunk, scanner->round * (int64_t)scanner->round_chunks + (int64_t)index)
              : input_read(scanner->input, chunk->text.items, scanner->chunk_bytes, &chunk->error);
    chunk->failed = count < 0;
    chunk->records.count = 0;
    pad(&chunk->text, (size_t)value_max(count, 0));
    if (plain && count > 0 && !scanner->document->method.careful)
        parse_run(scanner, chunk);
}

static bool is_last(const Scanner *scanner, const Chunk *chunk)
{
    return chunk->failed || chunk->text.count < scanner->chunk_bytes;
}

static void read_chunks_in_order(const Scanner *scanner)
{
    for (size_t i = 0; i < scanner->round_chunks && (i == 0 || !is_last(scanner, &scanner->filling[i - 1]));
         i++)
        read_chunk(scanner, i);
}

static bool explain(Scanner *scanner, JsonStatus status, const JsonCursor *cursor)
{
    if (status == JSON_PAST_LIMIT)
        limits_refuse(scanner->limits, cursor->passed, scanner->error);
    else if (!scanner->document->refused)
        error_set(scanner->error,
                  "this is not valid JSON; the file is damaged, or several processes wrote to it");
    return error_prefix(scanner->error, "byte %" PRId64,
                        scanner->unread_offset + (cursor->at - scanner->unread.items));
}

/* A huge record is parsed again only when its text has doubled, so that it takes linear time. */
static bool parse_unread(Scanner *scanner, bool final)
{
    JsonText *unread = &scanner->unread;
    int64_t most_bytes = scanner->limits->string_bytes + RECORD_SLACK_BYTES;
    if (unread->count < scanner->retry_bytes && !final)
        return true;
    JsonCursor cursor = cursor_at(scanner, unread, 0);
    cursor.final = final;
    JsonStatus status = rocm_document_read(scanner->document, &cursor, scanner->error);
    int64_t left = cursor.end - cursor.at;
    if (status == JSON_INCOMPLETE && left > most_bytes)
        status = json_past_limit(&cursor, LIMIT_STRING_BYTES);
    if (status != JSON_INCOMPLETE)
        return explain(scanner, status, &cursor);
    scanner->scan->repaired_syntax += cursor.repairs.syntax;
    scanner->unread_offset += cursor.at - unread->items;
    memmove(unread->items, cursor.at, (size_t)left);
    pad(unread, (size_t)left);
    scanner->retry_bytes = left > CHUNK_BYTES ? (size_t)value_min(2 * left, most_bytes + 1) : 0;
    return true;
}

static bool parse_part(Scanner *scanner, const Chunk *chunk, size_t begin, size_t end, bool final)
{
    size_t kept = scanner->unread.count;
    pad(&scanner->unread, kept + end - begin);
    memcpy(scanner->unread.items + kept, chunk->text.items + begin, end - begin);
    return parse_unread(scanner, final);
}

static bool take_run(Scanner *scanner, const Chunk *chunk)
{
    RocmDocument *document = scanner->document;
    RocmRun run = {document->places[document->depth], chunk->records.items, chunk->records.count,
                   chunk->text.items + chunk->text.count};
    scanner->scan->repaired_syntax += run.place == ROCM_IN_UNUSED_LIST ? 0 : chunk->repaired_syntax;
    scanner->unread_offset += (int64_t)(chunk->run_end - chunk->run_begin);
    return document->take(document->context, &run, scanner->error);
}

static bool commit_chunk(Scanner *scanner, const Chunk *chunk)
{
    if (chunk->failed)
        return error_set(scanner->error, "%s", chunk->error.text);
    size_t done = chunk->records.count > 0 ? chunk->run_begin : 0;
    if (done > 0 && !parse_part(scanner, chunk, 0, done, false))
        return false;
    if (done > 0 && scanner->unread.count == 0 && rocm_document_is_after_record(scanner->document)) {
        if (!take_run(scanner, chunk))
            return false;
        done = chunk->run_end;
    }
    return parse_part(scanner, chunk, done, chunk->text.count, is_last(scanner, chunk));
}

static void commit_round(Scanner *scanner)
{
    for (size_t i = 0; scanner->round > 0 && i < scanner->round_chunks && !scanner->ended; i++) {
        scanner->failed = !commit_chunk(scanner, &scanner->filled[i]);
        scanner->ended = scanner->failed || is_last(scanner, &scanner->filled[i]);
    }
}

/* Piece 0 commits the last round, and the other pieces read the next one. */
static void do_piece(void *context, size_t piece)
{
    Scanner *scanner = context;
    if (piece == 0)
        commit_round(scanner);
    else if (input_plain_size(scanner->input) >= 0)
        read_chunk(scanner, piece - 1);
    else
        read_chunks_in_order(scanner);
}

static size_t reading_pieces(const Scanner *scanner)
{
    for (size_t i = 0; scanner->round > 0 && i < scanner->round_chunks; i++)
        if (is_last(scanner, &scanner->filled[i]))
            return 0;
    return input_plain_size(scanner->input) >= 0 ? scanner->round_chunks : 1;
}

static void run_rounds(Scanner *scanner)
{
    for (; !scanner->ended; scanner->round++) {
        parallel_for(1 + reading_pieces(scanner), do_piece, scanner);
        Chunk *committed = scanner->filled;
        scanner->filled = scanner->filling;
        scanner->filling = committed;
    }
}

bool rocm_scan(Input *input, const ImportLimits *limits, RocmDocument *document, RocmScan *scan, Error *error)
{
    size_t count = (size_t)value_min((int64_t)parallel_cores() * CHUNKS_PER_CORE, MOST_CHUNKS_IN_A_ROUND);
    size_t chunk_bytes = document->method.chunk_bytes ? document->method.chunk_bytes : CHUNK_BYTES;
    Chunk *chunks = memory_zeroed(2 * count, sizeof *chunks);
    Scanner scanner = {.input = input,
                       .limits = limits,
                       .document = document,
                       .scan = scan,
                       .error = error,
                       .chunk_bytes = chunk_bytes,
                       .round_chunks = count,
                       .filling = chunks,
                       .filled = chunks + count};
    run_rounds(&scanner);
    scan->cut_short = document->depth > 0 || input_cut_short(input);
    for (size_t i = 0; i < 2 * count; i++) {
        array_free(&chunks[i].text);
        array_free(&chunks[i].records);
    }
    free(chunks);
    array_free(&scanner.unread);
    return !scanner.failed;
}

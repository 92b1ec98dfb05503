/* The parallel JSON scanner.
 *
 * A thread cannot know what the parser's state is in the middle of a file, so it guesses. The file is cut
 * into chunks of about 256 KiB, each ending at a closing brace that is followed by what looks like the
 * start of an event. Each thread parses its chunk on the guess that it starts between two events. The
 * results are then committed in file order, by one thread at a time. The real state is known at that
 * point, and a chunk whose guess was wrong is parsed again. So a wrong guess costs time but cannot change
 * the result.
 *
 * For example, suppose that the cut between chunks 1 and 2 falls inside an argument:
 *
 *     chunk 1:  ... {"ph":"X","name":"a"},{"ph":"X","args":{"list":[{"name":"b"}
 *     chunk 2:  ,{"name":"c"}]}},{"ph":"X","name":"d"} ...
 *
 * The thread with chunk 2 wrongly parses {"name":"c"} as an event. But chunk 1 ends with an incomplete
 * event, and its text is kept in `unread`. When chunk 2 is committed, its batch is discarded, and it is
 * parsed again with that text in front of it. If the cut after chunk 2 is right, chunk 3 is used as it was
 * parsed.
 *
 * A slot holds one chunk and its batch. The number of slots is fixed, and this bounds the memory. */
#include "import/json/scanner.h"

#include "base/parallel.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 256 << 10, /* a chunk and its batch fit in the cache of one core */
    /* A cut is searched for in this many bytes at the end of a chunk, and then in 16 times as many. */
    WINDOW_BYTES = 2 << 10,
    SPARE_SLOTS = 2, /* These let a thread continue while an earlier chunk is still being parsed. */
};

typedef struct {
    enum {
        SLOT_FREE,
        SLOT_BUSY,
        SLOT_READY
    } use;
    size_t worker; /* the worker that used it last, and may still have it in its cache */
    int64_t sequence, offset;
    JsonText text;
    bool last, guessed, failed;
    DocumentState guess;
    JsonStatus status;
    DocumentReader reader;
    Error error;
} Slot;

typedef struct {
    Input *input;
    const ImportLimits *limits;
    const ScanRequest *request;
    size_t chunk_bytes;
    Error *error;

    /* For cutting the input into chunks. Protected by input_lock. */
    pthread_mutex_t input_lock;
    int64_t next_sequence, next_offset;
    JsonText after_cut;
    bool input_ended;

    /* For claiming and releasing slots. Protected by slot_lock. */
    pthread_mutex_t slot_lock;
    pthread_cond_t slot_freed;
    Slot *slots;
    size_t slot_count;
    int64_t committed_count;
    bool committing, stopped;
    DocumentState likely_state;

    /* For committing chunks in order. Only the thread that set `committing` uses these. */
    DocumentState state;
    JsonText unread;
    size_t retry_bytes;
    ScanResult result;
} Scanner;

static void set_length(JsonText *text, size_t length)
{
    array_reserve(text, length + JSON_PADDING);
    text->count = length;
    memset(text->items + length, 0, JSON_PADDING);
}

static void append(JsonText *text, const char *bytes, size_t length)
{
    size_t kept = text->count;
    set_length(text, kept + length);
    if (length)
        memcpy(text->items + kept, bytes, length);
}

/* Finds the end of the next chunk of an uncompressed file. read_plain() reads its bytes later, without the
 * lock. */
static bool cut_plain(Scanner *scanner, Slot *slot)
{
    int64_t size = input_plain_size(scanner->input);
    int64_t end = value_min(slot->offset + (int64_t)scanner->chunk_bytes, size);
    slot->last = end == size;
    for (int64_t window = WINDOW_BYTES; !slot->last && window <= 16 * WINDOW_BYTES; window *= 16) {
        int64_t begin = value_max(slot->offset, end - window);
        set_length(&slot->text, (size_t)(end - begin));
        int64_t count =
            input_read_at(scanner->input, begin, slot->text.items, slot->text.count, &slot->error);
        if (count < 0)
            return false;
        set_length(&slot->text, (size_t)count);
        const char *boundary = document_guess_boundary(slot->text.items, slot->text.items + count);
        if (boundary) {
            end = begin + (boundary - slot->text.items);
            break;
        }
    }
    slot->text.count = (size_t)(end - slot->offset);
    return true;
}

static bool read_plain(Scanner *scanner, Slot *slot)
{
    size_t wanted = slot->text.count;
    set_length(&slot->text, wanted);
    int64_t count = input_read_at(scanner->input, slot->offset, slot->text.items, wanted, &slot->error);
    if (count < 0)
        return false;
    input_report_progress(scanner->input, count);
    return (size_t)count == wanted || error_set(&slot->error, "it shrank while it was being read");
}

static bool cut_stream(Scanner *scanner, Slot *slot)
{
    JsonText *text = &slot->text;
    text->count = 0;
    append(text, scanner->after_cut.items, scanner->after_cut.count);
    size_t kept = text->count;
    set_length(text, kept + scanner->chunk_bytes);
    int64_t count = input_read(scanner->input, text->items + kept, scanner->chunk_bytes, &slot->error);
    if (count < 0)
        return false;
    set_length(text, kept + (size_t)count);
    slot->last = (size_t)count < scanner->chunk_bytes;
    scanner->after_cut.count = 0;
    const char *end = text->items + text->count;
    const char *boundary = slot->last ? NULL : document_guess_boundary(text->items + kept, end);
    if (boundary) {
        append(&scanner->after_cut, boundary, (size_t)(end - boundary));
        set_length(text, (size_t)(boundary - text->items));
    }
    return true;
}

/* Puts the next chunk into the slot. Returns false at the end of the input. */
static bool fill_slot(Scanner *scanner, Slot *slot)
{
    bool plain = input_plain_size(scanner->input) >= 0;
    pthread_mutex_lock(&scanner->input_lock);
    bool filled = !scanner->input_ended;
    if (filled) {
        slot->sequence = scanner->next_sequence++;
        slot->offset = scanner->next_offset;
        slot->failed = !(plain ? cut_plain(scanner, slot) : cut_stream(scanner, slot));
        scanner->next_offset += (int64_t)slot->text.count;
        scanner->input_ended = slot->failed || slot->last;
    }
    pthread_mutex_unlock(&scanner->input_lock);
    if (filled && plain && !slot->failed)
        slot->failed = !read_plain(scanner, slot);
    return filled;
}

static void parse_text(const Scanner *scanner, Slot *slot, const JsonText *text, DocumentState state)
{
    slot->reader.state = state;
    slot->reader.cursor = (JsonCursor){
        .at = text->items, .end = text->items + text->count, .final = slot->last, .limits = scanner->limits};
    slot->status = document_read(&slot->reader);
}

static bool refuse(Scanner *scanner, Limit limit, int64_t offset)
{
    scanner->result = SCAN_FAILED;
    limits_refuse(scanner->limits, limit, scanner->error);
    return error_prefix(scanner->error, "byte %" PRId64, offset);
}

static bool check_limits_and_end(Scanner *scanner, const Slot *slot)
{
    const JsonCursor *cursor = &slot->reader.cursor;
    int64_t left = cursor->end - cursor->at, offset = slot->offset + (int64_t)slot->text.count - left;
    if (slot->status == JSON_PAST_LIMIT)
        return refuse(scanner, cursor->passed, offset);
    if (left > scanner->limits->string_bytes + EVENT_SLACK_BYTES)
        return refuse(scanner, LIMIT_STRING_BYTES, offset);
    if (slot->last && (input_cut_short(scanner->input) || !document_is_complete(&slot->reader)))
        scanner->result = SCAN_CUT_SHORT;
    return true;
}

/* Passes the chunk's batch to the caller, after parsing it again if the guess was wrong. Returns false if
 * the scan must stop. */
static bool commit_chunk(Scanner *scanner, Slot *slot)
{
    if (slot->failed) {
        *scanner->error = slot->error;
        scanner->result = SCAN_FAILED;
        return false;
    }
    JsonText *unread = &scanner->unread;
    if (unread->count > 0) {
        append(unread, slot->text.items, slot->text.count);
        if (unread->count < scanner->retry_bytes && !slot->last)
            return true;
        parse_text(scanner, slot, unread, scanner->state);
    } else if (!slot->guessed || scanner->state.place != slot->guess.place ||
               scanner->state.form != slot->guess.form) {
        parse_text(scanner, slot, &slot->text, scanner->state);
    }
    if (!scanner->request->take(scanner->request->context, &slot->reader.batch, scanner->error)) {
        scanner->result = SCAN_FAILED;
        return false;
    }
    if (!check_limits_and_end(scanner, slot))
        return false;
    const JsonCursor *cursor = &slot->reader.cursor;
    size_t left = (size_t)(cursor->end - cursor->at);
    array_reserve(unread, left + JSON_PADDING);
    memmove(unread->items, cursor->at, left);
    set_length(unread, left);
    /* An incomplete value is parsed again only when its text has doubled, so a huge value takes linear
     * time. */
    scanner->retry_bytes =
        (size_t)value_min(2 * (int64_t)left, scanner->limits->string_bytes + EVENT_SLACK_BYTES + 1);
    scanner->state = slot->reader.state;
    return true;
}

static Slot *next_in_order(Scanner *scanner)
{
    for (Slot *slot = scanner->slots; slot < scanner->slots + scanner->slot_count; slot++)
        if (slot->use == SLOT_READY && slot->sequence == scanner->committed_count)
            return slot;
    return NULL;
}

/* The caller holds slot_lock. */
static void commit_ready_chunks(Scanner *scanner)
{
    for (Slot *slot; !scanner->committing && !scanner->stopped && (slot = next_in_order(scanner));) {
        scanner->committing = true;
        pthread_mutex_unlock(&scanner->slot_lock);
        bool keep_going = commit_chunk(scanner, slot);
        pthread_mutex_lock(&scanner->slot_lock);
        scanner->committing = false;
        scanner->stopped = !keep_going || slot->last;
        scanner->likely_state = scanner->state;
        scanner->committed_count++;
        slot->use = SLOT_FREE;
        pthread_cond_broadcast(&scanner->slot_freed);
    }
}

/* The caller holds slot_lock. Waits for a free slot, and returns NULL once the scan has stopped. */
static Slot *claim_slot(Scanner *scanner, size_t worker)
{
    while (!scanner->stopped) {
        Slot *chosen = NULL;
        for (Slot *slot = scanner->slots; slot < scanner->slots + scanner->slot_count; slot++)
            if (slot->use == SLOT_FREE && (!chosen || (slot->worker == worker && chosen->worker != worker)))
                chosen = slot;
        if (chosen) {
            chosen->use = SLOT_BUSY;
            chosen->worker = worker;
            chosen->guess = scanner->likely_state;
            return chosen;
        }
        pthread_cond_wait(&scanner->slot_freed, &scanner->slot_lock);
    }
    return NULL;
}

/* Returns false when no work is left. */
static bool scan_chunk(Scanner *scanner, size_t worker)
{
    pthread_mutex_lock(&scanner->slot_lock);
    Slot *slot = claim_slot(scanner, worker);
    pthread_mutex_unlock(&scanner->slot_lock);
    if (!slot)
        return false;
    bool filled = fill_slot(scanner, slot);
    slot->guessed = filled && !slot->failed && slot->guess.place == PLACE_EVENT;
    if (slot->guessed)
        parse_text(scanner, slot, &slot->text, slot->guess);
    pthread_mutex_lock(&scanner->slot_lock);
    slot->use = filled ? SLOT_READY : SLOT_FREE;
    commit_ready_chunks(scanner);
    bool more = filled && !scanner->stopped;
    pthread_mutex_unlock(&scanner->slot_lock);
    return more;
}

static void scan_chunks(void *scanner, size_t worker)
{
    while (scan_chunk(scanner, worker))
        continue;
}

ScanResult json_scan(Input *input, const ImportLimits *limits, const ScanRequest *request, Error *error)
{
    size_t workers = (size_t)value_min((int64_t)parallel_cores(), MOST_SCAN_SLOTS - SPARE_SLOTS);
    Scanner scanner = {.input = input,
                       .limits = limits,
                       .request = request,
                       .chunk_bytes = request->chunk_bytes ? request->chunk_bytes : CHUNK_BYTES,
                       .error = error,
                       .input_lock = PTHREAD_MUTEX_INITIALIZER,
                       .slot_lock = PTHREAD_MUTEX_INITIALIZER,
                       .slot_freed = PTHREAD_COND_INITIALIZER,
                       .slots = memory_zeroed(workers + SPARE_SLOTS, sizeof(Slot)),
                       .slot_count = workers + SPARE_SLOTS};
    for (size_t i = 0; i < scanner.slot_count; i++) {
        scanner.slots[i].reader.method = request->method;
        scanner.slots[i].reader.batch.slot = i;
    }
    /* The first chunk is parsed alone. It shows the form of the file, and a small file needs no other
     * thread. */
    if (scan_chunk(&scanner, 0))
        parallel_for(workers, scan_chunks, &scanner);
    for (size_t i = 0; i < scanner.slot_count; i++) {
        document_reader_free(&scanner.slots[i].reader);
        array_free(&scanner.slots[i].text);
    }
    free(scanner.slots);
    array_free(&scanner.after_cut);
    array_free(&scanner.unread);
    return scanner.result;
}

#include "import/json/scanner.h"

#include "base/parallel.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    PIECE_BYTES = 256 << 10, /* with its batch, it stays in a core's own cache */
    WINDOW_BYTES = 2 << 10,  /* where a plain file is searched for a place to cut; then 16 times as much */
    SPARE_SLOTS = 2,         /* so that a thread can go on while an earlier piece is still being read */
};

typedef struct {
    enum {
        SLOT_FREE,
        SLOT_BUSY,
        SLOT_READY
    } use;
    size_t worker; /* the last to fill it, in whose cache it is */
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
    size_t piece_bytes;
    Error *error;

    /* Cutting, under input_lock. */
    pthread_mutex_t input_lock;
    int64_t next_sequence, next_offset;
    JsonText uncut;
    bool input_ended;

    /* Handing out and taking back slots, under slot_lock. */
    pthread_mutex_t slot_lock;
    pthread_cond_t slot_freed;
    Slot *slots;
    size_t slot_count;
    int64_t taken_count;
    bool taking, stopped;
    DocumentState likely_state;

    /* Taking pieces in order, by the one thread that set `taking`. */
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

/* Only looks for the end of the piece: its bytes are read outside the lock. */
static bool cut_plain(Scanner *scanner, Slot *slot)
{
    int64_t size = input_plain_size(scanner->input);
    int64_t end = value_min(slot->offset + (int64_t)scanner->piece_bytes, size);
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
    append(text, scanner->uncut.items, scanner->uncut.count);
    size_t kept = text->count;
    set_length(text, kept + scanner->piece_bytes);
    int64_t count = input_read(scanner->input, text->items + kept, scanner->piece_bytes, &slot->error);
    if (count < 0)
        return false;
    set_length(text, kept + (size_t)count);
    slot->last = (size_t)count < scanner->piece_bytes;
    scanner->uncut.count = 0;
    const char *end = text->items + text->count;
    const char *boundary = slot->last ? NULL : document_guess_boundary(text->items + kept, end);
    if (boundary) {
        append(&scanner->uncut, boundary, (size_t)(end - boundary));
        set_length(text, (size_t)(boundary - text->items));
    }
    return true;
}

/* False at the end of the input. */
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

static void read_text(const Scanner *scanner, Slot *slot, const JsonText *text, DocumentState state)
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

static bool judge(Scanner *scanner, const Slot *slot)
{
    const JsonCursor *cursor = &slot->reader.cursor;
    int64_t left = cursor->end - cursor->at, offset = slot->offset + (int64_t)slot->text.count - left;
    if (slot->status == JSON_PAST_LIMIT)
        return refuse(scanner, cursor->passed, offset);
    if (left > scanner->limits->string_bytes + EVENT_SLACK_BYTES)
        return refuse(scanner, LIMIT_STRING_BYTES, offset);
    if (slot->last && (input_cut_short(scanner->input) || !document_is_whole(&slot->reader)))
        scanner->result = SCAN_CUT_SHORT;
    return true;
}

/* False if the scan must stop. */
static bool take_piece(Scanner *scanner, Slot *slot)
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
        read_text(scanner, slot, unread, scanner->state);
    } else if (!slot->guessed || scanner->state.place != slot->guess.place ||
               scanner->state.form != slot->guess.form) {
        read_text(scanner, slot, &slot->text, scanner->state);
    }
    if (!scanner->request->take(scanner->request->context, &slot->reader.batch, scanner->error)) {
        scanner->result = SCAN_FAILED;
        return false;
    }
    if (!judge(scanner, slot))
        return false;
    const JsonCursor *cursor = &slot->reader.cursor;
    size_t left = (size_t)(cursor->end - cursor->at);
    array_reserve(unread, left + JSON_PADDING);
    memmove(unread->items, cursor->at, left);
    set_length(unread, left);
    /* One huge value is tried again only when its text has doubled, which keeps the time linear. */
    scanner->retry_bytes =
        (size_t)value_min(2 * (int64_t)left, scanner->limits->string_bytes + EVENT_SLACK_BYTES + 1);
    scanner->state = slot->reader.state;
    return true;
}

static Slot *next_in_order(Scanner *scanner)
{
    for (Slot *slot = scanner->slots; slot < scanner->slots + scanner->slot_count; slot++)
        if (slot->use == SLOT_READY && slot->sequence == scanner->taken_count)
            return slot;
    return NULL;
}

/* Called with slot_lock held. */
static void take_ready_pieces(Scanner *scanner)
{
    for (Slot *slot; !scanner->taking && !scanner->stopped && (slot = next_in_order(scanner));) {
        scanner->taking = true;
        pthread_mutex_unlock(&scanner->slot_lock);
        bool go_on = take_piece(scanner, slot);
        pthread_mutex_lock(&scanner->slot_lock);
        scanner->taking = false;
        scanner->stopped = !go_on || slot->last;
        scanner->likely_state = scanner->state;
        scanner->taken_count++;
        slot->use = SLOT_FREE;
        pthread_cond_broadcast(&scanner->slot_freed);
    }
}

/* Called with slot_lock held. NULL once the scan has stopped. */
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

/* False when there is no more to do. */
static bool scan_piece(Scanner *scanner, size_t worker)
{
    pthread_mutex_lock(&scanner->slot_lock);
    Slot *slot = claim_slot(scanner, worker);
    pthread_mutex_unlock(&scanner->slot_lock);
    if (!slot)
        return false;
    bool filled = fill_slot(scanner, slot);
    slot->guessed = filled && !slot->failed && slot->guess.place == PLACE_EVENT;
    if (slot->guessed)
        read_text(scanner, slot, &slot->text, slot->guess);
    pthread_mutex_lock(&scanner->slot_lock);
    slot->use = filled ? SLOT_READY : SLOT_FREE;
    take_ready_pieces(scanner);
    bool more = filled && !scanner->stopped;
    pthread_mutex_unlock(&scanner->slot_lock);
    return more;
}

static void scan_pieces(void *scanner, size_t worker)
{
    while (scan_piece(scanner, worker))
        continue;
}

ScanResult json_scan(Input *input, const ImportLimits *limits, const ScanRequest *request, Error *error)
{
    size_t workers = (size_t)value_min((int64_t)parallel_cores(), MOST_SCAN_SLOTS - SPARE_SLOTS);
    Scanner scanner = {.input = input,
                       .limits = limits,
                       .request = request,
                       .piece_bytes = request->piece_bytes ? request->piece_bytes : PIECE_BYTES,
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
    /* The first piece tells the form of the file, and is all there is of a small one. */
    if (scan_piece(&scanner, 0))
        parallel_for(workers, scan_pieces, &scanner);
    for (size_t i = 0; i < scanner.slot_count; i++) {
        document_reader_free(&scanner.slots[i].reader);
        array_free(&scanner.slots[i].text);
    }
    free(scanner.slots);
    array_free(&scanner.uncut);
    array_free(&scanner.unread);
    return scanner.result;
}

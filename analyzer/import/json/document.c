/* The state machine that parses documents, and recovers from broken JSON.
 *
 * Real traces are often damaged, for example by a writer that was killed or by a log line in the middle.
 * One error must not lose the rest of the file. So after an error the parser searches forward for a point
 * that it can recognize, resumes there, and counts what it skipped:
 *
 *   in an event             the next brace that is followed by a usual key, or the end of the list
 *   in a top-level member   the next key that the importer uses, such as "traceEvents"
 *   outside a document      the next line that starts with a bracket or a brace
 *
 * For example, a log message has landed in the second event here:
 *
 *     {"ph":"X","name":"a","ts":1,"dur":2},
 *     {"ph":"X","ts":5 WARNING disk full,"args":{"name":"b"}},
 *     {"ph":"X","name":"c","ts":9,"dur":2}
 *
 * The parser counts one skipped event and enters PLACE_BAD_EVENT. The search ignores {"name":"b"}, because
 * an object after a colon is the value of a member. It stops at the third line, so the result has the
 * events a and c. Smaller errors, such as a missing comma or an unescaped quote, are repaired by cursor.c
 * and string.c, and lose no event. */
#include "import/json/document.h"

enum {
    /* Past this number, a batch clears its words, so that it stays small enough for the cache. */
    MOST_WORDS = 1 << 15,
    EVENT_START_BYTES = 256, /* enough text to see whether an event starts */
    FIRST_LINE_BYTES = 64 << 10
};

static const char *const MEMBER_KEYS[MEMBER_COUNT] = {[MEMBER_EVENT_LIST] = "traceEvents",
                                                      [MEMBER_SCHEMA_VERSION] = "schemaVersion",
                                                      [MEMBER_BASE_TIME] = "baseTimeNanoseconds",
                                                      [MEMBER_DISTRIBUTED_INFO] = "distributedInfo",
                                                      [MEMBER_DEVICE_PROPERTIES] = "deviceProperties",
                                                      [MEMBER_EXTRA_INFO] = "ExtraInfo"};

static int64_t depth_of(const DocumentState *state)
{
    if (state->place >= PLACE_FIRST_EVENT && state->place <= PLACE_RESUME_EVENT)
        return state->form == FORM_OBJECT ? 2 : state->form == FORM_ARRAY;
    return state->place >= PLACE_FIRST_MEMBER && state->place <= PLACE_BAD_MEMBER ? 1 + state->skip.depth : 0;
}

static void add_member(JsonBatch *batch, MemberKind kind, const char *begin, const char *end)
{
    *array_push(&batch->members) = (JsonMember){kind, batch->events.count, begin, end};
}

/* Finds out whether the object at the cursor is an event, as in a file with one event per line, or a
 * document. */
static JsonStatus is_event_line(DocumentReader *reader, bool *is_event)
{
    JsonCursor trial = reader->cursor;
    *is_event = false;
    if (!trial.final && trial.end - trial.at < EVENT_START_BYTES)
        return JSON_INCOMPLETE;
    if (!json_starts_event(trial.at))
        return JSON_OK;
    JsonEvent event;
    JsonStatus status = json_read_event(&trial, &reader->batch, &event, &(ValueSpans){0});
    if (status == JSON_INCOMPLETE && !trial.final && trial.end - trial.at < FIRST_LINE_BYTES)
        return JSON_INCOMPLETE;
    *is_event =
        status == JSON_OK && json_has(&event, FIELD_PHASE) && trial.at - reader->cursor.at < FIRST_LINE_BYTES;
    return JSON_OK;
}

static JsonStatus read_start(DocumentReader *reader)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    JsonCursor *cursor = &reader->cursor;
    DocumentState *state = &reader->state;
    if (json_skip_space(cursor) != JSON_OK || (!cursor->final && cursor->end - cursor->at < 3))
        return JSON_INCOMPLETE;
    if (strncmp(cursor->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        cursor->at += strlen(BYTE_ORDER_MARK);
        return JSON_OK;
    }
    char first = *cursor->at;
    const char *second = json_after_space(cursor->at + 1);
    if (second >= cursor->end && !cursor->final)
        return JSON_INCOMPLETE;
    /* A line that starts like "[INFO]" or "[12:00:01]" is log output, not an array. */
    if (first != '{' && (first != '[' || !strchr("{],/n", *second))) {
        cursor->repairs.syntax++;
        state->place = PLACE_TEXT;
        return JSON_OK;
    }
    bool lines;
    if (is_event_line(reader, &lines) != JSON_OK)
        return JSON_INCOMPLETE;
    add_member(&reader->batch, MEMBER_NEW_DOCUMENT, NULL, NULL);
    state->form = lines ? FORM_LINES : first == '[' ? FORM_ARRAY : FORM_OBJECT;
    state->place = state->form == FORM_OBJECT ? PLACE_FIRST_MEMBER : PLACE_FIRST_EVENT;
    return lines ? JSON_OK : json_open(cursor);
}

/* Skips text outside a document. It may be a program's output, or the rest of a longer trace that a
 * shorter one has overwritten. So a new document starts only at a bracket or brace in the first column,
 * and not at a single event. */
static JsonStatus skip_text(DocumentReader *reader)
{
    JsonCursor *cursor = &reader->cursor;
    for (; cursor->end - cursor->at > (cursor->final ? 0 : EVENT_START_BYTES); cursor->at++) {
        const char *line = cursor->at + 1;
        if (*cursor->at == '\n' && (*line == '[' || (*line == '{' && !json_starts_event(line)))) {
            reader->state.place = PLACE_START;
            return JSON_OK;
        }
    }
    return JSON_INCOMPLETE;
}

static JsonStatus read_member(DocumentReader *reader)
{
    JsonCursor *cursor = &reader->cursor;
    DocumentState *state = &reader->state;
    JsonValue key, value;
    JsonStatus status = json_next_member(cursor, state->place != PLACE_MEMBER, &key);
    if (status == JSON_CLOSED)
        state->place = PLACE_START;
    if (status != JSON_OK)
        return status == JSON_CLOSED ? JSON_OK : status;
    if (*cursor->at == '[' && json_equals(&key, MEMBER_KEYS[MEMBER_EVENT_LIST])) {
        add_member(&reader->batch, MEMBER_EVENT_LIST, NULL, NULL);
        state->place = PLACE_FIRST_EVENT;
        return json_open(cursor);
    }
    MemberKind kind = MEMBER_EVENT_LIST + 1;
    while (kind < MEMBER_COUNT && !json_equals(&key, MEMBER_KEYS[kind]))
        kind++;
    if (kind == MEMBER_COUNT && (*cursor->at == '[' || *cursor->at == '{')) {
        state->place = PLACE_UNUSED_MEMBER;
        return JSON_OK;
    }
    const char *begin = cursor->at;
    if ((status = json_read_value(cursor, &value)) != JSON_OK)
        return status;
    if (kind < MEMBER_COUNT)
        add_member(&reader->batch, kind, begin, cursor->at);
    state->place = PLACE_MEMBER;
    return JSON_OK;
}

/* An error in one member must not lose the events, so parsing resumes at the next member that the importer
 * uses. */
static JsonStatus abandon_member(DocumentReader *reader)
{
    reader->cursor.repairs.syntax++;
    reader->state = (DocumentState){.place = PLACE_BAD_MEMBER};
    return JSON_OK;
}

static JsonStatus find_member(DocumentReader *reader)
{
    JsonCursor *cursor = &reader->cursor;
    for (; cursor->end - cursor->at > (cursor->final ? 0 : EVENT_START_BYTES); cursor->at++)
        for (MemberKind kind = MEMBER_EVENT_LIST; *cursor->at == '"' && kind < MEMBER_COUNT; kind++) {
            size_t length = strlen(MEMBER_KEYS[kind]);
            if (strncmp(cursor->at + 1, MEMBER_KEYS[kind], length) == 0 && cursor->at[1 + length] == '"') {
                reader->state.place = PLACE_RESUME_MEMBER;
                return JSON_OK;
            }
        }
    return JSON_INCOMPLETE;
}

static JsonStatus skip_member(DocumentReader *reader)
{
    JsonStatus status = json_skip_container(&reader->cursor, &reader->state.skip);
    if (status == JSON_OK)
        reader->state = (DocumentState){.place = PLACE_MEMBER};
    return status == JSON_MALFORMED ? abandon_member(reader) : status;
}

static void keep_event(JsonBatch *batch, const JsonEvent *event, const ValueSpans *spans)
{
    if (!json_has(event, FIELD_PHASE)) {
        /* Writers end the list with {} to avoid a trailing comma, so an empty object is not counted. */
        batch->skipped_events += spans->count > 0;
        return;
    }
    batch->seen_events++;
    if (json_event_is_used(batch, event))
        *array_push(&batch->events) = *event;
}

/* Skips a number, string or array in the list of events. Anything but null counts as a skipped event. */
static JsonStatus skip_other_element(DocumentReader *reader, JsonEvent *event, ValueSpans *spans)
{
    JsonCursor trial = reader->cursor;
    trial.guess_quotes = false;
    JsonValue value;
    JsonStatus status = json_read_value(&trial, &value);
    reader->cursor.passed = trial.passed;
    if (status == JSON_OK && (status = json_skip_space(&trial)) == JSON_OK &&
        (value.kind == JSON_MISSING || (*trial.at != ',' && *trial.at != ']')))
        return JSON_MALFORMED;
    if (status != JSON_OK)
        return status;
    reader->cursor.at = trial.at;
    event->present = 0;
    spans->count = !json_equals(&value, "null");
    return JSON_OK;
}

/* Whether the event at the cursor will never be completed: the file has ended or the event has exceeded
 * its size limit, and another event starts on a later line. */
static bool is_abandoned(const JsonCursor *cursor)
{
    if (!cursor->final && cursor->end - cursor->at <= cursor->limits->string_bytes + EVENT_SLACK_BYTES)
        return false;
    for (const char *at = cursor->at; (at = memchr(at, '\n', (size_t)(cursor->end - at)));)
        if (json_starts_event(at = json_after_space(at)))
            return true;
    return false;
}

static JsonStatus read_event(DocumentReader *reader)
{
    JsonCursor *cursor = &reader->cursor;
    DocumentState *state = &reader->state;
    const JsonCursor before = *cursor;
    JsonStatus status = json_next_element(cursor, state->place != PLACE_EVENT);
    if (state->form == FORM_LINES)
        cursor->repairs.syntax = before.repairs.syntax;
    if (status == JSON_CLOSED)
        state->place = state->form == FORM_OBJECT ? PLACE_MEMBER : PLACE_START;
    if (status != JSON_OK)
        return status == JSON_CLOSED ? JSON_OK : status;

    JsonEvent event;
    ValueSpans spans;
    if (*cursor->at == '{')
        status = json_read_event(cursor, &reader->batch, &event, &spans);
    else
        status = skip_other_element(reader, &event, &spans);
    if (status == JSON_MALFORMED || (status == JSON_INCOMPLETE && is_abandoned(cursor))) {
        reader->batch.skipped_events++;
        cursor->at += *cursor->at == '{';
        state->place = PLACE_BAD_EVENT;
        return JSON_OK;
    }
    if (status != JSON_OK)
        return status;
    keep_event(&reader->batch, &event, &spans);
    bool clean = memcmp(&before.repairs, &cursor->repairs, sizeof before.repairs) == 0;
    if (clean && state->place == PLACE_EVENT && json_has(&event, FIELD_PHASE) &&
        reader->method != SCAN_CAREFUL)
        layouts_learn(&reader->layouts, before.at, cursor->at, &event,
                      json_event_is_used(&reader->batch, &event), &spans);
    state->place = PLACE_EVENT;
    return JSON_OK;
}

/* Whether this bracket ends the list of events. If an event starts soon after it, it only ends a list
 * inside an argument. */
static bool ends_list(const char *bracket)
{
    for (const char *at = bracket; *at && at - bracket < EVENT_START_BYTES / 2; at++)
        if (json_starts_event(at))
            return false;
    return true;
}

/* Searches for the next event or for the end of the list. An object after a colon is a member's value, not
 * an event. */
static JsonStatus find_event(DocumentReader *reader)
{
    JsonCursor *cursor = &reader->cursor;
    while (cursor->at < cursor->end) {
        const char *at = cursor->at, *next = json_after_space(at + 1);
        if (!cursor->final && cursor->end - next < EVENT_START_BYTES)
            return JSON_INCOMPLETE;
        if (json_starts_event(at) || (*at == '}' && *next == ']' && ends_list(next))) {
            cursor->at = *at == '{' ? at : next;
            reader->state.place = PLACE_RESUME_EVENT;
            return JSON_OK;
        }
        bool argument =
            *at == ':' && *next == '{' && (next - at < 3 || !memchr(at, '\n', (size_t)(next - at)));
        cursor->at = argument ? next + 1 : next;
    }
    return JSON_INCOMPLETE;
}

/* Runs a step, and restores the cursor if the step needs more text. */
static JsonStatus attempt(DocumentReader *reader, JsonStatus (*step)(DocumentReader *reader))
{
    const JsonCursor before = reader->cursor;
    JsonStatus status = step(reader);
    if (status == JSON_INCOMPLETE)
        reader->cursor = before;
    return status;
}

static JsonStatus advance(DocumentReader *reader)
{
    DocumentState *state = &reader->state;
    JsonCursor *cursor = &reader->cursor;
    cursor->depth = depth_of(state);
    switch (state->place) {
    case PLACE_START:
        cursor->at = json_after_space(cursor->at);
        return attempt(reader, read_start);
    case PLACE_FIRST_MEMBER:
    case PLACE_MEMBER:
    case PLACE_RESUME_MEMBER: {
        const JsonCursor before = *cursor;
        JsonStatus status = attempt(reader, read_member);
        if (status != JSON_MALFORMED)
            return status;
        *cursor = before;
        cursor->at += state->place == PLACE_RESUME_MEMBER;
        return abandon_member(reader);
    }
    case PLACE_UNUSED_MEMBER:
        return skip_member(reader);
    case PLACE_BAD_MEMBER:
        return find_member(reader);
    case PLACE_BAD_EVENT:
        return find_event(reader);
    case PLACE_TEXT:
        return skip_text(reader);
    default:
        if (reader->layouts_form != state->form)
            layouts_clear(&reader->layouts);
        reader->layouts_form = state->form;
        if (state->place == PLACE_EVENT)
            layouts_read(&reader->layouts, reader->method, cursor, &reader->batch);
        return attempt(reader, read_event);
    }
}

static void start_batch(DocumentReader *reader)
{
    JsonBatch *batch = &reader->batch;
    batch->events.count = batch->members.count = 0;
    batch->seen_events = batch->skipped_events = 0;
    if (names_limit(&batch->words) > MOST_WORDS) {
        names_free(&batch->words);
        layouts_clear(&reader->layouts);
        batch->era++;
    }
}

JsonStatus document_read(DocumentReader *reader)
{
    start_batch(reader);
    reader->cursor.guess_quotes = true;
    reader->cursor.repairs = (JsonRepairs){0};
    JsonStatus status;
    while ((status = advance(reader)) == JSON_OK)
        continue;
    reader->batch.repairs = reader->cursor.repairs;
    return status;
}

bool document_is_complete(const DocumentReader *reader)
{
    const DocumentState *state = &reader->state;
    if (state->place == PLACE_START || state->place == PLACE_TEXT || state->place == PLACE_BAD_MEMBER)
        return true;
    /* The format lets a bare array stay open, so that its writer need not end cleanly. */
    JsonCursor cursor = reader->cursor;
    return state->form != FORM_OBJECT && state->place != PLACE_BAD_EVENT &&
           json_next_element(&cursor, false) == JSON_INCOMPLETE;
}

const char *document_guess_boundary(const char *begin, const char *end)
{
    while ((end = memrchr(begin, '}', (size_t)(end - begin)))) {
        const char *next = json_after_space(end + 1);
        if (json_starts_event(*next == ',' ? json_after_space(next + 1) : next))
            return end + 1;
    }
    return NULL;
}

void document_reader_free(DocumentReader *reader)
{
    layouts_free(&reader->layouts);
    array_free(&reader->batch.events);
    array_free(&reader->batch.members);
    array_free(&reader->batch.scratch);
    names_free(&reader->batch.words);
}

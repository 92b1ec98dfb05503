/* Parses the structure around the events. A document is an object with "traceEvents", a bare array of
 * events, or one event per line, and a file may hold any number of documents. The file is parsed in
 * chunks. A chunk passes only two things to the next one: a DocumentState, and the text at its end that it
 * could not parse yet. */
#pragma once

#include "import/json/layout.h"

/* An event may be this much longer than the limit on one string. */
enum {
    EVENT_SLACK_BYTES = 1 << 20
};

/* Where the parser is. depth_of() in document.c depends on this order. */
typedef enum {
    PLACE_START,         /* before a document */
    PLACE_FIRST_MEMBER,  /* after the opening brace of a document */
    PLACE_MEMBER,        /* after a top-level member */
    PLACE_UNUSED_MEMBER, /* in a top-level array or object that is being skipped */
    PLACE_RESUME_MEMBER, /* at the member where parsing resumes after a malformed one */
    PLACE_BAD_MEMBER,    /* in a malformed member */
    PLACE_FIRST_EVENT,   /* at the start of the list of events */
    PLACE_EVENT,         /* after an event */
    PLACE_BAD_EVENT,     /* in a malformed event */
    PLACE_RESUME_EVENT,  /* where parsing resumes after a malformed event */
    PLACE_TEXT           /* in other text, outside any document */
} DocumentPlace;

typedef enum {
    FORM_OBJECT,
    FORM_ARRAY,
    FORM_LINES
} DocumentForm;

/* A zeroed state is the state at the start of a file. */
typedef struct {
    DocumentPlace place;
    DocumentForm form;
    JsonSkip skip;
} DocumentState;

typedef struct {
    DocumentState state;
    JsonCursor cursor;
    ScanMethod method;
    Layouts layouts;
    DocumentForm layouts_form;
    JsonBatch batch;
} DocumentReader;

/* Parses the cursor's text into the batch. Returns JSON_PAST_LIMIT, or JSON_INCOMPLETE with the cursor at
 * the point where parsing must continue. */
JsonStatus document_read(DocumentReader *reader);

/* After the last chunk: returns false if the file is truncated. */
bool document_is_complete(const DocumentReader *reader);

/* Returns the last position in the text where one event seems to end and another to follow, or NULL. */
const char *document_guess_boundary(const char *begin, const char *end);
void document_reader_free(DocumentReader *reader);

/* The structure around the events: an object with "traceEvents", a bare array or a line for each event, and
 * any number of them in one file. It is read in pieces, and all that one piece leaves to the next is a
 * DocumentState and its unread end. */
#pragma once

#include "import/json/layout.h"

/* An event may be this much longer than a string. */
enum {
    EVENT_SLACK_BYTES = 1 << 20
};

typedef enum {
    PLACE_START, /* of a document, if one follows */
    PLACE_FIRST_MEMBER,
    PLACE_MEMBER,
    PLACE_UNUSED_MEMBER,
    PLACE_FOUND_MEMBER, /* at the member after a malformed one */
    PLACE_LOST_MEMBER,  /* in a malformed one */
    PLACE_FIRST_EVENT,
    PLACE_EVENT,
    PLACE_LOST,  /* in a malformed event */
    PLACE_FOUND, /* at the event after one */
    PLACE_TEXT   /* outside any document */
} DocumentPlace;

typedef enum {
    FORM_OBJECT,
    FORM_ARRAY,
    FORM_LINES
} DocumentForm;

/* At the start of a file when zeroed. */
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

/* Fills the batch from the cursor's text. It ends with JSON_PAST_LIMIT, or with JSON_INCOMPLETE and the
 * cursor where reading must go on. */
JsonStatus document_read(DocumentReader *reader);

/* Whether a file whose last piece ended so is all there. */
bool document_is_whole(const DocumentReader *reader);

/* The last place in the text that looks like the end of an event with another after it, or NULL. */
const char *document_guess_boundary(const char *begin, const char *end);
void document_reader_free(DocumentReader *reader);

/* The state that the files of the Chrome export share while they write one rank. Events are written as
 * PyTorch's profiler writes them. Anything that PyTorch's format cannot express goes into an argument
 * named "kernspan", so that the export can be imported again without loss. */
#pragma once

#include "export/buffer.h"
#include "export/timeline.h"
#include "model/attributes.h"

/* Pieces of JSON that many events repeat. Each is formatted once, and then copied. */
typedef struct {
    Buffer bytes;
    ARRAY(size_t) ends;
} JsonFragments;

typedef struct {
    const Model *model;
    const Trace *trace;
    int64_t base_ns;
    int64_t first_flow;
    TimelineLanes lanes;
    /* each name as a JSON string, and the pid and tid members of each lane */
    JsonFragments names, threads, streams;
} Writer;

static inline void put_fragment(Buffer *out, const JsonFragments *fragments, size_t index)
{
    size_t start = index ? fragments->ends.items[index - 1] : 0;
    buffer_add(out, fragments->bytes.items + start, fragments->ends.items[index] - start);
}

/* Starts a member of the open object, with a comma if one is needed. */
static inline void put_key(Buffer *out, const char *key)
{
    if (out->items[out->count - 1] != '{')
        buffer_text(out, ",");
    buffer_text(out, "\"");
    buffer_text(out, key);
    buffer_text(out, "\":");
}

/* These two write nothing if the value is UNKNOWN or false. */
static inline void put_integer(Buffer *out, const char *key, int64_t value)
{
    if (value == UNKNOWN)
        return;
    put_key(out, key);
    buffer_integer(out, value);
}

static inline void put_flag(Buffer *out, const char *key, bool value)
{
    if (!value)
        return;
    put_key(out, key);
    buffer_text(out, "true");
}

static inline void put_text(Buffer *out, const char *key, const char *text)
{
    put_key(out, key);
    buffer_json_string(out, text);
}

static inline void put_name(const Writer *writer, Buffer *out, const char *key, NameId name)
{
    put_key(out, key);
    put_fragment(out, &writer->names, name);
}

/* records.c */
void put_attributes(const Writer *writer, Buffer *out, const Attribute attributes[], const void *record);

/* Writes the metadata that the rank's events refer to. It writes no comma before the first record. */
void chrome_write_records(const Writer *writer, FILE *file);

/* events.c */
void chrome_write_events(const Writer *writer, FILE *file);

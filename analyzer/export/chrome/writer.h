/* What the parts of the Chrome-format export share while they write one rank. The events are shaped as
 * PyTorch's profiler writes them; all that this cannot say is in an argument named "kernspan", so that
 * nothing is lost. */
#pragma once

#include "export/buffer.h"
#include "export/timeline.h"
#include "model/attributes.h"

/* Texts that many events repeat, each put together once. */
typedef struct {
    Buffer bytes;
    ARRAY(size_t) ends;
} Phrases;

typedef struct {
    const Model *model;
    const Trace *trace;
    int64_t base_ns;
    int64_t first_flow;
    TimelineLanes lanes;
    Phrases names, threads, streams; /* in quotes; and each lane's pid and tid */
} Writer;

static inline void put_phrase(Buffer *out, const Phrases *phrases, size_t index)
{
    size_t start = index ? phrases->ends.items[index - 1] : 0;
    buffer_add(out, phrases->bytes.items + start, phrases->ends.items[index] - start);
}

/* Starts a member of the object that is open. */
static inline void put_key(Buffer *out, const char *key)
{
    if (out->items[out->count - 1] != '{')
        buffer_text(out, ",");
    buffer_text(out, "\"");
    buffer_text(out, key);
    buffer_text(out, "\":");
}

/* Each leaves out what is UNKNOWN or false. */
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
    put_phrase(out, &writer->names, name);
}

/* records.c */
void put_attributes(const Writer *writer, Buffer *out, const Attribute attributes[], const void *record);

/* Writes the metadata that the rank's events refer to. It starts with no comma. */
void chrome_write_records(const Writer *writer, FILE *file);

/* events.c */
void chrome_write_events(const Writer *writer, FILE *file);

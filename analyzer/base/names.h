/* Interned strings: each distinct text is kept once, and known by a small dense id. */
#pragma once

#include "base/memory.h"

#include <string.h>

typedef uint32_t NameId;

/* The id of the empty string. */
enum {
    NO_NAME = 0
};

typedef struct {
    const char *text;
    uint32_t length, hash;
} Name;

/* A zeroed set is empty. Several threads may read it at once, but only while none adds to it. */
typedef struct {
    ARRAY(Name) entries; /* entry i has id i + 1 */
    uint32_t *slots;
    size_t slot_count;
    ARRAY(char *) blocks;
    char *spare;
    size_t spare_bytes;
} Names;

NameId names_intern(Names *names, const char *text, size_t length);
void names_free(Names *names);

/* Frees the hash index to save memory. The next names_intern() builds it again. */
void names_trim(Names *names);

static inline NameId names_add(Names *names, const char *text)
{
    return names_intern(names, text, strlen(text));
}

/* The text ends with a NUL, and its address is valid until names_free(). */
static inline const char *names_text(const Names *names, NameId id)
{
    return id == NO_NAME ? "" : names->entries.items[id - 1].text;
}

static inline size_t names_length(const Names *names, NameId id)
{
    return id == NO_NAME ? 0 : names->entries.items[id - 1].length;
}

/* Every id is below this. */
static inline size_t names_limit(const Names *names)
{
    return names->entries.count + 1;
}

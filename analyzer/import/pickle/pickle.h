/* Reads a Python pickle that holds only plain data: dicts, lists, tuples, strings, bytes, numbers, None and
 * Booleans, in protocols 2 to 5. Nothing is ever looked up or called, and any other opcode is refused.
 *
 * A pickle is a program for a stack machine, and may refer to any earlier value again. A snapshot does that
 * for every frame of every stack. So a value here is only 32 bits, each text is stored once, and equal lists
 * share their items. */
#pragma once

#include "import/input.h"

/* The lowest bits are a PickleTag. The rest is an index, or for PICKLE_SMALL the number itself. */
typedef uint32_t PickleValue;

typedef enum {
    PICKLE_CONSTANT,
    PICKLE_SMALL,
    PICKLE_INTEGER, /* in Pickle.numbers */
    PICKLE_FLOAT,   /* likewise, as the bits of a double */
    PICKLE_TEXT,    /* in Pickle.texts */
    PICKLE_BYTES,   /* likewise */
    PICKLE_LIST,    /* a list or a tuple, in Pickle.containers */
    PICKLE_DICT     /* likewise; its items are keys and values in turn */
} PickleTag;

enum {
    PICKLE_TAG_BITS = 3,
    PICKLE_NONE = 0,
    PICKLE_FALSE = 1 << PICKLE_TAG_BITS,
    PICKLE_TRUE = 2 << PICKLE_TAG_BITS,
    PICKLE_HUGE = 3 << PICKLE_TAG_BITS /* an integer that does not fit 64 bits with a sign */
};

typedef struct {
    uint32_t first, count; /* in Pickle.items */
    uint32_t capacity;     /* 0 if other containers may share the items */
} PickleContainer;

typedef struct {
    PickleValue root;
    /* The input ended early. If the root is a dict, it has the members that were complete. */
    bool is_cut_short;
    int64_t bytes; /* how many were read */
    Names texts;
    ARRAY(int64_t) numbers;
    ARRAY(PickleContainer) containers;
    ARRAY(PickleValue) items;
} Pickle;

typedef struct {
    const PickleValue *items;
    size_t count;
} PickleItems;

static inline bool pickle_has_header(const uint8_t *head, size_t length)
{
    return length >= 2 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5;
}

/* An error names the byte at fault. The caller frees the pickle, even after a failure. */
bool pickle_read(Input *input, const ImportLimits *limits, Pickle *pickle, Error *error);
void pickle_free(Pickle *pickle);

/* In growth.c, and a part of pickle_read(). Refuses values that contain themselves, nest too deeply, or
 * repeat so often that a walk over them would take far longer than reading them did. */
bool pickle_check_growth(const Pickle *pickle, const ImportLimits *limits, Error *error);

static inline PickleTag pickle_tag(PickleValue value)
{
    return value & ((1 << PICKLE_TAG_BITS) - 1);
}

static inline uint32_t pickle_index(PickleValue value)
{
    return value >> PICKLE_TAG_BITS;
}

/* The functions below accept any value. One of another type gives no items, UNKNOWN, "" or None. */

static inline PickleItems pickle_items(const Pickle *pickle, PickleValue value, PickleTag tag)
{
    const PickleContainer *container =
        pickle_tag(value) == tag ? &pickle->containers.items[pickle_index(value)] : NULL;
    return container && container->count
               ? (PickleItems){pickle->items.items + container->first, container->count}
               : (PickleItems){0};
}

static inline PickleItems pickle_list(const Pickle *pickle, PickleValue value)
{
    return pickle_items(pickle, value, PICKLE_LIST);
}

static inline int64_t pickle_integer(const Pickle *pickle, PickleValue value)
{
    return pickle_tag(value) == PICKLE_SMALL     ? (int32_t)value >> PICKLE_TAG_BITS
           : pickle_tag(value) == PICKLE_INTEGER ? pickle->numbers.items[pickle_index(value)]
                                                 : UNKNOWN;
}

static inline const char *pickle_text(const Pickle *pickle, PickleValue value)
{
    return names_text(&pickle->texts, pickle_tag(value) == PICKLE_TEXT ? pickle_index(value) : NO_NAME);
}

/* Returns the value of a text. Equal texts have equal values. */
static inline PickleValue pickle_key(Pickle *pickle, const char *text)
{
    return names_add(&pickle->texts, text) << PICKLE_TAG_BITS | PICKLE_TEXT;
}

/* As in Python, the last of several equal keys counts. */
static inline PickleValue pickle_get(const Pickle *pickle, PickleValue dict, PickleValue key)
{
    PickleItems pairs = pickle_items(pickle, dict, PICKLE_DICT);
    for (size_t end = pairs.count; end > 0; end -= 2)
        if (pairs.items[end - 2] == key)
            return pairs.items[end - 1];
    return PICKLE_NONE;
}

static inline PickleValue pickle_member(Pickle *pickle, PickleValue dict, const char *key)
{
    return pickle_get(pickle, dict, pickle_key(pickle, key));
}

/* Copies a text into a trace's names. Invalid bytes and control characters become escapes. */
NameId pickle_name(const Pickle *pickle, PickleValue value, Names *names);

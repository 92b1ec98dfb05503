/* The opcodes are those of Python's pickletools module. */
#include "import/pickle/pickle.h"

#include "base/hash.h"
#include "base/text.h"
#include "import/limits.h"

#include <inttypes.h>
#include <stdlib.h>

typedef enum {
    OP_MARK = '(',
    OP_EMPTY_TUPLE = ')',
    OP_STOP = '.',
    OP_BINBYTES = 'B',
    OP_SHORT_BINBYTES = 'C',
    OP_BINFLOAT = 'G',
    OP_BININT = 'J',
    OP_BININT1 = 'K',
    OP_BININT2 = 'M',
    OP_NONE = 'N',
    OP_BINUNICODE = 'X',
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_APPENDS = 'e',
    OP_BINGET = 'h',
    OP_LONG_BINGET = 'j',
    OP_BINPUT = 'q',
    OP_LONG_BINPUT = 'r',
    OP_SETITEM = 's',
    OP_TUPLE = 't',
    OP_SETITEMS = 'u',
    OP_EMPTY_DICT = '}',
    OP_PROTO = 0x80,
    OP_TUPLE1 = 0x85,
    OP_TUPLE2,
    OP_TUPLE3,
    OP_NEWTRUE,
    OP_NEWFALSE,
    OP_LONG1,
    OP_LONG4,
    OP_SHORT_BINUNICODE,
    OP_BINUNICODE8,
    OP_BINBYTES8,
    OP_MEMOIZE = 0x94,
    OP_FRAME
} Opcode;

enum {
    BUFFER_BYTES = 256 << 10,
    LONGEST_OPCODE = 9,       /* with its fixed argument */
    MOST_OF_A_KIND = 1 << 27, /* containers, numbers, texts, remembered values, and values on the stack */
    MOST_ITEMS = 1 << 30,
    LEAST_SHARED_ITEMS = 4,
    LARGEST_SMALL = (1 << (31 - PICKLE_TAG_BITS)) - 1
};

#define MOST_PICKLE_BYTES (INT64_C(8) << 30)

typedef struct {
    Pickle *pickle;
    Input *input;
    const ImportLimits *limits;
    Error *error;
    ARRAY(uint8_t) buffer; /* followed by LONGEST_OPCODE zeros */
    size_t at;
    int64_t buffer_offset, opcode_offset;
    bool has_ended, has_failed, has_stopped;
    ARRAY(PickleValue) stack, memo;
    ARRAY(uint32_t) marks; /* lengths of the stack */
    IdMap shared_items;    /* (hash, count) -> where those items are */
} Unpickler;

static bool fail(Unpickler *reader, const char *cause)
{
    reader->has_failed = true;
    return error_set(reader->error, "byte %" PRId64 ": %s", reader->opcode_offset, cause);
}

static bool exceed(Unpickler *reader, Limit limit)
{
    reader->has_failed = true;
    limits_refuse(reader->limits, limit, reader->error);
    return error_prefix(reader->error, "byte %" PRId64, reader->opcode_offset);
}

/* One buffer adds too little to overflow an index, so the sizes are checked only between buffers. */
static bool check_sizes(Unpickler *reader)
{
    const Pickle *pickle = reader->pickle;
    size_t most = value_max(value_max(pickle->containers.count, pickle->numbers.count),
                            value_max(names_limit(&pickle->texts), reader->stack.count));
    if (value_max(reader->buffer_offset, input_plain_size(reader->input)) > MOST_PICKLE_BYTES)
        return fail(reader, "a pickle may have at most 8 GiB");
    return (most <= MOST_OF_A_KIND && reader->memo.count <= MOST_OF_A_KIND) ||
           fail(reader, "a pickle may have at most 134,217,728 values of one type");
}

/* Returns whether this many bytes follow. The buffer grows only with what is really there. */
static bool fill(Unpickler *reader, size_t wanted)
{
    while (reader->buffer.count - reader->at < wanted && !reader->has_ended && check_sizes(reader)) {
        size_t left = reader->buffer.count - reader->at;
        array_reserve(&reader->buffer, left + BUFFER_BYTES + LONGEST_OPCODE);
        memmove(reader->buffer.items, reader->buffer.items + reader->at, reader->at ? left : 0);
        reader->buffer_offset += (int64_t)reader->at;
        reader->at = 0;
        int64_t length = input_read(reader->input, reader->buffer.items + left, BUFFER_BYTES, reader->error);
        reader->has_failed = length < 0;
        reader->has_ended = length < BUFFER_BYTES;
        reader->buffer.count = left + value_max(length, 0);
        memset(reader->buffer.items + reader->buffer.count, 0, LONGEST_OPCODE);
    }
    return reader->buffer.count - reader->at >= wanted && !reader->has_failed;
}

/* Returns NULL if the input ends first. */
static inline const uint8_t *take(Unpickler *reader, size_t length)
{
    if (reader->buffer.count - reader->at < length && !fill(reader, length))
        return NULL;
    reader->at += length;
    return reader->buffer.items + reader->at - length;
}

static inline uint64_t little_endian(const uint8_t *bytes, size_t length)
{
    uint64_t value = 0;
    memcpy(&value, bytes, length);
    return value;
}

static inline bool push(Unpickler *reader, PickleTag tag, uint32_t index)
{
    *array_push(&reader->stack) = index << PICKLE_TAG_BITS | tag;
    return true;
}

static bool push_number(Unpickler *reader, PickleTag tag, int64_t number)
{
    if (tag == PICKLE_INTEGER && number >= -LARGEST_SMALL && number <= LARGEST_SMALL)
        return push(reader, PICKLE_SMALL, (uint32_t)number);
    *array_push(&reader->pickle->numbers) = number;
    return push(reader, tag, reader->pickle->numbers.count - 1);
}

static const uint8_t *take_string(Unpickler *reader, uint64_t length)
{
    if (length <= (uint64_t)reader->limits->string_bytes)
        return take(reader, length);
    exceed(reader, LIMIT_STRING_BYTES);
    return NULL;
}

static bool push_text(Unpickler *reader, PickleTag tag, uint64_t length)
{
    const uint8_t *text = take_string(reader, length);
    return text && push(reader, tag, names_intern(&reader->pickle->texts, (const char *)text, length));
}

/* The bytes are in two's complement. PyTorch's C++ writer always uses eight. */
static bool push_long(Unpickler *reader, uint64_t length)
{
    const uint8_t *bytes = take_string(reader, length);
    if (!bytes || length == 0)
        return bytes && push(reader, PICKLE_SMALL, 0);
    if (length > sizeof(int64_t))
        return push(reader, PICKLE_CONSTANT, pickle_index(PICKLE_HUGE));
    uint64_t bits = length > 0 && bytes[length - 1] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = length; i-- > 0;)
        bits = bits << 8 | bytes[i];
    return push_number(reader, PICKLE_INTEGER, (int64_t)bits);
}

static bool push_container(Unpickler *reader, PickleTag tag)
{
    *array_push(&reader->pickle->containers) = (PickleContainer){0};
    return push(reader, tag, reader->pickle->containers.count - 1);
}

/* Gives an empty list the items of an equal one. Otherwise it notes where its own are about to be stored. */
static bool share_items(Unpickler *reader, PickleContainer *list, const PickleValue added[], size_t count)
{
    const Pickle *pickle = reader->pickle;
    uint32_t *first = id_map_at(&reader->shared_items, hash_bytes(added, count * sizeof *added), count);
    if (*first == NONE || memcmp(pickle->items.items + *first, added, count * sizeof *added) != 0) {
        *first = pickle->items.count;
        return false;
    }
    *list = (PickleContainer){*first, count, 0};
    return true;
}

/* Items never change once they are stored. A container that outgrows its room moves, and doubles it. */
static bool add_items(Unpickler *reader, PickleValue target, const PickleValue added[], size_t count)
{
    Pickle *pickle = reader->pickle;
    PickleContainer *container = &pickle->containers.items[pickle_index(target)];
    size_t total = container->count + count, room = container->count ? 2 * total : total;
    if (count == 0 || (container->count == 0 && count >= LEAST_SHARED_ITEMS &&
                       pickle_tag(target) == PICKLE_LIST && share_items(reader, container, added, count)))
        return true;
    if (total > container->capacity) {
        size_t first = pickle->items.count;
        if (first + room > MOST_ITEMS)
            return fail(reader, "a pickle's lists and dicts may have at most 1,073,741,824 items");
        array_resize(&pickle->items, first + room);
        memcpy(pickle->items.items + first, pickle->items.items + container->first,
               container->count * sizeof *added);
        *container = (PickleContainer){first, container->count, room};
    }
    memcpy(pickle->items.items + container->first + container->count, added, count * sizeof *added);
    container->count = total;
    return true;
}

/* How many values are on the stack above the last mark. */
static size_t unmarked_count(const Unpickler *reader)
{
    return reader->stack.count - (reader->marks.count ? reader->marks.items[reader->marks.count - 1] : 0);
}

/* Moves the top values of the stack into the container beneath them. */
static bool add_top(Unpickler *reader, PickleTag tag, size_t count)
{
    if (unmarked_count(reader) <= count ||
        pickle_tag(reader->stack.items[reader->stack.count - count - 1]) != tag)
        return fail(reader, tag == PICKLE_LIST ? "items are added to something that is not a list"
                                               : "members are added to something that is not a dict");
    if (tag == PICKLE_DICT && count % 2)
        return fail(reader, "a dict's key has no value");
    reader->stack.count -= count;
    const PickleValue *added = reader->stack.items + reader->stack.count;
    return add_items(reader, added[-1], added, count);
}

static bool make_tuple(Unpickler *reader, size_t count)
{
    if (unmarked_count(reader) < count)
        return fail(reader, "a tuple has too few items");
    push_container(reader, PICKLE_LIST);
    PickleValue *first = reader->stack.items + reader->stack.count - count - 1, tuple = first[count];
    bool is_added = add_items(reader, tuple, first, count);
    *first = tuple;
    reader->stack.count -= count;
    return is_added;
}

static bool close_mark(Unpickler *reader, Opcode opcode)
{
    if (reader->marks.count == 0)
        return fail(reader, "a list of items has no start");
    size_t count = unmarked_count(reader);
    reader->marks.count--;
    return opcode == OP_TUPLE ? make_tuple(reader, count)
                              : add_top(reader, opcode == OP_APPENDS ? PICKLE_LIST : PICKLE_DICT, count);
}

/* Python and PyTorch number the values that they remember from 0, and the old cPickle from 1. */
static bool remember(Unpickler *reader, uint64_t index)
{
    if (unmarked_count(reader) == 0 || index > reader->memo.count + 1)
        return fail(reader, "a value to remember is missing, or has a number out of order");
    while (reader->memo.count <= index)
        *array_push(&reader->memo) = PICKLE_NONE;
    reader->memo.items[index] = reader->stack.items[reader->stack.count - 1];
    return true;
}

static bool recall(Unpickler *reader, uint64_t index)
{
    if (index >= reader->memo.count)
        return fail(reader, "it refers to a value that was not remembered");
    *array_push(&reader->stack) = reader->memo.items[index];
    return true;
}

static bool refuse(Unpickler *reader, uint8_t opcode)
{
    static const char *const NAMES[256] = {
        ['c'] = "GLOBAL", [0x93] = "STACK_GLOBAL", ['R'] = "REDUCE",  ['b'] = "BUILD",
        ['i'] = "INST",   ['o'] = "OBJ",           [0x81] = "NEWOBJ", [0x92] = "NEWOBJ_EX",
        ['P'] = "PERSID", ['Q'] = "BINPERSID",     [0x82] = "EXT1",   [0x83] = "EXT2",
        [0x84] = "EXT4"};
    char *cause =
        NAMES[opcode]
            ? memory_format("the pickle's opcode %s names or calls Python code; kernspan reads only plain "
                            "data, and runs nothing",
                            NAMES[opcode])
            : memory_format("opcode 0x%02x is refused; kernspan reads only a pickle's dicts, lists, "
                            "tuples, strings and numbers",
                            opcode);
    fail(reader, cause);
    free(cause);
    return false;
}

static bool run_opcode(Unpickler *reader, uint8_t opcode, uint64_t argument)
{
    switch (opcode) {
    case OP_BINGET:
    case OP_LONG_BINGET:
        return recall(reader, argument);
    case OP_MEMOIZE:
        return remember(reader, reader->memo.count);
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        return remember(reader, argument);
    case OP_MARK:
        *array_push(&reader->marks) = reader->stack.count;
        return (int64_t)reader->marks.count <= reader->limits->nesting || exceed(reader, LIMIT_NESTING);
    case OP_NONE:
    case OP_NEWFALSE:
    case OP_NEWTRUE:
        return push(reader, PICKLE_CONSTANT,
                    pickle_index(opcode == OP_NONE      ? PICKLE_NONE
                                 : opcode == OP_NEWTRUE ? PICKLE_TRUE
                                                        : PICKLE_FALSE));
    case OP_BININT1:
    case OP_BININT2:
    case OP_BININT:
        return push_number(reader, PICKLE_INTEGER, (int32_t)argument);
    case OP_LONG1:
    case OP_LONG4:
        return push_long(reader, argument);
    case OP_BINFLOAT:
        return push_number(reader, PICKLE_FLOAT, (int64_t)__builtin_bswap64(argument));
    case OP_SHORT_BINUNICODE:
    case OP_BINUNICODE:
    case OP_BINUNICODE8:
        return push_text(reader, PICKLE_TEXT, argument);
    case OP_SHORT_BINBYTES:
    case OP_BINBYTES:
    case OP_BINBYTES8:
        return push_text(reader, PICKLE_BYTES, argument);
    case OP_EMPTY_LIST:
    case OP_EMPTY_TUPLE:
        return push_container(reader, PICKLE_LIST);
    case OP_EMPTY_DICT:
        return push_container(reader, PICKLE_DICT);
    case OP_TUPLE1 ... OP_TUPLE3:
        return make_tuple(reader, opcode - OP_TUPLE1 + 1);
    case OP_APPEND:
        return add_top(reader, PICKLE_LIST, 1);
    case OP_SETITEM:
        return add_top(reader, PICKLE_DICT, 2);
    case OP_TUPLE:
    case OP_APPENDS:
    case OP_SETITEMS:
        return close_mark(reader, opcode);
    case OP_PROTO:
    case OP_FRAME: /* It only says how much to read at once. */
        return true;
    case OP_STOP:
        reader->has_stopped = unmarked_count(reader) > 0;
        return reader->has_stopped ? false : fail(reader, "the pickle ends without a value");
    default:
        return refuse(reader, opcode);
    }
}

/* Nine in ten of a snapshot's opcodes recall a frame or a key, and the two forms alternate at random. So this
 * loop handles both without a branch between them. It stops before any other opcode. */
static inline void recall_many(Unpickler *reader)
{
    const uint8_t *at = reader->buffer.items + reader->at, *end = reader->buffer.items + reader->buffer.count;
    const PickleValue *memo = reader->memo.items;
    PickleValue *stack = reader->stack.items;
    size_t count = reader->stack.count, capacity = reader->stack.capacity, memo_count = reader->memo.count;
    _Static_assert((OP_BINGET | 2) == OP_LONG_BINGET, "one bit tells the two apart");
    while (end - at > (ptrdiff_t)sizeof(uint32_t) && (*at | 2) == OP_LONG_BINGET && count < capacity) {
        uint32_t is_long = *at >> 1 & 1, index = little_endian(at + 1, sizeof index) & (UINT8_MAX | -is_long);
        if (index >= memo_count)
            break;
        stack[count++] = memo[index];
        at += 2 + 3 * is_long;
    }
    reader->stack.count = count;
    reader->at = at - reader->buffer.items;
}

static void run(Unpickler *reader)
{
    static const uint8_t ARGUMENT_BYTES[256] = {
        [OP_PROTO] = 1,       [OP_BININT1] = 1,        [OP_BINGET] = 1,           [OP_BINPUT] = 1,
        [OP_LONG1] = 1,       [OP_SHORT_BINBYTES] = 1, [OP_SHORT_BINUNICODE] = 1, [OP_BININT2] = 2,
        [OP_BININT] = 4,      [OP_LONG_BINGET] = 4,    [OP_LONG_BINPUT] = 4,      [OP_LONG4] = 4,
        [OP_BINUNICODE] = 4,  [OP_BINBYTES] = 4,       [OP_BINFLOAT] = 8,         [OP_FRAME] = 8,
        [OP_BINUNICODE8] = 8, [OP_BINBYTES8] = 8};
    for (bool goes_on = fill(reader, 1); goes_on;) {
        recall_many(reader);
        reader->opcode_offset = reader->buffer_offset + (int64_t)reader->at;
        const uint8_t *next = take(reader, 1);
        uint8_t opcode = next ? *next : 0, length = ARGUMENT_BYTES[opcode];
        const uint8_t *argument = next ? take(reader, length) : NULL;
        uint64_t mask = length == sizeof mask ? UINT64_MAX : (UINT64_C(1) << 8 * length) - 1;
        goes_on = argument && run_opcode(reader, opcode, little_endian(argument, sizeof mask) & mask);
    }
}

/* A member is complete if the key of the next has begun. */
static void keep_complete_members(Unpickler *reader)
{
    const PickleValue *stack = reader->stack.items;
    if (reader->marks.count == 0 || reader->marks.items[0] != 1 || pickle_tag(stack[0]) != PICKLE_DICT)
        return;
    size_t end = reader->marks.count > 1 ? reader->marks.items[1] : reader->stack.count, complete = 1;
    while (complete + 2 < end && pickle_tag(stack[complete + 2]) == PICKLE_TEXT)
        complete += 2;
    if (add_items(reader, stack[0], stack + 1, complete - 1))
        reader->pickle->root = stack[0];
}

bool pickle_read(Input *input, const ImportLimits *limits, Pickle *pickle, Error *error)
{
    *pickle = (Pickle){0};
    Unpickler reader = {.pickle = pickle, .input = input, .limits = limits, .error = error};
    run(&reader);
    pickle->bytes = reader.buffer_offset + (int64_t)(reader.has_stopped ? reader.at : reader.buffer.count);
    pickle->is_cut_short = !reader.has_stopped && !reader.has_failed;
    if (reader.has_stopped)
        pickle->root = reader.stack.items[reader.stack.count - 1];
    else if (pickle->is_cut_short)
        keep_complete_members(&reader);
    array_free(&reader.buffer);
    array_free(&reader.stack);
    array_free(&reader.memo);
    array_free(&reader.marks);
    id_map_free(&reader.shared_items);
    return !reader.has_failed && pickle_check_growth(pickle, limits, error);
}

void pickle_free(Pickle *pickle)
{
    names_free(&pickle->texts);
    array_free(&pickle->numbers);
    array_free(&pickle->containers);
    array_free(&pickle->items);
}

NameId pickle_name(const Pickle *pickle, PickleValue value, Names *names)
{
    char *visible = text_visible(pickle_text(pickle, value));
    NameId name = names_add(names, visible);
    free(visible);
    return name;
}

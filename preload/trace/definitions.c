#include "trace/definitions.h"

#include "base/options.h"
#include "base/table.h"
#include "trace/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    RECENT_NAMES = 4096
};

typedef struct {
    uint32_t id;
    char text[];
} Name;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Writer writer = {.kind = KSPAN_CHUNK_DEFINITIONS, .life = LIFE_OF_RUN};
static Writer expiring = {.kind = KSPAN_CHUNK_DEFINITIONS, .life = LIFE_OF_SIGNATURES};
static uint32_t last_id = RESERVED_NAMES;
static Table by_hash;
/* A cache of RECENT_NAMES names, indexed by the address of the caller's string. The program may reuse an
 * address for another string, so each hit is checked with strcmp. */
static const Name **by_address;

static bool write_with(Writer *to, KspanType type, const void *fixed, size_t fixed_bytes, const void *tail,
                       size_t tail_bytes)
{
    size_t bytes = round_up(fixed_bytes + tail_bytes, 8);
    LOCKED(&lock);
    KspanHead *head = bytes <= file_max_record_bytes() ? writer_append(to, bytes) : NULL;
    if (!head)
        return false;
    memcpy(head + 1, (const KspanHead *)fixed + 1, fixed_bytes - sizeof *head);
    memcpy((char *)head + fixed_bytes, tail, tail_bytes);
    record_commit(head, type, 0, bytes);
    return true;
}

bool definitions_write(KspanType type, const void *fixed, size_t fixed_bytes, const void *tail,
                       size_t tail_bytes)
{
    return write_with(&writer, type, fixed, fixed_bytes, tail, tail_bytes);
}

bool definitions_write_expiring(KspanType type, const void *fixed, size_t fixed_bytes, const void *tail,
                                size_t tail_bytes)
{
    return write_with(&expiring, type, fixed, fixed_bytes, tail, tail_bytes);
}

void definitions_expire(bool has_capture)
{
    LOCKED(&lock);
    writer_close(&expiring);
    file_expire_signatures(has_capture);
}

bool definitions_add(KspanType type, uint32_t id, const char *text, size_t length)
{
    size_t longest = file_max_record_bytes() - sizeof(KspanText);
    KspanText record = {.id = id, .length = (uint32_t)(length < longest ? length : longest)};
    return definitions_write(type, &record, sizeof record, text, record.length);
}

static uint32_t new_name(const char *text, size_t length)
{
    uint32_t id = ADD(last_id, 1);
    if (definitions_add(KSPAN_NAME, id, text, length))
        return id;
    /* The disk is full. Release the id, so that repeated failures leave no gaps between ids. */
    __atomic_compare_exchange_n(&last_id, &id, id - 1, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return 0;
}

/* Two threads that see a new string at the same time may each give it an id. That is harmless. */
static const Name *intern(const char *text)
{
    size_t length = strlen(text);
    uint64_t hash = hash_bytes(text, length);
    const Name *known = table_get_pointer(&by_hash, hash);
    if (known && strcmp(known->text, text) == 0)
        return known;
    uint32_t id = new_name(text, length);
    Name *name = id ? permanent_memory(sizeof *name + length + 1) : NULL;
    if (!name)
        return NULL;
    name->id = id;
    memcpy(name->text, text, length + 1);
    table_put(&by_hash, hash, (uintptr_t)name);
    return name;
}

uint32_t definitions_name(const char *text)
{
    if (!text)
        return 0;
    const Name **cache = LOAD(by_address);
    if (UNLIKELY(!cache)) {
        cache = permanent_memory(RECENT_NAMES * sizeof(const Name *));
        if (!cache)
            return 0;
        STORE(by_address, cache);
    }
    const Name **slot = &cache[hash_mix((uintptr_t)text, 0) % RECENT_NAMES];
    const Name *name = LOAD(*slot);
    if (UNLIKELY(!name || strcmp(name->text, text) != 0)) {
        name = intern(text);
        STORE(*slot, name);
    }
    return name ? name->id : 0;
}

void note(const char *format, ...)
{
    PRESERVE_THREAD_STATE;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    definitions_add(KSPAN_PROPERTY, KSPAN_NOTE, text, strlen(text));
    if (!options.quiet)
        print_message(text);
}

void definitions_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    writer = (Writer){.kind = KSPAN_CHUNK_DEFINITIONS, .life = LIFE_OF_RUN};
    expiring = (Writer){.kind = KSPAN_CHUNK_DEFINITIONS, .life = LIFE_OF_SIGNATURES};
    last_id = RESERVED_NAMES;
    by_hash = (Table){0};
    by_address = NULL;
}

void definitions_property(KspanProperty property, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    definitions_add(KSPAN_PROPERTY, property, text, strlen(text));
}

#include "recording/symbol_cache.h"

#include "base/hash.h"
#include "import/native/packed.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    size_t offset, bytes;
} CachedSite;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    IdMap index; /* from a binary and an address */
    ARRAY(CachedSite) sites;
    Bytes records;
} cache;

static uint64_t identity_of(const Binary *binary)
{
    uint64_t parts[] = {hash_bytes(binary->path, strlen(binary->path)),
                        hash_bytes(binary->build_id, binary->build_id_length), binary->file_bytes,
                        binary->modified_unix_ns};
    return hash_bytes(parts, sizeof parts);
}

/* The same binary may have another number in each file. */
static bool append_cached(uint64_t identity, const ReturnSite *site, Bytes *records)
{
    size_t at = records->count;
    pthread_mutex_lock(&lock);
    uint32_t found = id_map_get(&cache.index, identity, site->address);
    if (found != NONE && cache.sites.items[found].bytes > 0)
        bytes_append(records, cache.records.items + cache.sites.items[found].offset,
                     cache.sites.items[found].bytes);
    pthread_mutex_unlock(&lock);
    for (PackedSymbol *symbol; at < records->count; at += record_bytes(&symbol->head)) {
        symbol = (PackedSymbol *)(records->items + at);
        symbol->object = site->binary;
    }
    return found != NONE;
}

void symbol_cache_store_site(RecordedStacks *stacks, uint32_t index, Bytes *records)
{
    const ReturnSite *site = &stacks->sites.items[index];
    if (site->binary == NONE)
        return;
    uint64_t identity = identity_of(&stacks->binaries.items[site->binary]);
    if (append_cached(identity, site, records))
        return;
    size_t first = records->count;
    stacks_store_site(stacks, index, records);
    pthread_mutex_lock(&lock);
    *id_map_at(&cache.index, identity, site->address) = cache.sites.count;
    *array_push(&cache.sites) = (CachedSite){cache.records.count, records->count - first};
    if (records->count > first)
        bytes_append(&cache.records, records->items + first, records->count - first);
    pthread_mutex_unlock(&lock);
}

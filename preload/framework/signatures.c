/* Writes the definitions that a framework's events refer to: signatures, modules and autograd graphs.
 *
 * A program whose shapes keep changing keeps making new signatures, which would fill a --keep-last ring for
 * good. So there, operators' signatures come in generations. When one has reached a thirty-second of the
 * ring, the recorder forgets it, and defines again what is still in use. The old records are then overwritten
 * together with the events that refer to them. */
#include "trace/definitions.h"

#include "base/table.h"
#include "framework/framework.h"
#include "intercept/captures.h"
#include "internal_operator_values.h"
#include "kernspan_framework.h"
#include "process/process.h"

#include <string.h>

enum {
    MAX_TEXT_BYTES = 1000,
    MAX_TEXTS = 5,
    MAX_EDGES_PER_RECORD = 200,
    MAX_FULL_SIGNATURES = 1 << 18,
    GENERATIONS_IN_RING = 32,
    MIN_GENERATION_BYTES = 128 << 10,
    MAX_GENERATION_BYTES = 32 << 20
};

/* The generations take turns. A thread may still be reading the previous one's table. */
static Table tables[2], *signatures = tables;
static uint64_t generation_bytes, captures_before_generation;
static uint32_t last_signature, last_module;

static void reset_ids(void)
{
    tables[0] = tables[1] = (Table){0};
    generation_bytes = 0;
    last_signature = last_module = 0;
}

__attribute__((constructor)) static void reset_ids_after_fork(void)
{
    pthread_atfork(NULL, NULL, reset_ids);
}

/* Writes a record that consists of `fixed` followed by the strings in `texts`, which is a NULL-terminated
 * list. Returns its size, or 0. */
static size_t write_record(__typeof__(definitions_write) *write, uint8_t type, const void *fixed,
                           size_t fixed_bytes, const char *const texts[])
{
    PRESERVE_THREAD_STATE;
    char tail[MAX_TEXTS * (MAX_TEXT_BYTES + 1)];
    size_t used = 0;
    for (; *texts; texts++) {
        size_t length = strnlen(*texts, MAX_TEXT_BYTES);
        memcpy(tail + used, *texts, length);
        used += length;
        tail[used++] = '\0';
    }
    return thread_current() && write((KspanType)type, fixed, fixed_bytes, tail, used) ? fixed_bytes + used
                                                                                      : 0;
}

static bool define(uint8_t type, const void *fixed, size_t fixed_bytes, const char *const texts[])
{
    return write_record(definitions_write, type, fixed, fixed_bytes, texts) > 0;
}

static void end_generation_if_full(void)
{
    uint64_t most = file_header->keep_last_bytes / GENERATIONS_IN_RING, bytes = LOAD(generation_bytes);
    most = most < MIN_GENERATION_BYTES   ? MIN_GENERATION_BYTES
           : most > MAX_GENERATION_BYTES ? MAX_GENERATION_BYTES
                                         : most;
    if (bytes < most || EXCHANGE(generation_bytes, 0) < most)
        return;
    PRESERVE_THREAD_STATE;
    Table *next = &tables[signatures == tables];
    table_wipe(next);
    STORE(signatures, next);
    uint64_t ended = captures_begun() - LOAD(captures_open);
    definitions_expire(captures_begun() > captures_before_generation);
    captures_before_generation = ended;
}

/* Releases an id whose record did not fit on the disk, so that repeated failures leave no gaps between ids.
 * Returns 0. */
static uint32_t release_id(uint32_t *last, uint32_t id)
{
    __atomic_compare_exchange_n(last, &id, id - 1, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return 0;
}

uint32_t kernspan_framework_define_module(uint32_t id, uint32_t parent, int64_t parameters, const char *name,
                                          const char *class_name)
{
    KspanModule record = {.id = id ? id : ADD(last_module, 1), .parent = parent, .parameters = parameters};
    return define(KSPAN_MODULE, &record, sizeof record, (const char *[]){name, class_name, NULL}) ? record.id
                                                                                                  : id;
}

/* A truncated list would be wrong, so one that is too long is left out. */
static KernspanInputs inputs_that_fit(const KernspanInputs *inputs)
{
    if (!inputs || strlen(inputs->shapes) > MAX_TEXT_BYTES || strlen(inputs->values) > MAX_TEXT_BYTES)
        return (KernspanInputs){"", "", "", ""};
    return (KernspanInputs){inputs->shapes, inputs->values,
                            strlen(inputs->types) > MAX_TEXT_BYTES ? "" : inputs->types,
                            strlen(inputs->strides) > MAX_TEXT_BYTES ? "" : inputs->strides};
}

uint32_t kernspan_framework_define_signature(uint64_t key, uint32_t module, uint32_t flags, int64_t macs,
                                             int64_t flops, const char *name, const KernspanInputs *inputs)
{
    KspanSignature record = {
        .id = ADD(last_signature, 1), .module = module, .flags = flags, .macs = macs, .flops = flops};
    KernspanInputs kept = inputs_that_fit(inputs);
    bool expires = key && file_header->keep_last_bytes;
    if (expires)
        end_generation_if_full();
    Table *table = LOAD(signatures);
    size_t bytes = write_record(
        expires ? definitions_write_expiring : definitions_write, KSPAN_SIGNATURE, &record, sizeof record,
        (const char *[]){name, kept.shapes, kept.values, kept.types, kept.strides, NULL});
    if (!bytes)
        return release_id(&last_signature, record.id);
    ADD(generation_bytes, expires ? bytes : 0);
    table_put(table, key, record.id);
    return record.id;
}

uint32_t kernspan_framework_find_signature(uint64_t key)
{
    return (uint32_t)table_get(LOAD(signatures), key);
}

int kernspan_framework_is_crowded(void)
{
    return LOAD(last_signature) >= MAX_FULL_SIGNATURES && !file_header->keep_last_bytes;
}

int kernspan_framework_needs_values(const char *name)
{
    return kspan_operator_needs_values(name);
}

void kernspan_framework_define_graph(int of_backward, const char *name)
{
    KspanAutogradGraph record = {.of_backward = of_backward != 0};
    define(KSPAN_AUTOGRAD_GRAPH, &record, sizeof record, (const char *[]){name, NULL});
}

void kernspan_framework_define_node(uint32_t index, const uint32_t *edges, uint32_t edge_count,
                                    const char *name, const char *parameter, const char *saved)
{
    uint32_t done = 0;
    do {
        uint32_t words[sizeof(KspanAutogradNode) / sizeof(uint32_t) + MAX_EDGES_PER_RECORD];
        KspanAutogradNode *record = (KspanAutogradNode *)words;
        uint32_t left = edge_count - done;
        record->index = index;
        record->edge_count = left < MAX_EDGES_PER_RECORD ? left : MAX_EDGES_PER_RECORD;
        memcpy(record->edges, edges + done, record->edge_count * sizeof *edges);
        define(KSPAN_AUTOGRAD_NODE, record, sizeof *record + record->edge_count * sizeof *edges,
               (const char *[]){done ? NULL : name, parameter, saved, NULL});
        done += record->edge_count;
    } while (done < edge_count);
}

void kernspan_framework_define_gloo_group(uint32_t size, const char *name, const char *members)
{
    KspanGlooGroup record = {.size = size};
    if (thread_current())
        define(KSPAN_GLOO_GROUP, &record, sizeof record, (const char *[]){name, members, NULL});
}

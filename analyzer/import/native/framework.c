#include "import/native/framework.h"

#include "import/native/reader.h"
#include "import/native/records.h"
#include "import/pytorch_names.h"

#include <stdio.h>
#include <stdlib.h>

/* Ids are dense, but for those lost to a full disk. */
enum {
    MOST_MISSING_SIGNATURES = 1 << 16
};

/* The texts at a record's end. */
typedef struct {
    const char *at, *end;
} Texts;

static Texts texts_of(const KspanHead *head, const void *first)
{
    return (Texts){first, (const char *)head + record_bytes(head)};
}

static NameId next_text(Reader *reader, Texts *texts)
{
    size_t length = strnlen(texts->at, texts->end - texts->at);
    NameId name = names_intern(&reader->trace->names, texts->at, length);
    texts->at += length + (texts->at + length < texts->end);
    return name;
}

static int64_t known(int64_t amount)
{
    return amount < 0 ? UNKNOWN : amount;
}

static bool define_signature(Reader *reader, const KspanSignature *record)
{
    FrameworkReader *framework = &reader->framework;
    if (!record || record->id > names_limit(&reader->trace->names) + reader->trace->details.count +
                                    MOST_MISSING_SIGNATURES)
        return false;
    Texts texts = texts_of(&record->head, record->texts);
    NameId name = next_text(reader, &texts);
    HostDetail detail = host_detail_empty();
    detail.shape = next_text(reader, &texts);
    detail.values = next_text(reader, &texts);
    detail.module = id_map_get(&framework->modules, record->module, 0);
    detail.macs = known(record->macs);
    detail.flops = known(record->flops);
    while (framework->signatures.count <= record->id)
        *array_push(&framework->signatures) = (Signature){0};
    framework->signatures.items[record->id] = (Signature){
        .name = name,
        .detail = trace_shared_detail(reader->trace, &detail),
        .defined = true,
        .backward_node = record->flags & KSPAN_BACKWARD_NODE,
        .operator_type = pytorch_event_type(names_text(&reader->trace->names, name), EVENT_OPERATOR)};
    return true;
}

static bool define_module(Reader *reader, const KspanModule *record)
{
    if (!record || record->id == 0)
        return false;
    Framework *framework = &reader->trace->framework;
    uint32_t parent = id_map_get(&reader->framework.modules, record->parent, 0);
    uint32_t *index = id_map_at(&reader->framework.modules, record->id, 0);
    if (*index == NONE) {
        Texts texts = texts_of(&record->head, record->texts);
        NameId name = next_text(reader, &texts);
        *index = framework->modules.count;
        *array_push(&framework->modules) = (Module){name, next_text(reader, &texts), parent, UNKNOWN};
    }
    framework->modules.items[*index].parameters = known(record->parameters);
    return true;
}

static bool define_graph(Reader *reader, const KspanAutogradGraph *record)
{
    FrameworkReader *own = &reader->framework;
    Framework *framework = &reader->trace->framework;
    if (record->of_backward && !own->has_backward_graph) {
        framework->graphs.count -= own->graphs;
        own->graphs = 0;
        own->has_backward_graph = true;
    }
    own->takes_nodes = record->of_backward || !own->has_backward_graph;
    if (own->takes_nodes) {
        Texts texts = texts_of(&record->head, record->texts);
        *array_push(&framework->graphs) =
            (AutogradGraph){next_text(reader, &texts), framework->nodes.count, 0};
        own->graphs++;
    }
    return true;
}

static bool define_node(Reader *reader, const KspanAutogradNode *record)
{
    if (!record || record->edge_count > (record_bytes(&record->head) - sizeof *record) / sizeof(uint32_t))
        return false;
    if (!reader->framework.takes_nodes)
        return true;
    Framework *framework = &reader->trace->framework;
    AutogradGraph *graph = &framework->graphs.items[framework->graphs.count - 1];
    if (record->index == graph->node_count) {
        Texts texts = texts_of(&record->head, record->edges + record->edge_count);
        AutogradNode node = {.name = next_text(reader, &texts), .first_edge = framework->edges.count};
        node.parameter = next_text(reader, &texts);
        node.saved = next_text(reader, &texts);
        *array_push(&framework->nodes) = node;
        graph->node_count++;
    } else if ((uint64_t)record->index + 1 != graph->node_count) {
        return false;
    }
    for (uint32_t i = 0; i < record->edge_count; i++)
        *array_push(&framework->edges) = record->edges[i];
    framework->nodes.items[framework->nodes.count - 1].edge_count += record->edge_count;
    return true;
}

bool framework_define(Reader *reader, const KspanHead *head)
{
    reader->framework.present = true;
    if (head->type == KSPAN_SIGNATURE)
        return define_signature(reader, RECORD_AS(KspanSignature, head));
    if (head->type == KSPAN_MODULE)
        return define_module(reader, RECORD_AS(KspanModule, head));
    if (head->type == KSPAN_AUTOGRAD_GRAPH)
        return define_graph(reader, (const void *)head);
    return define_node(reader, RECORD_AS(KspanAutogradNode, head));
}

Signature framework_signature(Reader *reader, const KspanRange *range, uint32_t thread)
{
    const KspanSignedRange *record = RECORD_AS(KspanSignedRange, &range->head);
    const FrameworkReader *framework = &reader->framework;
    if (!record || record->signature >= framework->signatures.count ||
        !framework->signatures.items[record->signature].defined)
        return (Signature){.name = reader->unknown_name, .detail = NONE, .operator_type = EVENT_OPERATOR};
    Signature signature = framework->signatures.items[record->signature];
    if (record->link && !(record->head.flags & KSPAN_CARRIED))
        *array_push(&reader->trace->framework.marks) =
            (AutogradMark){(int64_t)(record->start_ns + reader->clock_offset_ns), thread, signature.name,
                           record->link, signature.backward_node};
    return signature;
}

static bool read_tensor(Reader *reader, const KspanTensor *record, uint32_t thread)
{
    if (!record || record->time_ns >= reader->time_limit_ns || record->bytes == UNKNOWN)
        return false;
    if (record->time_ns <= reader->file->header.kept_from_ns)
        return true;
    uint32_t *place = id_map_at(&reader->framework.places, record->device_type, record->device);
    if (*place == NONE)
        *place = pytorch_place(reader->trace, record->device_type, record->device);
    *array_push(&reader->trace->memory) =
        (MemoryEvent){.time_ns = (int64_t)(record->time_ns + reader->clock_offset_ns),
                      .bytes = record->bytes,
                      .address = record->address,
                      .totals = {known(record->allocated_bytes), known(record->reserved_bytes)},
                      .place = *place,
                      .thread = thread,
                      .source = MEMORY_FRAMEWORK_ALLOCATED};
    return true;
}

static bool read_step(Reader *reader, const KspanFoundStep *record, uint32_t thread)
{
    if (!record || record->end_ns >= reader->time_limit_ns || record->start_ns > record->end_ns ||
        record->number < 0)
        return false;
    reader->framework.present = true;
    if (record->start_ns >= reader->file->header.kept_from_ns)
        found_steps_add(
            record->head.type == KSPAN_FOUND_STEP ? &reader->framework.steps : &reader->framework.evaluations,
            record->cause,
            (FoundStep){(int64_t)(record->start_ns + reader->clock_offset_ns),
                        (int64_t)(record->end_ns + reader->clock_offset_ns), record->number, thread});
    return true;
}

bool framework_read(Reader *reader, const KspanHead *head, uint32_t thread)
{
    if (head->type == KSPAN_TENSOR)
        return read_tensor(reader, RECORD_AS(KspanTensor, head), thread);
    return (head->type != KSPAN_FOUND_STEP && head->type != KSPAN_FOUND_EVALUATION) ||
           read_step(reader, RECORD_AS(KspanFoundStep, head), thread);
}

/* torch.profiler's steps last only while the program's own profiler is on, so they stay ranges beside ours.
 */
static void name_ranges(Trace *trace, size_t first_event, bool has_found_steps)
{
    NameId capture = names_add(&trace->names, KSPAN_CAPTURE_NAME);
    uint8_t *types = memory_new(names_limit(&trace->names), 1);
    memset(types, EVENT_TYPE_COUNT, names_limit(&trace->names));
    for (size_t i = first_event; i < trace->host.count; i++) {
        HostEvent *event = &trace->host.items[i];
        if (event->type != EVENT_RANGE)
            continue;
        event->flags |= event->name == capture ? HOST_CAPTURED : 0;
        if (types[event->name] == EVENT_TYPE_COUNT)
            types[event->name] = pytorch_event_type(names_text(&trace->names, event->name), EVENT_RANGE);
        if (types[event->name] != EVENT_STEP || !has_found_steps)
            event->type = types[event->name];
    }
    free(types);
}

void framework_finish(Reader *reader, size_t first_event)
{
    FrameworkReader *framework = &reader->framework;
    if (framework->present) {
        reader->trace->infer_forward = true;
        name_ranges(reader->trace, first_event, framework->steps.list.count > 0);
        if (framework->steps.cause >= KSPAN_AFTER_BACKWARD)
            found_evaluations_place(&framework->evaluations, reader->trace, first_event);
        found_steps_place(&framework->steps, reader->trace, first_event);
    }
    array_free(&framework->steps.list);
    array_free(&framework->evaluations.list);
    array_free(&framework->signatures);
    id_map_free(&framework->modules);
    id_map_free(&framework->places);
}

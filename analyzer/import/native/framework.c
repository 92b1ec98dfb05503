#include "import/native/framework.h"

#include "import/native/file_import.h"
#include "import/native/records.h"
#include "import/pytorch_names.h"

#include <stdio.h>
#include <stdlib.h>

/* Signature ids are consecutive, except for those that a full disk lost, or that --keep-last has overwritten.
 */
enum {
    MOST_MISSING_SIGNATURES = 1 << 16
};

/* A cursor over the NUL-terminated texts at the end of a record. */
typedef struct {
    const char *at, *end;
} Texts;

static Texts texts_of(const KspanHead *head, const void *first)
{
    return (Texts){first, (const char *)head + record_bytes(head)};
}

static NameId next_text(FileImport *import, Texts *texts)
{
    size_t length = strnlen(texts->at, texts->end - texts->at);
    NameId name = names_intern(&import->trace->names, texts->at, length);
    texts->at += length + (texts->at + length < texts->end);
    return name;
}

static int64_t amount_or_unknown(int64_t amount)
{
    return amount < 0 ? UNKNOWN : amount;
}

static Signature *place_for_signature(FrameworkImport *framework, uint32_t id)
{
    if (id > MOST_MISSING_SIGNATURES + 2 * framework->signature_count++) {
        *id_map_at(&framework->later_index, id, 0) = framework->later_signatures.count;
        return array_push(&framework->later_signatures);
    }
    while (framework->signatures.count <= id)
        *array_push(&framework->signatures) = (Signature){0};
    return &framework->signatures.items[id];
}

static const Signature *signature_with_id(const FrameworkImport *framework, uint32_t id)
{
    if (id < framework->signatures.count && framework->signatures.items[id].defined)
        return &framework->signatures.items[id];
    uint32_t index = id_map_get(&framework->later_index, id, 0);
    return index == NONE ? NULL : &framework->later_signatures.items[index];
}

static bool define_signature(FileImport *import, const KspanSignature *record)
{
    FrameworkImport *framework = &import->framework;
    if (!record)
        return false;
    Texts texts = texts_of(&record->head, record->texts);
    NameId name = next_text(import, &texts);
    HostDetail detail = host_detail_empty();
    detail.shape = next_text(import, &texts);
    detail.values = next_text(import, &texts);
    detail.types = next_text(import, &texts);
    detail.strides = next_text(import, &texts);
    detail.module = id_map_get(&framework->modules, record->module, 0);
    detail.macs = amount_or_unknown(record->macs);
    detail.flops = amount_or_unknown(record->flops);
    *place_for_signature(framework, record->id) = (Signature){
        .name = name,
        .detail = trace_shared_detail(import->trace, &detail),
        .defined = true,
        .backward_node = record->flags & KSPAN_BACKWARD_NODE,
        .operator_type = pytorch_event_type(names_text(&import->trace->names, name), EVENT_OPERATOR)};
    return true;
}

static bool define_module(FileImport *import, const KspanModule *record)
{
    if (!record || record->id == 0)
        return false;
    Framework *framework = &import->trace->framework;
    uint32_t parent = id_map_get(&import->framework.modules, record->parent, 0);
    uint32_t *index = id_map_at(&import->framework.modules, record->id, 0);
    if (*index == NONE) {
        Texts texts = texts_of(&record->head, record->texts);
        NameId name = next_text(import, &texts);
        *index = framework->modules.count;
        *array_push(&framework->modules) = (Module){name, next_text(import, &texts), parent, UNKNOWN};
    }
    framework->modules.items[*index].parameters = amount_or_unknown(record->parameters);
    return true;
}

/* Graphs of backward passes replace the graphs of modules' outputs, which are only a fallback. */
static bool define_graph(FileImport *import, const KspanAutogradGraph *record)
{
    FrameworkImport *state = &import->framework;
    Framework *framework = &import->trace->framework;
    if (record->of_backward && !state->has_backward_graph) {
        framework->graphs.count -= state->graphs;
        state->graphs = 0;
        state->has_backward_graph = true;
    }
    state->keeps_nodes = record->of_backward || !state->has_backward_graph;
    if (state->keeps_nodes) {
        Texts texts = texts_of(&record->head, record->texts);
        *array_push(&framework->graphs) =
            (AutogradGraph){next_text(import, &texts), framework->nodes.count, 0};
        state->graphs++;
    }
    return true;
}

static bool define_node(FileImport *import, const KspanAutogradNode *record)
{
    if (!record || record->edge_count > (record_bytes(&record->head) - sizeof *record) / sizeof(uint32_t))
        return false;
    if (!import->framework.keeps_nodes)
        return true;
    Framework *framework = &import->trace->framework;
    AutogradGraph *graph = &framework->graphs.items[framework->graphs.count - 1];
    if (record->index == graph->node_count) {
        Texts texts = texts_of(&record->head, record->edges + record->edge_count);
        AutogradNode node = {.name = next_text(import, &texts), .first_edge = framework->edges.count};
        node.parameter = next_text(import, &texts);
        node.saved = next_text(import, &texts);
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

static bool define_gloo_group(FileImport *import, const KspanGlooGroup *record)
{
    Texts texts = texts_of(&record->head, record->texts);
    NameId name = next_text(import, &texts);
    gloo_groups_add(&import->framework.gloo_groups, import->trace, name, next_text(import, &texts),
                    record->size);
    return true;
}

bool framework_define(FileImport *import, const KspanHead *head)
{
    import->framework.present = true;
    if (head->type == KSPAN_SIGNATURE)
        return define_signature(import, RECORD_AS(KspanSignature, head));
    if (head->type == KSPAN_MODULE)
        return define_module(import, RECORD_AS(KspanModule, head));
    if (head->type == KSPAN_AUTOGRAD_GRAPH)
        return define_graph(import, (const void *)head);
    if (head->type == KSPAN_GLOO_GROUP)
        return define_gloo_group(import, (const void *)head);
    return define_node(import, RECORD_AS(KspanAutogradNode, head));
}

Signature framework_signature(FileImport *import, const KspanRange *range, uint32_t thread)
{
    const KspanSignedRange *record = RECORD_AS(KspanSignedRange, &range->head);
    const Signature *known = record ? signature_with_id(&import->framework, record->signature) : NULL;
    if (!known)
        return (Signature){.name = import->unknown_name, .detail = NONE, .operator_type = EVENT_OPERATOR};
    Signature signature = *known;
    if (record->link && !(record->head.flags & KSPAN_CARRIED))
        *array_push(&import->trace->framework.marks) =
            (AutogradMark){(int64_t)(record->start_ns + import->clock_offset_ns), thread, signature.name,
                           record->link, signature.backward_node};
    return signature;
}

static bool read_tensor(FileImport *import, const KspanTensor *record, uint32_t thread)
{
    if (!record || record->time_ns >= import->time_limit_ns || record->bytes == UNKNOWN)
        return false;
    if (!file_import_keeps(import, record->time_ns, record->time_ns))
        return true;
    uint32_t *place = id_map_at(&import->framework.places, record->device_type, record->device);
    if (*place == NONE)
        *place = pytorch_place(import->trace, record->device_type, record->device);
    int64_t time_ns = (int64_t)(record->time_ns + import->clock_offset_ns);
    if (record->head.type == KSPAN_OUT_OF_MEMORY) {
        AllocatorState state = allocator_state_unknown(time_ns, *place, thread);
        state.requested_bytes = record->bytes < 0 ? INT64_MAX : record->bytes;
        state.totals[POOL_ALLOCATED] = amount_or_unknown(record->allocated_bytes);
        state.totals[POOL_RESERVED] = amount_or_unknown(record->reserved_bytes);
        *array_push(&import->trace->allocator_states) = state;
        return true;
    }
    *array_push(&import->trace->memory) = (MemoryEvent){
        .time_ns = time_ns,
        .bytes = record->bytes,
        .address = record->address,
        .totals = {amount_or_unknown(record->allocated_bytes), amount_or_unknown(record->reserved_bytes)},
        .place = *place,
        .thread = thread,
        .source = MEMORY_FRAMEWORK_ALLOCATED};
    return true;
}

static bool read_step(FileImport *import, const KspanFoundStep *record, uint32_t thread)
{
    if (!record || record->end_ns >= import->time_limit_ns || record->start_ns > record->end_ns ||
        record->number < 0)
        return false;
    import->framework.present = true;
    import->framework.has_engine |= record->head.type == KSPAN_FOUND_ENGINE;
    Texts label = texts_of(&record->head, record + 1);
    if (range_set_outside(&import->kept, (int64_t)record->start_ns, (int64_t)record->end_ns) == 0 &&
        record->head.type != KSPAN_FOUND_ENGINE)
        found_steps_add(record->head.type == KSPAN_FOUND_STEP ? &import->framework.steps
                                                              : &import->framework.evaluations,
                        record->cause,
                        (FoundStep){(int64_t)(record->start_ns + import->clock_offset_ns),
                                    (int64_t)(record->end_ns + import->clock_offset_ns), record->number,
                                    thread, next_text(import, &label)});
    return true;
}

MemoryKind framework_memory_kind(uint32_t kind_of_tensor)
{
    static const MemoryKind kinds[] = {[KSPAN_PARAMETER] = MEMORY_PARAMETERS,
                                       [KSPAN_GRADIENT] = MEMORY_GRADIENTS,
                                       [KSPAN_OPTIMIZER_STATE] = MEMORY_OPTIMIZER,
                                       [KSPAN_BUFFER] = MEMORY_OTHER};
    return kind_of_tensor < COUNT_OF(kinds) ? kinds[kind_of_tensor] : MEMORY_OTHER;
}

static bool read_tensor_kind(FileImport *import, const KspanTensorKind *record)
{
    if (!record || record->time_ns >= import->time_limit_ns)
        return false;
    Texts texts = texts_of(&record->head, record->texts);
    MemoryLabel label = {
        .module = next_text(import, &texts), .call_site = NONE, .kind = framework_memory_kind(record->kind)};
    *array_push(&import->framework.tensor_kinds) =
        (TensorKind){record->address, (int64_t)(record->time_ns + import->clock_offset_ns),
                     trace_memory_label(import->trace, label)};
    return true;
}

static bool read_memory_needs(Trace *trace, const KspanMemoryNeeds *record, uint32_t thread)
{
    size_t count = trace->allocator_states.count;
    AllocatorState *state = count ? &trace->allocator_states.items[count - 1] : NULL;
    if (record && state && state->thread == thread && state->source != MEMORY_DRIVER) {
        state->device_free_bytes = amount_or_unknown(record->free_bytes);
        state->limit_bytes = amount_or_unknown(record->limit_bytes);
        state->needed_bytes[MEMORY_PARAMETERS] = amount_or_unknown(record->parameter_bytes);
        state->needed_bytes[MEMORY_GRADIENTS] = amount_or_unknown(record->gradient_bytes);
        state->needed_bytes[MEMORY_OPTIMIZER] = amount_or_unknown(record->optimizer_bytes);
    }
    return record != NULL;
}

static bool is_users_line(const char *source)
{
    const char *colon = strrchr(source, ':');
    char *path = memory_format("%.*s", colon ? (int)(colon - source) : 0, source);
    bool is_users = is_user_python_path(path, false) && !is_shim_path(path);
    free(path);
    return is_users;
}

static bool read_python_exit(FileImport *import, const KspanPythonExit *record)
{
    static const Uncaught KINDS[] = {[KSPAN_OTHER_EXCEPTION] = UNCAUGHT_OTHER,
                                     [KSPAN_MEMORY_EXCEPTION] = UNCAUGHT_OUT_OF_MEMORY,
                                     [KSPAN_KEYBOARD_INTERRUPT] = UNCAUGHT_INTERRUPT};
    if (!record || record->time_ns >= import->time_limit_ns)
        return false;
    if (import->helper)
        return true;
    RunInfo *run = &import->trace->run;
    Texts texts = texts_of(&record->head, record->texts);
    run->python_exit_ns = (int64_t)(record->time_ns + import->clock_offset_ns);
    run->uncaught = record->uncaught < COUNT_OF(KINDS) ? KINDS[record->uncaught] : UNCAUGHT_OTHER;
    run->exception = next_text(import, &texts);
    do
        run->exception_source = next_text(import, &texts);
    while (run->exception_source != NO_NAME &&
           !is_users_line(names_text(&import->trace->names, run->exception_source)));
    return true;
}

bool framework_read(FileImport *import, const KspanHead *head, uint32_t thread)
{
    switch (head->type) {
    case KSPAN_TENSOR:
    case KSPAN_OUT_OF_MEMORY:
        return read_tensor(import, RECORD_AS(KspanTensor, head), thread);
    case KSPAN_FOUND_STEP ... KSPAN_FOUND_ENGINE:
        return read_step(import, RECORD_AS(KspanFoundStep, head), thread);
    case KSPAN_TENSOR_KIND:
        return read_tensor_kind(import, RECORD_AS(KspanTensorKind, head));
    case KSPAN_MEMORY_NEEDS:
        return read_memory_needs(import->trace, RECORD_AS(KspanMemoryNeeds, head), thread);
    case KSPAN_PYTHON_EXIT:
        return read_python_exit(import, RECORD_AS(KspanPythonExit, head));
    default:
        return true;
    }
}

/* Gives ranges the types that their names have in PyTorch. If the shim found steps, torch.profiler's steps
 * stay plain ranges, because they exist only while the program's own profiler is on. */
static void classify_ranges(Trace *trace, size_t first_event, bool has_found_steps)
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

void framework_finish(FileImport *import, FirstEvents first)
{
    FrameworkImport *framework = &import->framework;
    if (framework->present) {
        bool has_found_steps = framework->steps.list.count > 0 || framework->steps.cause > 0;
        import->trace->infer_forward = true;
        classify_ranges(import->trace, first.host, has_found_steps);
        gloo_groups_describe_ranges(&framework->gloo_groups, import->trace, first.host);
        if (framework->steps.cause >= KSPAN_AFTER_BACKWARD)
            found_evaluations_place(&framework->evaluations, import->trace, first);
        if (framework->has_engine && !has_found_steps)
            trace_add_note(import->trace,
                           "A serving engine started, but none of its steps was recorded. Either it "
                           "got no request, or this version runs them in a way that kernspan does not know.");
        found_steps_place(&framework->steps, import->trace, first, &import->kept,
                          (int64_t)import->clock_offset_ns);
    }
    tensor_kinds_apply(&framework->tensor_kinds, import->trace, import->process);
    array_free(&framework->tensor_kinds);
    gloo_groups_free(&framework->gloo_groups);
    array_free(&framework->steps.list);
    array_free(&framework->evaluations.list);
    array_free(&framework->signatures);
    array_free(&framework->later_signatures);
    id_map_free(&framework->later_index);
    id_map_free(&framework->modules);
    id_map_free(&framework->places);
}

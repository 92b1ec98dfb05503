/* model_classify_names(): gives every name of a trace its kind, on all cores. */
#include "model/stages.h"

typedef struct {
    Model *model;
    size_t chunk_count;
    bool has_communication_kernel[MOST_CHUNKS];
} Classifier;

static void classify_chunk(void *context, size_t chunk)
{
    Classifier *classifier = context;
    Model *model = classifier->model;
    size_t count = names_limit(&model->trace->names), end = count * (chunk + 1) / classifier->chunk_count;
    bool communicates = false;
    for (size_t name = count * chunk / classifier->chunk_count; name < end; name++) {
        model->name_kinds[name] = name_kind_of(model_name(model, name), model->name_types[name]);
        communicates |= model->name_kinds[name].category == KERNEL_COMMUNICATION;
    }
    classifier->has_communication_kernel[chunk] = communicates;
}

/* Any kernel that is launched inside a collective may be a part of it, so every name gets an operation. */
static void add_communication(NameKind *kind, const char *name)
{
    bool is_collective_kernel = kind->category == KERNEL_COMMUNICATION;
    kind->operation = is_collective_kernel ? kernel_operation_of(name) : operation_of(name);
    if (!is_collective_kernel && kernel_computes(name))
        kind->traits |= NAME_COMPUTES;
}

void model_classify_names(Model *model)
{
    size_t count = names_limit(&model->trace->names);
    model->name_kinds = memory_new(count, sizeof *model->name_kinds);
    Classifier classifier = {.model = model, .chunk_count = chunk_count_for(count)};
    parallel_for(classifier.chunk_count, classify_chunk, &classifier);

    bool communicates = model_has(model, EVENT_COMMUNICATION);
    for (size_t chunk = 0; chunk < classifier.chunk_count; chunk++)
        communicates |= classifier.has_communication_kernel[chunk];
    for (size_t name = 0; communicates && name < count; name++)
        add_communication(&model->name_kinds[name], model_name(model, name));
}

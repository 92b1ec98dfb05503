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

void model_classify_names(Model *model)
{
    size_t count = names_limit(&model->trace->names);
    model->name_kinds = memory_new(count, sizeof *model->name_kinds);
    Classifier classifier = {.model = model, .chunk_count = chunk_count_for(count)};
    parallel_for(classifier.chunk_count, classify_chunk, &classifier);

    bool communicates = model_has(model, EVENT_COMMUNICATION);
    for (size_t chunk = 0; chunk < classifier.chunk_count; chunk++)
        communicates |= classifier.has_communication_kernel[chunk];
    /* Any kernel that is launched inside a collective is a part of it, so every name gets an operation. */
    for (size_t name = 0; communicates && name < count; name++)
        model->name_kinds[name].operation = operation_of(model_name(model, name));
}

#include "model/model.h"

#include "model/recorded_time.h"
#include "model/serving_steps.h"
#include "model/shares.h"
#include "model/sort.h"
#include "model/stages.h"

#include <stdlib.h>

static int64_t first_time_ns(const Trace *trace)
{
    int64_t time_ns = TIME_LIMIT_NS;
    for (size_t i = 0; i < trace->host.count && time_ns == TIME_LIMIT_NS; i++)
        if (!trace_is_background(trace, &trace->host.items[i]))
            time_ns = trace->host.items[i].start_ns;
    if (trace->device.count > 0)
        time_ns = value_min(time_ns, trace->device.items[0].start_ns);
    return time_ns == TIME_LIMIT_NS ? 0 : time_ns;
}

/* A stage that adds a note adds a name, and the views expect a type and a kind for every name. */
static void cover_new_names(Model *model, size_t known)
{
    size_t count = names_limit(&model->trace->names);
    if (count == known)
        return;
    model->name_types = memory_resize(model->name_types, count, sizeof *model->name_types);
    model->name_kinds = memory_resize(model->name_kinds, count, sizeof *model->name_kinds);
    for (NameId name = known; name < count; name++) {
        model->name_types[name] = 0;
        model->name_kinds[name] = name_kind_of(model_name(model, name), 0);
    }
}

static int by_start(const void *left, const void *right)
{
    return value_order(&((const PageFaults *)left)->start_ns, &((const PageFaults *)right)->start_ns);
}

/* Neither stage reads what the other writes. */
static void find_phases_or_follow_memory(void *model, size_t which)
{
    (which == 0 ? model_find_phases : model_follow_memory)(model);
}

Model *model_build(Trace *trace, const ModelOptions *options)
{
    names_trim(&trace->names);
    trace_stop_sharing_details(trace);
    trace_name_phases(trace, &options->phase_rules, !options->no_inferred_steps && !options->step_at);
    trace_sort(trace);
    trace_demote_background(trace);
    if (trace->page_faults.count > 0)
        qsort(trace->page_faults.items, trace->page_faults.count, sizeof(PageFaults), by_start);

    Model *model = memory_zeroed(1, sizeof *model);
    model->trace = trace;
    model->host = memory_new(trace->host.count, sizeof *model->host);
    model->device = memory_new(trace->device.count, sizeof *model->device);
    model->memory = memory_new(trace->memory.count, sizeof *model->memory);
    model->threads = memory_zeroed(trace->threads.count, sizeof *model->threads);
    size_t name_count = names_limit(&trace->names);
    model->name_types = memory_zeroed(name_count, sizeof *model->name_types);
    model->start_ns = model->end_ns = first_time_ns(trace);

    model_link_events(model);
    model->stream_devices = devices_of_streams(trace, options->peaks);
    model_classify_names(model);
    model_find_call_sites(model);
    cover_new_names(model, name_count);
    name_count = names_limit(&trace->names);
    model_find_steps(model, options);
    parallel_for(2, find_phases_or_follow_memory, model);
    model_complete_device_nodes(model);
    model_place_unlaunched_work(model);
    model_find_missing_work(model);
    model_mark_shares(model);
    cover_new_names(model, name_count);
    /* A trace with neither CUDA calls nor device events did not use a device, so its device time is known
     * to be zero. */
    model->device_timed = trace->run.timing != DEVICE_TIMING_NONE ||
                          (trace->device.count == 0 && !model_has(model, EVENT_RUNTIME) &&
                           !trace->health[HEALTH_UNREAD_DEVICE_EVENTS]);
    return model;
}

/* An importer appends the step's number to the name of the range: "train" becomes "train 5". */
static NameId without_number(Names *names, NameId name)
{
    const char *text = names_text(names, name), *space = strrchr(text, ' ');
    if (!space || space == text || step_number_in(space) == UNKNOWN)
        return name;
    char *stem = memory_copy_text(text, space - text);
    name = names_add(names, stem);
    free(stem);
    return name;
}

static void make_plain_range(Model *model, HostEvent *range)
{
    size_t name_count = names_limit(&model->trace->names);
    if (model_name_kind(model, range->name).mark != MARK_SERVING_LABEL)
        range->name = without_number(&model->trace->names, range->name);
    range->type = EVENT_RANGE;
    cover_new_names(model, name_count);
    model->host_types |= 1U << EVENT_RANGE;
    model->name_types[range->name] |= 1U << EVENT_RANGE;
}

static void forget_on_host(Model *model)
{
    ARRAY_FOR_EACH (step, &model->steps)
        if (step->host_event != NONE && model->trace->host.items[step->host_event].type == EVENT_STEP)
            make_plain_range(model, &model->trace->host.items[step->host_event]);
    for (size_t i = 0; i < model->trace->host.count; i++)
        model->host[i].step = NONE;
    for (size_t i = 0; i < model->trace->memory.count; i++)
        model->memory[i].step = NONE;
}

void model_forget_inferred_steps(Model *model)
{
    forget_on_host(model);
    model_forget_serving_steps(model);
    model->steps.count = 0;
    model->step_source = STEPS_STATED;
    if (model->trace->infer_forward)
        model_find_phases(model);
    ARRAY_FOR_EACH (span, &model->phases)
        span->step = NONE;
    int64_t health[HEALTH_PROBLEM_COUNT];
    memcpy(health, model->trace->health, sizeof health);
    model_complete_device_nodes(model);
    memcpy(model->trace->health, health, sizeof health);
    model_mark_shares(model);
}

void model_free(Model *model)
{
    trace_free(model->trace);
    free(model->host);
    free(model->device);
    free(model->memory);
    free(model->threads);
    free(model->call_sites);
    free(model->lines);
    free(model->stream_devices);
    free(model->name_types);
    free(model->name_kinds);
    free(model->launched);
    free(model->serving);
    array_free(&model->transfers);
    array_free(&model->steps);
    array_free(&model->phases);
    free(model);
}

#include "analysis/findings/kernel_fixes.h"

#include "analysis/rank_analysis.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAST_PLACE_DIVISOR = 10 /* after the worst, a place is named only if it has a tenth of the saving */
};

bool kernel_is_unclaimed(const FindingContext *context, uint32_t device_event)
{
    const DeviceEvent *event = &context->model->trace->device.items[device_event];
    const DeviceNode *node = &context->model->device[device_event];
    return event->type == EVENT_KERNEL && device_event < context->graph->timed_count && !node->communicates &&
           node->share == SHARE_OWN && !context->claimed[device_event] &&
           window_contains(&context->window, node->step, event->start_ns);
}

/* Frees the text, and returns a copy that lasts as long as the context. */
static const char *keep_text(const FindingContext *context, char *text)
{
    const char *kept = text ? names_text(context->texts, names_add(context->texts, text)) : NULL;
    free(text);
    return kept;
}

/* Outside all modules, an operator that is not ATen's, such as a compiled region, is the nearest thing to
 * one. */
static const char *enclosing_function(const Model *model, uint32_t kernel)
{
    uint32_t written = kernel_written_operator(model, kernel);
    NameId name = written == NONE ? NO_NAME : model->trace->host.items[written].name;
    bool says_more = name != NO_NAME && !model_name_is(model, name, NAME_ATEN) &&
                     name != model->trace->device.items[kernel].name;
    return says_more ? model_name(model, name) : NULL;
}

static const char *module_of_kernel(KernelFix *fix, uint32_t kernel)
{
    const FindingContext *context = fix->context;
    const ModuleCalls *calls = rank_module_calls(context->analysis);
    uint32_t call = kernel_module_call(context->model, calls, kernel);
    if (call == NONE)
        return enclosing_function(context->model, kernel);
    uint32_t module = calls->calls.items[call].module, *text = id_map_at(&fix->module_texts, module, 0);
    if (*text == NONE) {
        char *name = module_with_parent(context->model, calls, module);
        *text = names_add(context->texts, name);
        free(name);
    }
    return names_text(context->texts, *text);
}

/* In C++, an operator is only a function that launches, and the kernel's own name says more. */
static const char *name_of_work(const Model *model, uint32_t kernel)
{
    uint32_t written = kernel_written_operator(model, kernel);
    return model_name(model, model_is_aten(model, written) ? model->trace->host.items[written].name
                                                           : model->trace->device.items[kernel].name);
}

/* Chains in one module are one place, which is described by its worst chain. */
static void add_to_place(KernelFix *fix, FixedKernels group, uint32_t longest, int64_t saving_ns)
{
    bool is_by_module = group.what && group.module;
    if (!group.what) {
        group.module = module_of_kernel(fix, longest);
        group.what = name_of_work(fix->context->model, longest);
    }
    uint32_t *index =
        id_map_at(&fix->place_index, (uintptr_t)group.module, is_by_module ? 0 : (uintptr_t)group.what);
    if (*index == NONE) {
        *index = fix->places.count;
        *array_push(&fix->places) = (FixPlace){.module = group.module, .largest_saving_ns = -1};
    }
    FixPlace *place = &fix->places.items[*index];
    int64_t total_ns = value_add(place->saving_ns, saving_ns);
    if (saving_ns > place->largest_saving_ns)
        *place = (FixPlace){group.module, group.what, .largest_saving_ns = saving_ns, .example = longest};
    place->saving_ns = total_ns;
}

void kernel_fix_add(KernelFix *fix, FixedKernels group)
{
    const Model *model = fix->context->model;
    if (!(group.saved_share > 0))
        return;
    double share = fmin(group.saved_share, 1);
    int64_t device_ns = 0;
    uint32_t longest = group.kernels[0];
    for (const uint32_t *kernel = group.kernels; kernel < group.kernels + group.count; kernel++) {
        device_ns = value_add(device_ns, model_device_ns(model, *kernel));
        longest = model_device_ns(model, *kernel) > model_device_ns(model, longest) ? *kernel : longest;
        fix->context->claimed[*kernel] = true;
        *array_push(&fix->kernels) =
            (ShorterKernel){*kernel, (float)(1 - share), group.become_one ? 1 / (float)group.count : 1};
    }
    int64_t saving_ns = (int64_t)(share * (double)value_min(device_ns, TIME_LIMIT_NS));
    fix->device_ns = value_add(fix->device_ns, device_ns);
    fix->saving_ns = value_add(fix->saving_ns, saving_ns);
    add_to_place(fix, group, group.example ? *group.example : longest, saving_ns);
}

static FixPlace *worst_place(const KernelFix *fix)
{
    FixPlace *worst = NULL;
    ARRAY_FOR_EACH (place, &fix->places)
        if (!worst || place->saving_ns > worst->saving_ns)
            worst = place;
    return worst;
}

uint32_t kernel_fix_example(const KernelFix *fix)
{
    return fix->places.count > 0 ? worst_place(fix)->example : NONE;
}

/* The line that calls a library's module says nothing about a place inside that module. */
static char *source_of(const FindingContext *context, uint32_t kernel)
{
    const Model *model = context->model;
    const ModuleCalls *calls = rank_module_calls(context->analysis);
    uint32_t call = kernel_module_call(model, calls, kernel);
    const DeviceNode *node = &model->device[kernel];
    const StackFrame *frame = model_user_frame_of(model, device_node_call(node));
    if (!frame || (frame->file != NO_NAME && frame->line == 0) ||
        (call != NONE && (node->phase == EVENT_BACKWARD ||
                          frame == model_user_frame_of(model, calls->calls.items[call].event))))
        return NULL;
    NameId source = model_line_at(model, model_call_site_of(model, device_node_call(node))).source;
    return source == NO_NAME ? NULL : memory_format("%s", model_name(model, source));
}

static void name_places(KernelFix *fix, FindingFacts *facts)
{
    const FindingContext *context = fix->context;
    for (int i = 0; i < MOST_FINDING_PLACES; i++) {
        FixPlace *place = worst_place(fix);
        if (place->saving_ns <= 0 || (i > 0 && place->saving_ns < fix->saving_ns / LEAST_PLACE_DIVISOR))
            return;
        facts->places[i] =
            (WorkPlace){.module = place->module,
                        .what = place->what,
                        .shapes = keep_text(context, kernel_shapes_text(context->model,
                                                                        rank_operator_runs(context->analysis),
                                                                        place->example)),
                        .source = keep_text(context, source_of(context, place->example)),
                        .saving_ns = place->saving_ns};
        place->saving_ns = 0;
    }
}

static int64_t work_time_ns(const FindingContext *context)
{
    int64_t work_ns = 0;
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        work_ns = value_add(work_ns, context->costs.work[kind].total_ns);
    return work_ns;
}

/* The window's own work, and not what is left over from a step before it. Time in which streams overlap
 * counts once. */
static int64_t busy_time_ns(const FindingContext *context)
{
    int64_t busy_ns = 0;
    for (size_t i = 0; i < context->model->trace->streams.count; i++)
        busy_ns = value_add(busy_ns, context->costs.busy_ns[i]);
    return value_min(busy_ns, work_time_ns(context));
}

static GainHider likely_hider(const FindingContext *context)
{
    int64_t overlap_ns = work_time_ns(context) - busy_time_ns(context);
    if (overlap_ns > value_max(context->costs.exposed_ns, context->costs.idle_ns))
        return HIDER_OTHER_STREAMS;
    return context->costs.exposed_ns > context->costs.idle_ns ? HIDER_COMMUNICATION : HIDER_HOST;
}

bool kernel_fix_conclude(KernelFix *fix, FindingFacts *facts)
{
    const FindingContext *context = fix->context;
    int64_t busy_ns = busy_time_ns(context);
    bool matters = fix->saving_ns > 0 && fix->saving_ns >= busy_ns / LEAST_SAVING_DIVISOR;
    if (matters) {
        facts->saving_ns = step_gain_ns(context->graph, fix->kernels.items, fix->kernels.count,
                                        fix->saving_ns, context->costs.idle_ns);
        facts->device_saving_ns = fix->saving_ns;
        facts->numbers[FIX_KERNELS] = fix->kernels.count;
        facts->numbers[FIX_DEVICE_NS] = fix->device_ns;
        facts->numbers[FIX_BUSY_NS] = value_max(busy_ns, fix->device_ns);
        facts->numbers[FIX_STEP_SAVING_NS] = facts->saving_ns;
        facts->numbers[FIX_HIDER] = likely_hider(context);
        facts->numbers[FIX_SAVES_LAUNCHES] = fix->kernels.items[0].host_factor < 1;
        name_places(fix, facts);
    }
    array_free(&fix->kernels);
    array_free(&fix->places);
    id_map_free(&fix->place_index);
    id_map_free(&fix->module_texts);
    return matters;
}

#include "analysis/device/chains.h"

#include "analysis/device/chain_savings.h"
#include "base/hash.h"
#include "base/kernel_labels.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* A module call with this many kernels in a row has a chain of its own. Shorter series join their
     * neighbours, as a BatchNorm2d and the ReLU after it do. */
    LEAST_OWN_KERNELS = 3,
    MOST_NAMED_OPERATORS = 16,
    MOST_MODULE_LEVELS = 64,
    MOST_LEVELS_IN_A_HOOK = 3
};

typedef ARRAY(uint32_t) KernelSeries;

typedef struct {
    const Model *model;
    const OperatorRuns *runs;
    const ModuleCalls *calls;
    Chains *chains;
    IdMap kinds, module_texts;
} ChainFinder;

/* The autograd engine adds a gradient to its parameter's, and DDP copies it to a bucket, outside of anything
 * that could be compiled. */
static bool stores_gradient(const Model *model, uint32_t kernel)
{
    uint32_t event =
        model->device[kernel].phase == EVENT_BACKWARD ? kernel_written_operator(model, kernel) : NONE;
    for (int level = 0; event != NONE && level <= MOST_LEVELS_IN_A_HOOK;
         level++, event = model->host[event].parent)
        if (model_name_is(model, model->trace->host.items[event].name, NAME_STORES_GRADIENT))
            return true;
    return false;
}

bool kernel_is_fusible(const Model *model, uint32_t device_event)
{
    const unsigned fusible = 1U << CATEGORY_ELEMENTWISE | 1U << CATEGORY_REDUCTION | 1U << CATEGORY_COPY |
                             1U << CATEGORY_NORMALIZATION | 1U << CATEGORY_SOFTMAX;
    return fusible >> model->device[device_event].category & 1 &&
           !model_kernel_is(model, device_event, KERNEL_COMPILED | KERNEL_CHANGES_LAYOUT) &&
           kernel_is_pytorchs(model, device_event);
}

/* The innermost module call that holds both. Callers come before the calls that they make. */
static uint32_t common_call(const ModuleCalls *calls, uint32_t left, uint32_t right)
{
    for (int level = 0; left != right && left != NONE && right != NONE && level < MOST_MODULE_LEVELS;
         level++) {
        uint32_t *later = left > right ? &left : &right;
        *later = calls->calls.items[*later].caller;
    }
    return left == right ? left : NONE;
}

static NameId module_text(ChainFinder *finder, const uint32_t kernels[], size_t count)
{
    uint32_t call = kernel_module_call(finder->model, finder->calls, kernels[0]);
    for (size_t i = 1; i < count && call != NONE; i++)
        call = common_call(finder->calls, call, kernel_module_call(finder->model, finder->calls, kernels[i]));
    if (call == NONE)
        return NO_NAME;
    uint32_t module = finder->calls->calls.items[call].module,
             *text = id_map_at(&finder->module_texts, module, 0);
    if (*text == NONE) {
        char *name = module_of_all_layers(finder->model, finder->calls, module);
        *text = names_add(&finder->chains->texts, name);
        free(name);
    }
    return *text;
}

/* One step of a chain: an operator, or a kernel that has none. */
typedef struct {
    NameId name;
    uint32_t is_kernel;
} ChainLink;

static size_t list_links(const Model *model, const uint32_t kernels[], size_t count, ChainLink links[])
{
    size_t listed = 0;
    uint32_t previous = NONE;
    for (size_t i = 0; i < count; i++) {
        uint32_t written = kernel_written_operator(model, kernels[i]);
        if (written == NONE)
            links[listed++] = (ChainLink){model->trace->device.items[kernels[i]].name, true};
        else if (written != previous)
            links[listed++] = (ChainLink){model->trace->host.items[written].name, false};
        previous = written;
    }
    return listed;
}

static NameId operators_text(ChainFinder *finder, const ChainLink links[], size_t count)
{
    char *text = NULL;
    for (size_t i = 0; i < count && i < MOST_NAMED_OPERATORS; i++) {
        const char *name = model_name(finder->model, links[i].name);
        char *shown = links[i].is_kernel ? kernel_name_in_a_word(name) : memory_format("%s", name);
        text_append(&text, ", ", shown);
        free(shown);
    }
    if (count > MOST_NAMED_OPERATORS)
        text_append(&text, ", ", "...");
    NameId id = names_add(&finder->chains->texts, text ? text : "");
    free(text);
    return id;
}

static uint32_t kind_of(ChainFinder *finder, const uint32_t kernels[], size_t count)
{
    Chains *chains = finder->chains;
    ChainLink links[MOST_CHAIN_KERNELS];
    size_t link_count = list_links(finder->model, kernels, count, links);
    NameId module = module_text(finder, kernels, count);
    uint32_t *kind = id_map_at(&finder->kinds, hash_bytes(links, link_count * sizeof *links), module);
    if (*kind == NONE) {
        *kind = chains->kinds.count;
        *array_push(&chains->kinds) = (ChainKind){operators_text(finder, links, link_count), module, 0};
    }
    chains->kinds.items[*kind].calls++;
    return *kind;
}

static uint32_t example_of(const ChainFinder *finder, const uint32_t kernels[], size_t count)
{
    uint32_t example = kernels[0];
    int64_t longest_ns = 0;
    for (const uint32_t *kernel = kernels; kernel < kernels + count; kernel++) {
        const OperatorCost *cost = operator_cost_of(finder->runs, *kernel);
        if (!(cost && cost->traffic.reads_list) && model_device_ns(finder->model, *kernel) > longest_ns) {
            example = *kernel;
            longest_ns = model_device_ns(finder->model, *kernel);
        }
    }
    return example;
}

static void add_chain(ChainFinder *finder, const uint32_t kernels[], size_t count)
{
    double share = count > 1 ? chain_saved_share(finder->model, finder->runs, kernels, count) : 0;
    if (!(share > 0))
        return;
    Chains *chains = finder->chains;
    Chain chain = {kind_of(finder, kernels, count), chains->kernels.count, count,
                   .example = example_of(finder, kernels, count)};
    for (size_t i = 0; i < count; i++) {
        chain.device_ns = value_add(chain.device_ns, model_device_ns(finder->model, kernels[i]));
        *array_push(&chains->kernels) = kernels[i];
    }
    chain.saving_ns = (int64_t)(fmin(share, 1) * (double)value_min(chain.device_ns, TIME_LIMIT_NS));
    *array_push(&chains->list) = chain;
}

/* Divides a series into chains by the module calls of its kernels, and empties it. */
static void end_series(ChainFinder *finder, KernelSeries *series)
{
    const uint32_t *kernels = series->items;
    size_t done = 0;
    for (size_t first = 0, end; first < series->count; first = end) {
        uint32_t call = kernel_module_call(finder->model, finder->calls, kernels[first]);
        for (end = first + 1;
             end < series->count && kernel_module_call(finder->model, finder->calls, kernels[end]) == call;)
            end++;
        if (end - first < LEAST_OWN_KERNELS)
            continue;
        add_chain(finder, kernels + done, first - done);
        add_chain(finder, kernels + first, end - first);
        done = end;
    }
    if (done < series->count)
        add_chain(finder, kernels + done, series->count - done);
    series->count = 0;
}

static bool can_follow(const Model *model, const KernelSeries *series, const DeviceNode *node)
{
    const DeviceNode *first = series->count > 0 ? &model->device[series->items[0]] : node;
    return series->count < MOST_CHAIN_KERNELS && first->step == node->step && first->phase == node->phase;
}

/* A memset or a copy within the GPU is often a part of an operator, and ends no chain. Nor does a fill, which
 * reads nothing, or the storing of a gradient. */
static bool is_passed_over(const Model *model, uint32_t index)
{
    const DeviceEvent *event = &model->trace->device.items[index];
    return event->type == EVENT_KERNEL
               ? model_kernel_is(model, index, KERNEL_FILLS) || stores_gradient(model, index)
               : event->type == EVENT_MEMSET || event->direction == DIRECTION_D2D;
}

static int count_reads(const Traffic *traffic, Amount bytes)
{
    int count = 0;
    for (int i = 0; i < traffic->read_count; i++)
        count += traffic->read_bytes[i] == bytes;
    return count;
}

/* In a gated MLP, silu(gate(x)) * up(x), the second product runs between the activation and the
 * multiplication. It does not read the activation's result, so those two could still be one kernel. */
static bool runs_beside_gate(const ChainFinder *finder, const KernelSeries *series, uint32_t index)
{
    const Model *model = finder->model;
    if (series->count != 1 || model->device[index].category != CATEGORY_GEMM)
        return false;
    const OperatorCost *gate = operator_cost_of(finder->runs, series->items[0]),
                       *product = operator_cost_of(finder->runs, index);
    const OperatorCost *next = operator_cost_of(finder->runs, model_kernel_beside(model, index, 1));
    return gate && product && next && count_reads(&product->traffic, gate->traffic.result_bytes) == 0 &&
           product->traffic.result_bytes == gate->traffic.result_bytes &&
           count_reads(&next->traffic, gate->traffic.result_bytes) == 2;
}

Chains *chains_find(const Model *model, const OperatorRuns *runs, const ModuleCalls *calls)
{
    ChainFinder finder = {model, runs, calls, .chains = memory_zeroed(1, sizeof *finder.chains)};
    if (!(model->kernel_traits & KERNEL_EAGER) || !model->device_timed)
        return finder.chains;
    KernelSeries *open = memory_zeroed(model->trace->streams.count, sizeof *open);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (is_passed_over(model, i) || runs_beside_gate(&finder, &open[event->stream], i))
            continue;
        bool joins =
            !(event->flags & DEVICE_UNTIMED) && model_counts(model, node) && kernel_is_fusible(model, i);
        if (!joins || !can_follow(model, &open[event->stream], node))
            end_series(&finder, &open[event->stream]);
        if (joins)
            *array_push(&open[event->stream]) = i;
    }
    for (size_t stream = 0; stream < model->trace->streams.count; stream++) {
        end_series(&finder, &open[stream]);
        array_free(&open[stream]);
    }
    free(open);
    id_map_free(&finder.kinds);
    id_map_free(&finder.module_texts);
    return finder.chains;
}

void chains_free(Chains *chains)
{
    if (!chains)
        return;
    names_free(&chains->texts);
    array_free(&chains->kinds);
    array_free(&chains->list);
    array_free(&chains->kernels);
    free(chains);
}

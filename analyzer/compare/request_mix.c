#include "compare/request_mix.h"

#include "compare/refusals.h"

#include <math.h>
#include <stdlib.h>

/* Mixes that differ by less than this share are near enough for the usual explanation. */
#define NEAR_SHARE 0.02
/* The steps that are compared must have this share of the candidate's time. */
#define LEAST_COVERAGE 0.5
/* The sizes in one class differ by less than this factor. A decode that computes still more tokens for the
 * same requests has become more expensive. */
#define CLASS_WIDTH 1.25

enum {
    LEAST_STEPS_OF_A_TOTAL = 10
};

_Static_assert(METRIC_step_classes_communication_ns - METRIC_step_classes_other_ns == WORK_CATEGORY_COUNT - 1,
               "metrics.def has each category, in order");

/* One class in one run. All but `steps` are means per step. */
typedef struct {
    double steps, tokens, pairs, latency_ns;
    double parts_ns[MIX_PART_COUNT];
} ClassInRun;

typedef struct {
    StepKind kind;
    bool is_shared; /* every run has it, and knows its size */
    double weight;  /* the baseline's steps */
    ClassInRun *runs;
} MixClass;

typedef struct {
    AlignedMetrics *aligned;
    size_t run_count;
    ARRAY(MixClass) classes;
} Mix;

static double *values_of(const Mix *mix, MetricId metric, const char *name)
{
    uint32_t row = aligned_metrics_find(mix->aligned, &all_metrics[metric], name);
    return row == NONE ? NULL : &mix->aligned->values.items[row * mix->run_count];
}

/* A summary may hold any number. */
static double amount_of(const Mix *mix, MetricId metric, const char *name, size_t run)
{
    const double *values = values_of(mix, metric, name);
    return values ? fmin(fmax(values[run], 0), TIME_LIMIT_NS) : 0;
}

static ClassInRun read_class(const Mix *mix, const char *name, size_t run)
{
    ClassInRun class = {.steps = round(amount_of(mix, METRIC_step_classes_steps, name, run))};
    double steps = fmax(class.steps, 1);
    class.tokens = amount_of(mix, METRIC_step_classes_tokens, name, run) / steps;
    class.pairs = amount_of(mix, METRIC_step_classes_pairs, name, run) / steps;
    class.parts_ns[MIX_HOST] = class.latency_ns =
        amount_of(mix, METRIC_step_classes_total_ns, name, run) / steps;
    for (int category = 0; category < WORK_CATEGORY_COUNT; category++) {
        class.parts_ns[category] = amount_of(mix, METRIC_step_classes_other_ns + category, name, run) / steps;
        class.parts_ns[MIX_HOST] -= class.parts_ns[category];
    }
    return class;
}

static void add_class(Mix *mix, const char *name)
{
    MixClass class = {.is_shared = true, .runs = memory_new(mix->run_count, sizeof *class.runs)};
    for (size_t run = 0; run < mix->run_count; run++) {
        class.runs[run] = read_class(mix, name, run);
        class.is_shared &= class.runs[run].steps > 0 && class.runs[run].tokens > 0;
        class.weight += run < mix->aligned->options.runs[BASELINE] ? class.runs[run].steps : 0;
    }
    class.kind = (StepKind)fmin(amount_of(mix, METRIC_step_classes_kind_number, name, 0), STEP_MIXED);
    *array_push(&mix->classes) = class;
}

static double steps_in(const Mix *mix, size_t run)
{
    double steps = 0;
    ARRAY_FOR_EACH (class, &mix->classes)
        steps += class->runs[run].steps;
    return steps;
}

static double relative_difference(double a, double b)
{
    return a == b ? 0 : fabs(a - b) / fmax(a, b);
}

/* The share of a run's time by which its mix differs from the first run's. It is 0 only for the same mix. */
static double distance_of(const Mix *mix, size_t run)
{
    double steps[] = {steps_in(mix, 0), steps_in(mix, run)}, moved_ns = 0, all_ns = 0;
    ARRAY_FOR_EACH (class, &mix->classes) {
        const ClassInRun *first = &class->runs[0], *own = &class->runs[run];
        double shares[] = {first->steps / steps[0], own->steps / steps[1]};
        double time_ns = fmax(shares[0], shares[1]) * fmax(fmax(first->latency_ns, own->latency_ns), 1);
        double sizes = fmax(relative_difference(first->tokens, own->tokens),
                            relative_difference(first->pairs, own->pairs));
        moved_ns += time_ns * (own->tokens > 0 ? fmax(relative_difference(shares[0], shares[1]), sizes) : 1);
        all_ns += time_ns;
    }
    return moved_ns / all_ns;
}

typedef struct {
    double least_ns, most_ns;
} Bounds;

/* More work takes anything from the same time to proportionally more. */
static Bounds at_first_size(double time_ns, double work_ratio)
{
    return (Bounds){fmin(time_ns, time_ns / work_ratio), fmax(time_ns, time_ns / work_ratio)};
}

static double nearest_within(Bounds bounds, double wanted_ns)
{
    return fmin(fmax(wanted_ns, bounds.least_ns), bounds.most_ns);
}

/* Returns what the steps would take at the first run's sizes, as near to that run's times as is plausible.
 * Without a GPU, attention is a part of the host's time. */
static ClassInRun rescaled(const ClassInRun *own, const ClassInRun *first)
{
    double tokens = fmin(fmax(own->tokens / first->tokens, 1 / CLASS_WIDTH), CLASS_WIDTH);
    double contexts = own->pairs > 0 && first->pairs > 0
                          ? own->pairs / own->tokens / (first->pairs / first->tokens)
                          : tokens;
    double pairs = tokens * contexts;
    ClassInRun result = *own;
    Bounds whole = {0};
    double device_ns = 0;
    for (int part = 0; part < MIX_PART_COUNT; part++) {
        bool attends =
            part == CATEGORY_ATTENTION || (part == MIX_HOST && own->parts_ns[part] == own->latency_ns);
        Bounds bounds = at_first_size(own->parts_ns[part], tokens),
               by_pairs = at_first_size(own->parts_ns[part], attends ? pairs : 1);
        bounds = (Bounds){fmin(bounds.least_ns, by_pairs.least_ns), fmax(bounds.most_ns, by_pairs.most_ns)};
        whole = (Bounds){whole.least_ns + bounds.least_ns, whole.most_ns + bounds.most_ns};
        result.parts_ns[part] = nearest_within(bounds, first->parts_ns[part]);
        device_ns += part == MIX_HOST ? 0 : result.parts_ns[part];
    }
    result.latency_ns = nearest_within(whole, first->latency_ns);
    result.parts_ns[MIX_HOST] = result.latency_ns - device_ns;
    return result;
}

/* STEP_KIND_COUNT stands for all kinds. */
static bool counts_in(const MixClass *class, StepKind kind)
{
    return class->is_shared && (kind == STEP_KIND_COUNT || class->kind == kind);
}

static double weight_of(const Mix *mix, StepKind kind)
{
    double weight = 0;
    ARRAY_FOR_EACH (class, &mix->classes)
        weight += counts_in(class, kind) ? class->weight : 0;
    return weight;
}

static void write_latencies(const Mix *mix, StepKind kind, double values[])
{
    double weight = weight_of(mix, kind);
    for (size_t run = 0; run < mix->run_count; run++) {
        double total_ns = 0;
        ARRAY_FOR_EACH (class, &mix->classes)
            if (counts_in(class, kind))
                total_ns += class->weight * rescaled(&class->runs[run], class->runs).latency_ns;
        values[run] = round(total_ns / weight);
    }
}

/* A kind with few steps varies too much to fail without a test. */
static void fill_kinds(const Mix *mix)
{
    AlignedMetrics *aligned = mix->aligned;
    for (StepKind kind = 0; kind < STEP_KIND_COUNT; kind++) {
        uint32_t row =
            aligned_metrics_find(aligned, &all_metrics[METRIC_serving_latency_ns], step_kind_names[kind]);
        double weight = weight_of(mix, kind);
        if (row == NONE || weight == 0)
            continue;
        write_latencies(mix, kind, &aligned->values.items[row * mix->run_count]);
        Change *change = &aligned->changes.items[row];
        change->is_total = weight >= (double)(LEAST_STEPS_OF_A_TOTAL * aligned->options.runs[BASELINE]);
        aligned->rows.items[row].left_out = false;
        change->may_fail = aligned->rows.items[row].exemption == EXEMPT_NONE;
    }
}

static void fill_parts(const Mix *mix, RequestMix *result)
{
    const size_t *runs = mix->aligned->options.runs;
    double weight = weight_of(mix, STEP_KIND_COUNT);
    ARRAY_FOR_EACH (class, &mix->classes) {
        for (size_t run = 0; class->is_shared && run < mix->run_count; run++) {
            Side side = run < runs[BASELINE] ? BASELINE : CANDIDATE;
            ClassInRun own = rescaled(&class->runs[run], class->runs);
            for (int part = 0; part < MIX_PART_COUNT; part++)
                result->parts_ns[class->kind][part][side] +=
                    own.parts_ns[part] * class->weight / weight / (double)runs[side];
        }
    }
}

/* A call that only the candidate fails in is an error under any mix. */
static void exempt_other_rows(AlignedMetrics *aligned, bool differs, bool has_step_time)
{
    for (size_t index = 0; index < aligned->rows.count; index++) {
        AlignedRow *row = &aligned->rows.items[index];
        Change *change = &aligned->changes.items[index];
        if (row->left_out || row->metric == &all_metrics[METRIC_serving_latency_ns] ||
            (change->is_step_time && has_step_time) ||
            (row->metric->names_errors && !change->present[BASELINE]))
            continue;
        row->exemption = row->exemption == EXEMPT_NONE ? EXEMPT_MIX : row->exemption;
        row->left_out = differs && metric_view(row->metric) != VIEW_memory_peaks;
        change->may_fail = false;
    }
}

static double coverage_of(const Mix *mix)
{
    double shared_ns = 0, all_ns = 0;
    ARRAY_FOR_EACH (class, &mix->classes) {
        for (size_t run = mix->aligned->options.runs[BASELINE]; run < mix->run_count; run++) {
            all_ns += class->runs[run].steps * class->runs[run].latency_ns;
            shared_ns += class->is_shared ? class->runs[run].steps * class->runs[run].latency_ns : 0;
        }
    }
    return all_ns > 0 ? shared_ns / all_ns : 1;
}

static bool compare_mixes(const Mix *mix, RequestMix *result, Comparison *comparison, Error *error)
{
    double distance = 0;
    for (size_t run = 0; run < mix->run_count; run++) {
        if (steps_in(mix, run) == 0)
            return true;
        distance = fmax(distance, distance_of(mix, run));
    }
    fill_kinds(mix);
    if (distance < ROUNDING)
        return true;
    double *step_times =
        weight_of(mix, STEP_KIND_COUNT) > 0 ? values_of(mix, METRIC_steps_wall_ns, "step") : NULL;
    result->differs = distance > NEAR_SHARE;
    exempt_other_rows(mix->aligned, result->differs, step_times);
    if (!step_times)
        return refuse(comparison, REFUSAL_REQUEST_MIX, error,
                      "the runs have no steps of the same kind and size to compare; --view batch_sizes lists "
                      "each run's");
    write_latencies(mix, STEP_KIND_COUNT, step_times);
    fill_parts(mix, result);
    double coverage = coverage_of(mix);
    comparison_note(
        comparison,
        "The runs have different mixes of requests. So only the latencies of steps of the same kind and size "
        "are judged, weighted as in the baseline. Those steps take %.0f%% of the candidate's time.",
        floor(100 * coverage));
    return coverage >= LEAST_COVERAGE ||
           refuse(comparison, REFUSAL_REQUEST_MIX, error,
                  "only %.0f%% of the candidate's time is in steps of a kind and size that all runs have; "
                  "--view batch_sizes lists each run's",
                  floor(100 * coverage));
}

bool request_mix_apply(RequestMix *result, AlignedMetrics *aligned, Comparison *comparison, Error *error)
{
    *result = (RequestMix){0};
    Mix mix = {.aligned = aligned,
               .run_count = aligned->options.runs[BASELINE] + aligned->options.runs[CANDIDATE]};
    for (size_t row = 0; row < aligned->rows.count; row++)
        if (aligned->rows.items[row].metric == &all_metrics[METRIC_step_classes_steps])
            add_class(&mix, aligned_name(aligned, row));
    bool ok = compare_mixes(&mix, result, comparison, error);
    ARRAY_FOR_EACH (class, &mix.classes)
        free(class->runs);
    array_free(&mix.classes);
    return ok;
}

/* The `mfu` table: one row that sums up the model FLOPs utilization of all steps. It takes medians, so that a
 * slow first step does not count. Decode steps are left out, because the memory's bandwidth limits those. */
#include "analysis/device/step_flops.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/text.h"
#include "model/serving_steps.h"

#include <math.h>

enum {
    SCOPE,
    MFU,
    RATE,
    PEAK,
    NO_FORMULA_SHARE,
    RECOMPUTED_SHARE,
    FLOPS,
    RECOMPUTED,
    NOTE,
    KERNEL_TIME,
    NO_FORMULA_TIME,
    MATRIX_TIME,
    MATRIX_NO_FORMULA_TIME,
    GRAPH_NO_FORMULA_TIME,
    STEPS,
    DELAYED_STEPS, /* by work from before the trace */
    LEAST_PEAK,    /* 0 if that of a counted step is not known */
    MFU_SAMPLES,
    RATE_SAMPLES,
};

static const Column columns[] = {
    [SCOPE] = {"of", CELL_TEXT, MERGE_KEY, SHOW_IN_DATA},
    [MFU] = {"mfu", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [RATE] = {"flops_per_s", CELL_FLOP_RATE, MERGE_DERIVED, SHOW_ALWAYS},
    [PEAK] = {"peak_flops_per_s", CELL_FLOP_RATE, MERGE_MAX, SHOW_ALWAYS},
    [NO_FORMULA_SHARE] = {"kernel_time_with_no_formula", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [RECOMPUTED_SHARE] = {"recomputed", CELL_SHARE, MERGE_DERIVED, SHOW_IF_NONZERO},
    [FLOPS] = {"flops", CELL_FLOPS, MERGE_SUM, SHOW_IN_DATA},
    [RECOMPUTED] = {"recomputed_flops", CELL_FLOPS, MERGE_SUM, SHOW_IN_DATA},
    [NOTE] = {"note", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [KERNEL_TIME] = {"kernel_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [NO_FORMULA_TIME] = {"no_formula_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [MATRIX_TIME] = {"matrix_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [MATRIX_NO_FORMULA_TIME] = {"matrix_no_formula_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [GRAPH_NO_FORMULA_TIME] = {"graph_no_formula_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [STEPS] = {"steps", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    [DELAYED_STEPS] = {"delayed_steps", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    [LEAST_PEAK] = {"least_peak", CELL_FLOP_RATE, MERGE_MIN, SHOW_NEVER},
    [MFU_SAMPLES] = {"mfu_samples", CELL_SAMPLES, MERGE_SUM, SHOW_NEVER},
    [RATE_SAMPLES] = {"rate_samples", CELL_SAMPLES, MERGE_SUM, SHOW_NEVER},
};

#define PREFILL_SCOPE "median step with prefill"

/* Samples are integers, so an MFU is kept in these parts. */
static const double MFU_PARTS = 1e12;

enum {
    NOTABLE_DIVISOR = 10
};

static void add_sample(Cell *cell, double value)
{
    if (value >= 0 && value < 0x1p61)
        samples_add(&cell->samples, llround(value), 1);
}

static void add_step(Cell row[], const StepFlops *step)
{
    cell_add(&row[FLOPS], step->flops);
    cell_add(&row[RECOMPUTED], step->recomputed_flops);
    cell_add(&row[KERNEL_TIME], step->kernel_ns);
    cell_add(&row[NO_FORMULA_TIME], step->no_formula_ns);
    cell_add(&row[MATRIX_TIME], step->matrix_ns);
    cell_add(&row[MATRIX_NO_FORMULA_TIME], step->matrix_no_formula_ns);
    cell_add(&row[GRAPH_NO_FORMULA_TIME], step->graph_no_formula_ns);
    row[STEPS].integer += step_flops_are_known(step);
    row[DELAYED_STEPS].integer += step->earlier_work_ns > step->time_ns / NOTABLE_DIVISOR;
    if (step->peak_flops_per_second > 0)
        row[PEAK].real = fmax(row[PEAK].real, (double)step->peak_flops_per_second);
    if (step_flops_are_known(step)) {
        add_sample(&row[RATE_SAMPLES], 1e9 * (double)step->flops / (double)step->time_ns);
        row[LEAST_PEAK].real = fmin(row[LEAST_PEAK].real, (double)value_max(step->peak_flops_per_second, 0));
    }
    add_sample(&row[MFU_SAMPLES], step_flops_mfu(step) * MFU_PARTS);
}

static void collect(Tally *tally, const Model *model)
{
    if (!model->kernel_categories || !model->device_timed)
        return;
    const StepFlops *steps = rank_step_flops(tally->analysis);
    const char *scope = model->serving ? PREFILL_SCOPE : model->steps.count > 0 ? "median step" : "whole run";
    Cell *row = NULL;
    for (size_t i = 0; i < model->steps.count || i == 0; i++) {
        if (model->serving && (!model_label_of(model, i) || model->serving[i].label.kind == STEP_DECODE))
            continue;
        row = row ? row : tally_keyed(tally, NOWHERE, (Cell[]){{.text = scope}});
        add_step(row, &steps[i]);
    }
}

static double median_of(Cell cell)
{
    int64_t median = samples_median(cell.samples);
    return median == UNKNOWN ? NAN : (double)median;
}

static const char *note_of(const Cell row[])
{
    if (row[KERNEL_TIME].integer <= 0)
        return "MFU needs the shapes of PyTorch's operators: record without --light, or profile with "
               "record_shapes=True";
    bool is_in_graphs = row[GRAPH_NO_FORMULA_TIME].integer > row[MATRIX_NO_FORMULA_TIME].integer / 2;
    if (isnan(row[RATE].real) && row[MATRIX_TIME].integer <= 0)
        return "no product, convolution or attention ran on a GPU";
    if (isnan(row[RATE].real) && is_in_graphs)
        return "the products run in graphs, and the trace lacks the shapes that they were captured with";
    if (isnan(row[RATE].real))
        return "too little of the work has a formula; see --view uncounted";
    if (isnan(row[MFU].real))
        return "this GPU's peak is not known; pass --peak-flops to get the MFU";
    if (row[MFU].real > 1)
        return "over 100%: the peak is for 16-bit types, and masked attention counts in full";
    if (row[MATRIX_NO_FORMULA_TIME].integer > row[MATRIX_TIME].integer / NOTABLE_DIVISOR)
        return is_in_graphs
                   ? "the true MFU is higher, because the trace lacks the shapes of the products in graphs"
                   : "the true MFU is higher, because some products have no formula; see --view uncounted";
    if (row[DELAYED_STEPS].integer > (row[STEPS].integer - 1) / 2)
        return "the true MFU is higher, because the GPU spends a part of the step on earlier work";
    return NULL;
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[MFU].real = median_of(row[MFU_SAMPLES]) / MFU_PARTS;
    row[RATE].real = median_of(row[RATE_SAMPLES]);
    row[NO_FORMULA_SHARE] = share_of(row[NO_FORMULA_TIME], row[KERNEL_TIME].integer);
    row[RECOMPUTED_SHARE] = share_of(row[RECOMPUTED], value_add(row[FLOPS].integer, row[RECOMPUTED].integer));
    if (row[LEAST_PEAK].real < row[PEAK].real)
        row[PEAK].real = NAN;
    row[NOTE].text = note_of(row);
    if (row[FLOPS].integer == INT64_MAX || row[RECOMPUTED].integer == INT64_MAX)
        row[RECOMPUTED_SHARE].real = NAN;
    if (isnan(row[RATE].real) || isnan(row[RECOMPUTED_SHARE].real))
        row[FLOPS].integer = row[RECOMPUTED].integer = UNKNOWN;
}

/* If only some ranks have steps, people need the scope to tell the rows apart. They need it too if it is not
 * all steps. */
static void show_mixed_scopes(Table *table)
{
    for (size_t i = 0; i < table->row_count; i++)
        if (text_equal(view_own_cells(VIEW_mfu, table, i)[SCOPE].text, PREFILL_SCOPE) ||
            !text_equal(view_own_cells(VIEW_mfu, table, i)[SCOPE].text,
                        view_own_cells(VIEW_mfu, table, 0)[SCOPE].text))
            table->columns[table_column(table, "of")].show = SHOW_ALWAYS;
}

const View mfu_view = {
    .title = "Model FLOPs utilization",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_FIELDS,
    .brief_rows = 4,
    .nonzero_columns = {"flops_per_s"},
    .adds_over_steps = true,
    .needs_steps = true,
    .collect = collect,
    .derive = derive,
    .derive_from_all_rows = show_mixed_scopes,
};

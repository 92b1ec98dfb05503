/* The table `step_classes`, from which `diff` and `gate` compare two runs of a serving engine; see
 * compare/request_mix.h. It has sums over the steps of each kind and class of sizes. */
#include "analysis/graph/pace.h"
#include "analysis/tally.h"
#include "model/serving_steps.h"

#include <stdlib.h>

enum {
    KIND,
    SIZE,        /* the largest of the class */
    KIND_NUMBER, /* its StepKind */
    STEPS,
    TOKENS,
    PAIRS,
    LATENCY,
    FIRST_CATEGORY
};

#define CATEGORY_COLUMN(constant, name, words) {name "_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},

static const Column columns[] = {
    {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},         {"size", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    {"kind_number", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS}, {"steps", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    {"tokens", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},      {"pairs", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},     WORK_CATEGORIES(CATEGORY_COLUMN)};

/* Returns each step's row, or NONE. The first step of a kind is a warm-up, wherever it is in the run. A step
 * that is only a call of a model has no label, and counts as an evaluation of one token. */
static uint32_t *add_steps(Tally *tally, const Model *model)
{
    static const ServingLabel unlabelled = {.kind = STEP_EVALUATION, .tokens = 1};
    uint32_t *rows = memory_new_indexes(model->steps.count);
    StepPace *paces = pace_of_steps(model);
    int64_t counts[STEP_KIND_COUNT] = {0};
    for (size_t i = 0; i < model->steps.count; i++)
        counts[model_label_of(model, i) ? model->serving[i].label.kind : unlabelled.kind]++;
    for (size_t i = 0; i < model->steps.count; i++) {
        const ServingLabel *label = model_label_of(model, i) ? &model->serving[i].label : &unlabelled;
        bool is_warm_up = counts[label->kind] > 1;
        counts[label->kind] = 0;
        if (is_warm_up || !model->steps.items[i].selected)
            continue;
        const Cell keys[] = {{.text = step_kind_names[label->kind]},
                             {.integer = serving_size_class(label).most}};
        Cell *row = tally_keyed(tally, NOWHERE, keys);
        row[KIND_NUMBER].integer = label->kind;
        row[STEPS].integer++;
        cell_add(&row[TOKENS], value_max(label->tokens, 0));
        cell_add(&row[PAIRS], value_max(label->pairs, 0));
        cell_add(&row[LATENCY], paces[i].latency_ns);
        rows[i] = tally_index_of(tally, row);
    }
    free(paces);
    return rows;
}

static void collect(Tally *tally, const Model *model)
{
    if (!model->serving)
        return;
    uint32_t *rows = add_steps(tally, model);
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->step != NONE && rows[node->step] != NONE) {
            WorkCategory category = event->type == EVENT_KERNEL ? node->category : CATEGORY_COPY;
            cell_add(&tally_row(tally, rows[node->step])[FIRST_CATEGORY + category],
                     model_device_ns(model, i));
        }
    free(rows);
}

const View step_classes_view = {
    .title = "Classes of serving steps",
    VIEW_COLUMNS(columns),
    .internal = true,
    .only_measured = true,
    .adds_over_steps = true,
    .collect = collect,
};

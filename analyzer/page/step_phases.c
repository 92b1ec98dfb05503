#include "page/step_phases.h"

#include "page/json.h"

enum {
    OTHER = STEP_PHASE_COUNT - 1,
    COLLECTIVES,
    COPIES,
    FIRST_IDLE
};

_Static_assert(OTHER == EVENT_EVALUATION - EVENT_DATALOADER + 1, "each phase has a part");

static int index_of(EventType phase)
{
    return event_type_is_phase(phase) ? (int)phase - EVENT_DATALOADER : OTHER;
}

/* Where times overlap, the earlier part keeps them: a collective counts only while no kernel computes. */
static void find_parts(const Model *model, size_t timed_count, RangeSet parts[STEP_PART_COUNT])
{
    for (size_t i = 0; i < timed_count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        const DeviceNode *node = &model->device[i];
        int part = node->communicates            ? COLLECTIVES
                   : event->type != EVENT_KERNEL ? COPIES
                                                 : index_of(node->phase);
        range_set_add(&parts[part], event->start_ns, event->end_ns);
    }
    ARRAY_FOR_EACH (span, &model->phases)
        range_set_add(&parts[FIRST_IDLE + index_of(span->phase)], span->start_ns, span->end_ns);
    RangeSet taken = {0};
    for (int part = 0; part < STEP_PART_COUNT; part++) {
        range_set_remove(&parts[part], &taken);
        range_set_include(&taken, &parts[part]);
    }
    array_free(&taken);
}

static void add_step(StepBar *bar, const Step *step, const RangeSet parts[STEP_PART_COUNT])
{
    int64_t rest_ns = step->wall_ns;
    for (int part = 0; part < STEP_PART_COUNT; part++) {
        int64_t time_ns = range_set_within(&parts[part], step->start_ns, step->start_ns + step->wall_ns);
        bar->parts_ns[part] = value_add(bar->parts_ns[part], time_ns);
        rest_ns -= time_ns;
    }
    bar->parts_ns[FIRST_IDLE + OTHER] = value_add(bar->parts_ns[FIRST_IDLE + OTHER], rest_ns);
    bar->last = step_label(step->round, step->number);
    bar->steps++;
}

StepBars step_phases_make(const Model *model, size_t timed_count, size_t most_bars)
{
    StepBars bars = {0};
    int64_t selected = 0;
    ARRAY_FOR_EACH (step, &model->steps)
        selected += step->selected;
    if (selected == 0)
        return bars;
    RangeSet parts[STEP_PART_COUNT] = {0};
    find_parts(model, timed_count, parts);
    int64_t per_bar = (selected + most_bars - 1) / most_bars;
    ARRAY_FOR_EACH (step, &model->steps) {
        if (!step->selected)
            continue;
        if (bars.count == 0 || bars.items[bars.count - 1].steps == per_bar)
            *array_push(&bars) = (StepBar){.first = step_label(step->round, step->number)};
        add_step(&bars.items[bars.count - 1], step, parts);
    }
    for (int part = 0; part < STEP_PART_COUNT; part++)
        array_free(&parts[part]);
    return bars;
}

void step_phases_write(FILE *out, const StepBars *bars)
{
    fputs("{\"names\":[", out);
    for (int phase = 0; phase < OTHER; phase++)
        fprintf(out, "\"%s\",", event_type_name(EVENT_DATALOADER + phase));
    fputs("\"other\"],\"bars\":[", out);
    ARRAY_FOR_EACH (bar, bars) {
        fputs(bar == bars->items ? "[" : ",[", out);
        json_put_text(out, bar->first.text);
        fputc(',', out);
        json_put_text(out, bar->last.text);
        fputc(',', out);
        json_put_integer(out, bar->steps);
        for (int part = 0; part < STEP_PART_COUNT; part++) {
            fputc(',', out);
            json_put_integer(out, bar->parts_ns[part] / bar->steps);
        }
        fputc(']', out);
    }
    fputs("]}", out);
}

/* The `run` table: what program ran, on which devices, and for how long. */
#include "analysis/tally.h"
#include "base/text.h"
#include "model/allocation_failures.h"
#include "model/new_calls.h"

#include <stdlib.h>

enum {
    RANK,
    COMMAND,
    FORMAT,
    DEVICES,
    DEVICE_TIMING,
    RECORDING_OPTIONS,
    STATUS,
    SPAN,
    WAITING,
    STEPS,
    STEP_MEDIAN,
    STEP_MIN,
    STEP_MAX,
    PROCESS_CPU,
    SYSTEM_CPU,
    EVENTS,
    WORLD_SIZE,
    DRIVER_VERSION,
    CUPTI_VERSION,
    FRAMEWORK,
    SHARED,
    STEP_TIMES,
    FAILED,
    STEPS_INFERRED,
    STEPS_OF_LOOP,
    /* compare/older_recorders.h explains these. */
    HAS_ALL_CALLS,
    HAS_FUNCTIONS,
    HAS_ARRAYS,
    HAS_MIGRATIONS,
    ABOUT_MEMORY,
    FROM_VERSION_1, /* only the migration of such a summary sets it */
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [COMMAND] = {"command", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [FORMAT] = {"format", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [DEVICES] = {"devices", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [DEVICE_TIMING] = {"device_timing", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [RECORDING_OPTIONS] = {"recording_options", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [STATUS] = {"status", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [SPAN] = {"span_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [WAITING] = {"waiting_for_requests_ns", CELL_TIME, MERGE_MAX, SHOW_IF_NONZERO},
    [STEPS] = {"steps", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    [STEP_MEDIAN] = {"median_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [STEP_MIN] = {"fastest_step_ns", CELL_TIME, MERGE_MIN, SHOW_IF_ROOM},
    [STEP_MAX] = {"slowest_step_ns", CELL_TIME, MERGE_MAX, SHOW_IF_ROOM},
    [PROCESS_CPU] = {"process_cpu_utilization", CELL_SHARE, MERGE_FIRST, SHOW_IF_ROOM},
    [SYSTEM_CPU] = {"system_cpu_utilization", CELL_SHARE, MERGE_FIRST, SHOW_IF_ROOM},
    [EVENTS] = {"events", CELL_COUNT, MERGE_SUM, SHOW_IN_DATA},
    [WORLD_SIZE] = {"world_size", CELL_COUNT, MERGE_MAX, SHOW_IN_DATA},
    [DRIVER_VERSION] = {"driver_version", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [CUPTI_VERSION] = {"cupti_version", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [FRAMEWORK] = {"framework", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [STEP_TIMES] = {"step_times", CELL_SAMPLES, MERGE_SUM, SHOW_NEVER},
    [FAILED] = {"failed", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [STEPS_INFERRED] = {"steps_inferred", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [STEPS_OF_LOOP] = {"steps_of_loop", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [HAS_ALL_CALLS] = {"has_all_calls", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [HAS_FUNCTIONS] = {"has_functions", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [HAS_ARRAYS] = {"has_arrays", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [HAS_MIGRATIONS] = {"has_migrations", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [ABOUT_MEMORY] = {"about_memory", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [FROM_VERSION_1] = {"from_version_1", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
};

/* Lists the distinct names of the devices that were used, or of all if the trace has no streams. The caller
 * frees the result. */
static char *device_models(const Model *model)
{
    const Trace *trace = model->trace;
    char *list = NULL;
    enum {
        USED,
        LISTED
    };
    IdMap states = {0};
    for (size_t i = 0; i < trace->streams.count; i++)
        *id_map_at(&states, model->stream_devices[i].name, 0) = USED;
    ARRAY_FOR_EACH (device, &trace->devices) {
        uint32_t *state = id_map_at(&states, device->name, 0);
        if (*model_name(model, device->name) &&
            (*state == USED || (*state == NONE && trace->streams.count == 0)))
            text_append(&list, ", ", model_name(model, device->name));
        *state = LISTED;
    }
    id_map_free(&states);
    return list;
}

static void note_contents(const Model *model, Cell row[])
{
    const Trace *trace = model->trace;
    row[HAS_ALL_CALLS].integer = !trace->run.is_native || trace->run.has_all_calls;
    row[HAS_ARRAYS].integer = model_has_arrays(model);
    row[HAS_FUNCTIONS].integer = row[HAS_MIGRATIONS].integer = false;
    ARRAY_FOR_EACH (frame, &trace->stacks.frames)
        row[HAS_FUNCTIONS].integer |= frame->binary != NO_NAME && !model->call_sites;
    ARRAY_FOR_EACH (index, &model->transfers)
        row[HAS_MIGRATIONS].integer |= (trace->device.items[*index].flags & DEVICE_MIGRATION) != 0;
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    Cell *row = tally_keyed(tally, NOWHERE, (Cell[]){{.integer = trace->rank}});
    row[COMMAND] = tally_name_cell(tally, trace->run.command);
    row[FORMAT] = tally_name_cell(tally, trace->run.format);
    char *devices = device_models(model);
    row[DEVICES].text = table_text(tally->table, devices);
    free(devices);
    row[DEVICE_TIMING] = tally_name_cell(tally, trace->run.device_timing);
    row[RECORDING_OPTIONS] = tally_name_cell(tally, trace->run.recording_options);
    if (trace->run.status.ending != ENDING_UNKNOWN)
        row[STATUS].text = table_text(tally->table, exit_status_text(trace->run.status).text);
    row[FAILED].integer = exit_status_is_failure(trace->run.status);
    row[DRIVER_VERSION] = tally_name_cell(tally, trace->run.driver_version);
    row[CUPTI_VERSION] = tally_name_cell(tally, trace->run.cupti_version);
    row[FRAMEWORK] = tally_name_cell(tally, trace->run.framework);
    Range span = model_own_span(model);
    row[SPAN].integer = range_set_outside(&trace->pauses, span.start_ns, span.end_ns);
    /* As for a whole trace, --steps does not shorten the span. */
    if (trace->stretch.is_part && !model->whole_run && !tally->work &&
        stretch_wants_all_time(&trace->stretch))
        row[SPAN].integer = trace->stretch.is_first
                                ? range_set_outside(&trace->pauses, trace->stretch.extent.start_ns,
                                                    trace->stretch.extent.end_ns)
                                : 0;
    row[WAITING].integer =
        model->serving ? range_set_within(&trace->request_waits, model->own.start_ns, model->own.end_ns)
                       : UNKNOWN;
    row[PROCESS_CPU].real = trace->run.process_cpu;
    row[SYSTEM_CPU].real = trace->run.system_cpu;
    row[EVENTS].integer = model->own_events;
    row[WORLD_SIZE].integer = trace->world_size ? trace->world_size : UNKNOWN;
    row[STEPS_INFERRED].integer = model->step_source != STEPS_STATED;
    row[STEPS_OF_LOOP].integer = model->step_source == STEPS_FROM_LOOP;
    row[ABOUT_MEMORY].integer = model_is_about_memory(model);
    note_contents(model, row);
    if (model->steps.count == 0 && model->whole_run)
        row[SHARED].integer =
            tally->work && !model->has_shares ? model_compared_span_ns(model) : row[SPAN].integer;
    ARRAY_FOR_EACH (step, &model->steps) {
        if (!step->selected)
            continue;
        row[STEPS].integer++;
        cell_add(&row[SHARED], step->wall_ns);
        cell_lower(&row[STEP_MIN], step->wall_ns);
        cell_raise(&row[STEP_MAX], step->wall_ns);
        samples_add(&row[STEP_TIMES].samples, step->wall_ns, 1);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[STEP_MEDIAN].integer = samples_median(row[STEP_TIMES].samples);
}

bool run_is_about_memory(const Table *run)
{
    for (size_t i = 0; i < run->row_count; i++)
        if (table_row(run, i)[ABOUT_MEMORY].integer > 0)
            return true;
    return false;
}

bool run_has_times(const Table *run)
{
    for (size_t i = 0; i < run->row_count; i++)
        if (!text_equal(table_row(run, i)[FORMAT].text, SNAPSHOT_FORMAT_NAME) &&
            !text_equal(table_row(run, i)[FORMAT].text, FLIGHT_FORMAT_NAME))
            return true;
    return false;
}

RunTotals run_totals(const Table *run)
{
    RunTotals totals = {0};
    for (size_t row = 0; row < run->row_count; row++) {
        totals.shared_ns = value_add(totals.shared_ns, table_row(run, row)[SHARED].integer);
        totals.steps = value_add(totals.steps, table_row(run, row)[STEPS].integer);
    }
    return totals;
}

const View run_view = {
    .title = "Run",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_FIELDS,
    .brief_rows = 4,
    .summed_over_time = {"waiting_for_requests_ns"},
    .collect = collect,
    .derive = derive,
};

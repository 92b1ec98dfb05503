/* The `devices` table: each GPU that the run used, and its peaks. */
#include "analysis/device/floors.h"
#include "analysis/tally.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RANK,
    DEVICE,
    NAME,
    PEAK_FLOPS,
    PEAK_BYTES,
    FLOPS_SOURCE,
    BANDWIDTH_SOURCE,
    MULTIPROCESSORS,
    CAPABILITY,
    MEMORY,
    CACHE,
    PEAK_FP8,
    PEAK_TF32,
    PEAK_FP32,
    PEAK_FP64,
    DATA_SHEET,
    NOTE,
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [PEAK_FLOPS] = {"peak_flops_per_s", CELL_FLOP_RATE, MERGE_FIRST, SHOW_ALWAYS},
    [PEAK_BYTES] = {"peak_bytes_per_s", CELL_BYTE_RATE, MERGE_FIRST, SHOW_ALWAYS},
    [FLOPS_SOURCE] = {"flops_from", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [BANDWIDTH_SOURCE] = {"bandwidth_from", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [MULTIPROCESSORS] = {"multiprocessors", CELL_COUNT, MERGE_FIRST, SHOW_IF_ROOM},
    [CAPABILITY] = {"compute_capability", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [MEMORY] = {"memory_bytes", CELL_BYTES, MERGE_FIRST, SHOW_IF_ROOM},
    [CACHE] = {"cache_bytes", CELL_BYTES, MERGE_FIRST, SHOW_IF_ROOM},
    [PEAK_FP8] = {"peak_fp8_flops_per_s", CELL_FLOP_RATE, MERGE_FIRST, SHOW_IN_DATA},
    [PEAK_TF32] = {"peak_tf32_flops_per_s", CELL_FLOP_RATE, MERGE_FIRST, SHOW_IN_DATA},
    [PEAK_FP32] = {"peak_fp32_flops_per_s", CELL_FLOP_RATE, MERGE_FIRST, SHOW_IN_DATA},
    [PEAK_FP64] = {"peak_fp64_flops_per_s", CELL_FLOP_RATE, MERGE_FIRST, SHOW_IN_DATA},
    [DATA_SHEET] = {"data_sheet", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [NOTE] = {"note", CELL_TEXT, MERGE_DERIVED, SHOW_BELOW},
};

static Cell flop_rate(int64_t peak)
{
    return (Cell){.real = peak > 0 ? (double)peak : NAN};
}

static void add_peaks(Table *table, Cell row[], const Device *device)
{
    row[PEAK_FLOPS] = flop_rate(device_peak_flops(device));
    row[PEAK_FP8] = flop_rate(device->peak_flops_per_second[PRECISION_FP8]);
    row[PEAK_TF32] = flop_rate(device->peak_flops_per_second[PRECISION_TF32]);
    row[PEAK_FP32] = flop_rate(device->peak_flops_per_second[PRECISION_FP32]);
    row[PEAK_FP64] = flop_rate(device->peak_flops_per_second[PRECISION_FP64]);
    row[PEAK_BYTES].integer = device->peak_bytes_per_second;
    row[FLOPS_SOURCE].text = table_text(table, peak_source_names[device->flops_source]);
    row[BANDWIDTH_SOURCE].text = table_text(table, peak_source_names[device->bandwidth_source]);
    row[DATA_SHEET].text = table_text(table, device->data_sheet);
}

static void add_device(Tally *tally, int32_t id, const Device *device)
{
    Cell *row =
        tally_keyed(tally, NOWHERE, (Cell[]){{.integer = tally->model->trace->rank}, {.integer = id}});
    char capability[2 * DIMENSIONS_BYTES];
    snprintf(capability, sizeof capability, "%" PRId64 ".%" PRId64, device->compute_major,
             device->compute_minor);
    bool has_capability =
        device->compute_major != UNKNOWN && device->compute_minor != UNKNOWN && !device_is_amd(device);
    row[NAME] = tally_name_cell(tally, device->name);
    row[CAPABILITY].text = has_capability ? table_text(tally->table, capability) : NULL;
    row[MULTIPROCESSORS].integer = device->multiprocessors;
    row[MEMORY].integer = device->memory_bytes;
    row[CACHE].integer = device->cache_bytes;
    add_peaks(tally->table, row, device);
}

static void collect(Tally *tally, const Model *model)
{
    bool *has_work = memory_zeroed(model->trace->streams.count, sizeof *has_work);
    ARRAY_FOR_EACH (event, &model->trace->device)
        has_work[event->stream] = true;
    for (size_t i = 0; i < model->trace->streams.count; i++)
        if (has_work[i])
            add_device(tally, model->trace->streams.items[i].device, &model->stream_devices[i]);
    free(has_work);
}

static void add_notes(Table *table)
{
    for (size_t i = 0; i < table->row_count; i++) {
        Cell *row = view_own_cells(VIEW_devices, table, i);
        char *note =
            row[DATA_SHEET].text ? memory_format("the table's source: %s", row[DATA_SHEET].text) : NULL;
        row[NOTE].text = table_text(table, note);
        free(note);
    }
}

const View devices_view = {
    .title = "Devices",
    VIEW_COLUMNS(columns),
    .collect = collect,
    .derive_from_all_rows = add_notes,
};

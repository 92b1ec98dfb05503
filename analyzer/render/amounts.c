#include "render/amounts.h"

#include <inttypes.h>
#include <math.h>

const char *const time_unit_names[UNIT_AUTO] = {"ns", "us", "ms", "s"};

static const uint64_t unit_ns[UNIT_AUTO] = {1, 1000, 1000000, 1000000000};

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static void write_count(char text[AMOUNT_BYTES], int64_t count)
{
    char digits[AMOUNT_BYTES];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, magnitude(count));
    if (count < 0)
        *text++ = '-';
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *text++ = ',';
        *text++ = digits[i];
    }
    *text = '\0';
}

/* Writes three significant digits, in the largest unit in which the number is about 1 or more. */
static void write_scaled(char text[AMOUNT_BYTES], double value, double step, const char *const units[],
                         int count)
{
    int unit = 0;
    for (; unit + 1 < count && fabs(value) >= 999.5; unit++)
        value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(text, AMOUNT_BYTES, "%.*f %s", decimals, value, units[unit]);
}

static void write_time(char text[AMOUNT_BYTES], int64_t time_ns, TimeUnit unit)
{
    if (unit != UNIT_AUTO)
        snprintf(text, AMOUNT_BYTES, "%.*f %s",
                 unit == UNIT_NS  ? 0
                 : unit == UNIT_S ? 6
                                  : 3,
                 (double)time_ns / unit_ns[unit], time_unit_names[unit]);
    else if (time_ns == 0)
        snprintf(text, AMOUNT_BYTES, "0");
    else
        write_scaled(text, time_ns, 1000, time_unit_names, UNIT_AUTO);
}

const char *amount_text(char text[AMOUNT_BYTES], CellKind kind, Cell cell, TimeUnit unit)
{
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    static const char *const rates[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s", "EB/s"};
    static const char *const flops[] = {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"};
    static const char *const macs[] = {"MAC", "kMAC", "MMAC", "GMAC", "TMAC", "PMAC", "EMAC"};
    static const char *const flop_rates[] = {"FLOP/s",  "kFLOP/s", "MFLOP/s", "GFLOP/s",
                                             "TFLOP/s", "PFLOP/s", "EFLOP/s"};
    if (kind == CELL_COUNT)
        write_count(text, cell.integer);
    else if (kind == CELL_TIME)
        write_time(text, cell.integer, unit);
    else if (kind == CELL_BYTES)
        write_scaled(text, cell.integer, 1024, sizes, COUNT_OF(sizes));
    else if (kind == CELL_BYTE_RATE)
        write_scaled(text, cell.integer, 1000, rates, COUNT_OF(rates));
    else if (kind == CELL_FLOPS || kind == CELL_MACS)
        write_scaled(text, cell.integer, 1000, kind == CELL_FLOPS ? flops : macs, COUNT_OF(flops));
    else if (kind == CELL_FLOP_RATE)
        write_scaled(text, cell.real, 1000, flop_rates, COUNT_OF(flop_rates));
    else if (kind == CELL_SHARE)
        snprintf(text, AMOUNT_BYTES, "%.1f%%", cell.real * 100);
    else if (kind == CELL_FLAG)
        snprintf(text, AMOUNT_BYTES, "%s", cell.integer ? "yes" : "no");
    else if (cell_kind_is_real(kind) && fabs(cell.real) >= 1000 && fabs(cell.real) < 1e9)
        write_count(text, llround(cell.real));
    else if (cell_kind_is_real(kind))
        snprintf(text, AMOUNT_BYTES, "%.4g", cell.real);
    else
        snprintf(text, AMOUNT_BYTES, "%" PRId64, cell.integer);
    return text;
}

const char *amount_of_kind(char text[AMOUNT_BYTES], CellKind kind, double value, TimeUnit unit)
{
    if (kind == CELL_SHARE)
        return amount_text(text, kind, (Cell){.real = value}, unit);
    if (fabs(value) >= 0x1p63 || (kind == CELL_COUNT && fabs(value) < 1000))
        return amount_text(text, CELL_REAL, (Cell){.real = value}, unit);
    return amount_text(text, kind, (Cell){.integer = llround(value)}, unit);
}

const char *amount_exact_time(char text[AMOUNT_BYTES], int64_t time_ns, TimeUnit unit)
{
    if (unit == UNIT_NS)
        snprintf(text, AMOUNT_BYTES, "%" PRId64, time_ns);
    else
        snprintf(text, AMOUNT_BYTES, "%s%" PRIu64 ".%0*" PRIu64, time_ns < 0 ? "-" : "",
                 magnitude(time_ns) / unit_ns[unit], 3 * (int)unit % 10, magnitude(time_ns) % unit_ns[unit]);
    return text;
}

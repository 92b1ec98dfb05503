/* Formats numbers for people. Each function returns the buffer that it is given. */
#pragma once

#include "render/render.h"

enum {
    AMOUNT_BYTES = 48
};

/* A known cell of any kind but text: "1,204", "12.3 ms", "1.50 GiB", "24.1 GB/s", "42.0%". */
const char *amount_text(char text[AMOUNT_BYTES], CellKind kind, Cell cell, TimeUnit unit);

/* A CELL_AMOUNT, whose kind is CELL_TIME, CELL_BYTES or CELL_COUNT. A small count keeps its fraction. */
const char *amount_of_kind(char text[AMOUNT_BYTES], CellKind kind, double value, TimeUnit unit);

/* A time in a fixed unit, as a bare number that loses no digit. */
const char *amount_exact_time(char text[AMOUNT_BYTES], int64_t time_ns, TimeUnit unit);

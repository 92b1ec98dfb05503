/* A line on a terminal's standard error that shows how far long work has come. Short work shows nothing. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *activity;
    int64_t total; /* 0 if not known; the amounts are then taken for bytes */
    bool on_terminal;
    atomic_bool shown;
    _Atomic int64_t done, next_drawing_ns;
} Progress;

void progress_begin(Progress *progress, const char *activity, int64_t total);

/* Takes a Progress, on any thread. */
void progress_advance(void *context, int64_t amount);

/* Erases the line. */
void progress_end(Progress *progress);

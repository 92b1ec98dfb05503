/* Shows the progress of long work on standard error, if that is a terminal. Short work shows nothing. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *activity;
    int64_t total; /* 0 if not known; the amount done is then shown in MB */
    bool on_terminal;
    atomic_bool shown;
    _Atomic int64_t done, next_drawing_ns;
} Progress;

void progress_begin(Progress *progress, const char *activity, int64_t total);

/* `context` is the Progress. Any thread may call this. */
void progress_advance(void *context, int64_t amount);

/* Erases the line. */
void progress_end(Progress *progress);

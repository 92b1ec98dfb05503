/* Shows a job's status to people. */
#pragma once

#include "live/status.h"
#include "render/render.h"

/* One line, for a log. */
void display_line(FILE *out, const JobStatus *status);

/* A page for a terminal. The caller cuts it to the terminal's height. */
void display_page(FILE *out, const JobStatus *status, const char *trace, size_t top,
                  const RenderOptions *options);

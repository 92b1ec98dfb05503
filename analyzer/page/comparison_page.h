/* Writes the result of a diff or a gate as one HTML file. */
#pragma once

#include "compare/comparison.h"
#include "render/render.h"

/* The caller must have sorted the changes by their Prominence, with SHOWN_FIRST first. */
void comparison_page_write(FILE *out, const Comparison *comparison, TimeUnit unit);

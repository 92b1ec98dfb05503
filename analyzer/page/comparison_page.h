/* A diff or a gate as one HTML file. */
#pragma once

#include "compare/comparison.h"
#include "render/render.h"

/* The changes are in the order in which a person is shown them. */
void comparison_page_write(FILE *out, const Comparison *comparison, TimeUnit unit);

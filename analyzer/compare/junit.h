/* Writes a gate's result as JUnit XML, which GitLab, Jenkins and GitHub's test reporters read. */
#pragma once

#include "compare/comparison.h"
#include "render/render.h"

/* Writes a test case for each row that could have failed. An inconclusive row that passes is "skipped". */
void junit_write(FILE *out, const Comparison *comparison, TimeUnit unit);

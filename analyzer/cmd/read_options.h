/* The options of every verb that reads traces: how to find steps and phases, and the limits on input. */
#pragma once

#include "cmd/option.h"
#include "pipeline/models.h"

/* A group that fills a ReadOptions. */
extern const Option read_options[];

/* The same for the verbs that read one run. Two runs may have captured different graphs. */
extern const Option capture_options[];

ReadOptions read_options_new(void);
void read_options_free(ReadOptions *options);

/* Parses the value of --steps. */
bool read_options_parse_steps(const GivenOption *given, StepRange *steps, Error *error);

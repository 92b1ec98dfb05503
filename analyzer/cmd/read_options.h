/* The options of every verb that reads traces: how to find steps and phases, and the limits on input. */
#pragma once

#include "cmd/option.h"
#include "pipeline/models.h"

/* A group that fills a ReadOptions. */
extern const Option read_options[];

/* The same for the verbs that read one run. Two runs may have captured different graphs. */
extern const Option capture_options[];

/* --time, for the verbs that take --steps. */
extern const Option time_options[];

/* Fails if --captures has taken all the files of the command line. */
bool read_options_check_captures(const ReadOptions *options, size_t path_count, Error *error);

ReadOptions read_options_new(void);
void read_options_free(ReadOptions *options);

/* Parses the value of --steps. */
bool read_options_parse_steps(const GivenOption *given, StepRange *steps, Error *error);

/* Parses a gate's rules file, which docs/gates.md describes, and the value of --allow. */
#pragma once

#include "base/quantities.h"
#include "compare/rules.h"
#include "import/input.h"

/* Allows the refusal reasons in `names`, which are separated by commas or spaces. */
bool rules_allow(Rules *rules, const char *names, Error *error);

/* An error names the line, and for rules_read_file() the file too. */
bool rules_read_file(Rules *rules, const char *path, Error *error);
bool rules_read(Rules *rules, Input *input, Error *error);

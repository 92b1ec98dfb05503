/* Reads what PyTorch says about a collective, in the arguments of its kernel, its operator or its range. */
#pragma once

#include "import/chrome/builder.h"

/* Adds to a communication range, or to an operator that communicates, what its name and its inputs say. */
void collectives_describe(Builder *builder, const JsonEvent *event, HostEvent *added);

/* The parts of measures_collect(), each of which reads one side of the model into the ledger. */
#pragma once

#include "compare/ledger.h"

/* Steps, and the phases, ranges, operators and calls in them. */
void measure_host(Ledger *ledger);

/* The host's time between one call and the next. */
void measure_gaps(Ledger *ledger);

/* Kernels with their launch shapes, and transfers. */
void measure_device(Ledger *ledger);

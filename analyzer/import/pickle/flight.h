/* Reads one rank's dump of PyTorch's Flight Recorder into Trace.flight. The keys are those of
 * torch/csrc/distributed/c10d/FlightRecorder.hpp. */
#pragma once

#include "import/pickle/pickle.h"
#include "model/trace.h"

bool flight_is_in(Pickle *pickle);

/* A dump does not state its rank, so that is taken from the path. */
bool flight_read(Pickle *pickle, const char *path, const ImportLimits *limits, Trace *trace, Error *error);

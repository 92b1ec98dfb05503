/* Turns the names of Kineto's python_function events into frames of the trace. */
#pragma once

#include "model/trace.h"

/* If the name has the form "train.py(12): main", this adds its frame to the trace. Other names, such as
 * "<built-in function len>", add nothing. The line is the one that Kineto gives, which is usually the first
 * line of the function and not the line that is running. */
void python_frames_add(Trace *trace, NameId name);

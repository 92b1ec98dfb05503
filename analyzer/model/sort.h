/* Puts a trace's events in the order of their starts. */
#pragma once

#include "model/trace.h"

/* Of host events that start together the longer comes first, then the one that encloses by nature; so a
 * parent precedes its children. Untimed device events go last. What is otherwise equal keeps its order. */
void trace_sort(Trace *trace);

/* Makes steps and phases of the functions from stacks that a rule of --phase matches. The function stays an
 * operator, and gets a step or a phase of the same name around it.
 *
 * An operator ends whenever its function is back at its first CUDA call, so a function that begins with a
 * loop has several for one call. They are joined if nothing lies between them, and the earlier one ends
 * neither with a wait nor at the function's last line:
 *
 *     advance:5  advance:6  |  advance:5  advance:6  advance:8 (a wait)  |  advance:5 ...
 *     ------------------------- one call --------------------------------   */
#pragma once

#include "model/phase_names.h"

/* Call this before the trace is sorted. It adds a note for each rule that matches no range and no function.
 */
void function_phases_add(Trace *trace, const PhaseRules *rules);

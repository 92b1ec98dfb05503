/* Finds the CPython interpreter of this process, and its threads. Nothing here takes the GIL or runs Python
 * code, so any thread may call it at any time. */
#pragma once

#include "base/system.h"
#include "interpreter/layout.h"

/* The layout of this process's interpreter. Its `minor` is 0 while there is none that can be read. */
extern PythonLayout python;

/* Sets `python`. If the process has an interpreter that cannot be read, it leaves a note. */
void interpreter_find(void);

/* Whether the interpreter has been initialized, and has not begun to shut down. */
bool interpreter_is_running(void);

/* These return the address of a PyThreadState, or 0. The others follow the first at PYTHON_THREAD_NEXT. */
uintptr_t interpreter_own_thread(void);
uintptr_t interpreter_first_thread(void);

bool interpreter_is_code_type(uintptr_t type);

/* Returns the address of the GIL, or 0 if it is not found. `is_thread` tells whether an address is that of a
 * PyThreadState. */
uintptr_t interpreter_find_gil(bool (*is_thread)(uintptr_t address));

#include "interpreter/interpreter.h"

#include "base/libraries.h"
#include "interpreter/peek.h"
#include "trace/definitions.h"

#include <stdlib.h>
#include <string.h>

/* Each of these only reads a variable of the interpreter. */
extern const char *Py_GetVersion(void) FROM_PYTHON;
extern int Py_IsInitialized(void) FROM_PYTHON;
extern void *PyGILState_GetThisThreadState(void) FROM_PYTHON;
extern void *PyInterpreterState_Main(void) FROM_PYTHON;
extern void *PyInterpreterState_ThreadHead(void *interpreter) FROM_PYTHON;
extern const void *const PyCode_Type[] FROM_PYTHON;
extern const char PyType_Type[] FROM_PYTHON;
// NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): CPython's own name
extern const char _PyRuntime[] FROM_PYTHON;

enum {
    GIL_SEARCH_BYTES = 256 * 1024,
    LONGEST_SWITCH_INTERVAL_US = 1000 * 1000 * 1000
};

PythonLayout python;

/* A free-threaded build has a larger header in each object, which moves every other field. */
static bool is_usual_build(void)
{
    return PyCode_Type && Py_IsInitialized && PyGILState_GetThisThreadState && PyInterpreterState_Main &&
           PyInterpreterState_ThreadHead && PyCode_Type[PYTHON_OBJECT_TYPE / sizeof(void *)] == PyType_Type;
}

/* The version is a text such as "3.12.4 (main, ...". The layout still changes in an alpha or a beta. */
static const PythonLayout *layout_of(const char *version)
{
    static const PythonLayout layouts[] = PYTHON_LAYOUTS;
    char suffix = version[strspn(version, "0123456789.")];
    if (sizeof(void *) != 8 || strncmp(version, "3.", 2) != 0 || suffix == 'a' || suffix == 'b')
        return NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == strtol(version + 2, NULL, 10))
            return &layouts[i];
    return NULL;
}

void interpreter_find(void)
{
    static bool has_looked; /* A forked child keeps its parent's answer, and does not repeat the note. */
    if (has_looked || !process_has_python() || !Py_GetVersion)
        return;
    has_looked = true;
    const char *version = Py_GetVersion();
    const PythonLayout *layout = layout_of(version);
    if (layout && is_usual_build())
        python = *layout;
    else
        note("Python's lines are not recorded: that takes CPython 3.10 to 3.14 with the GIL, and this is "
             "%s%.*s.",
             layout ? "another build of " : "", (int)strcspn(version, " "), version);
}

bool interpreter_is_running(void)
{
    return python.minor && Py_IsInitialized();
}

uintptr_t interpreter_own_thread(void)
{
    return interpreter_is_running() ? (uintptr_t)PyGILState_GetThisThreadState() : 0;
}

uintptr_t interpreter_first_thread(void)
{
    void *interpreter = interpreter_is_running() ? PyInterpreterState_Main() : NULL;
    return interpreter ? (uintptr_t)PyInterpreterState_ThreadHead(interpreter) : 0;
}

bool interpreter_is_code_type(uintptr_t type)
{
    return type == (uintptr_t)PyCode_Type;
}

/* The GIL lies within _PyRuntime, at an offset that changes even between bug-fix releases. So it is
 * recognized by its contents. The list of threads looks much like it, but has a second thread's address. */
uintptr_t interpreter_find_gil(bool (*is_thread)(uintptr_t address))
{
    Peek peek = {0};
    PythonGil gil;
    uintptr_t start = (uintptr_t)_PyRuntime;
    for (uintptr_t at = start; at < start + GIL_SEARCH_BYTES && peek_bytes(&peek, at, &gil, sizeof gil);
         at += sizeof(void *))
        if (gil.interval_us - 1 < LONGEST_SWITCH_INTERVAL_US && (uint32_t)gil.locked <= 1 &&
            gil.switches > 0 && is_thread(gil.last_holder) && !is_thread(gil.switches))
            return at;
    return 0;
}

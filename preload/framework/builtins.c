/* The functions that run around every module call and every garbage collection, as Python built-in functions,
 * because a call through ctypes costs far more. They use only Python's stable ABI, so they need no Python
 * header and work with every version. */
#include "base/system.h"
#include "framework/collections.h"
#include "framework/framework.h"

#include <string.h>

extern unsigned long PyLong_AsUnsignedLongMask(void *number) FROM_PYTHON;
extern void Py_IncRef(void *object) FROM_PYTHON;
extern void *PyTuple_GetItem(void *tuple, long index) FROM_PYTHON;
extern int PyUnicode_CompareWithASCIIString(void *string, const char *text) FROM_PYTHON;

/* This has the layout of PyMethodDef. */
typedef struct {
    const char *name;
    void *(*call)(void *self, void *argument);
    int flags;
    const char *documentation;
} Builtin;

enum {
    TUPLE_OF_ARGUMENTS = 0x0001, /* METH_VARARGS */
    ONE_ARGUMENT = 0x0008        /* METH_O */
};

/* These return their argument, because None is not available without Python's header. */
static void *begin_module(void *self, void *signature)
{
    (void)self;
    kernspan_framework_begin_module((uint32_t)PyLong_AsUnsignedLongMask(signature));
    Py_IncRef(signature);
    return signature;
}

static void *end_module(void *self, void *signature)
{
    (void)self;
    kernspan_framework_end_module((uint32_t)PyLong_AsUnsignedLongMask(signature));
    Py_IncRef(signature);
    return signature;
}

/* For gc.callbacks. A function written in Python would not do: a KeyboardInterrupt that is raised in it is
 * lost. */
static void *on_collection(void *self, void *arguments)
{
    (void)self;
    void *phase = PyTuple_GetItem(arguments, 0);
    if (!phase)
        return NULL;
    if (PyUnicode_CompareWithASCIIString(phase, "start") == 0)
        collection_begins();
    else
        collection_ends();
    Py_IncRef(arguments);
    return arguments;
}

const void *kernspan_framework_find_builtin(const char *name)
{
    static const Builtin builtins[] = {{"begin_module", begin_module, ONE_ARGUMENT, NULL},
                                       {"end_module", end_module, ONE_ARGUMENT, NULL},
                                       {"on_collection", on_collection, TUPLE_OF_ARGUMENTS, NULL}};
    for (size_t i = 0; PyLong_AsUnsignedLongMask && Py_IncRef && i < COUNT_OF(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return NULL;
}

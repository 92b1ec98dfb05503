/* The functions that the shim calls around every module call, as Python built-in functions, because a call
 * through ctypes costs far more. They use only Python's stable ABI, so they need no Python header and work
 * with every version. */
#include "base/system.h"
#include "framework/framework.h"

#include <string.h>

#define FROM_PYTHON __attribute__((weak, visibility("default")))
extern unsigned long PyLong_AsUnsignedLongMask(void *number) FROM_PYTHON;
extern void Py_IncRef(void *object) FROM_PYTHON;

/* This has the layout of PyMethodDef. */
typedef struct {
    const char *name;
    void *(*call)(void *self, void *argument);
    int flags;
    const char *documentation;
} Builtin;

enum {
    ONE_ARGUMENT = 0x0008 /* METH_O */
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

const void *kernspan_framework_find_builtin(const char *name)
{
    static const Builtin builtins[] = {{"begin_module", begin_module, ONE_ARGUMENT, NULL},
                                       {"end_module", end_module, ONE_ARGUMENT, NULL}};
    for (size_t i = 0; PyLong_AsUnsignedLongMask && Py_IncRef && i < COUNT_OF(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return NULL;
}

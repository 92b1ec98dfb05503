/* The functions that the shim calls for each module, as built-in functions of Python. A call through ctypes
 * costs far more. They use only the stable ABI, so they need no header and fit every Python. */
#include "base/system.h"
#include "framework/framework.h"

#include <string.h>

#define FROM_PYTHON __attribute__((weak, visibility("default")))
extern unsigned long PyLong_AsUnsignedLongMask(void *number) FROM_PYTHON;
extern void Py_IncRef(void *object) FROM_PYTHON;

/* PyMethodDef. */
typedef struct {
    const char *name;
    void *(*call)(void *self, void *argument);
    int flags;
    const char *documentation;
} Builtin;

enum {
    ONE_ARGUMENT = 0x0008 /* METH_O */
};

/* Each returns its argument, for want of None. */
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

/* The tree of a trace's nn.Modules. Our recorder defines each module, with its name and parent. PyTorch's
 * profiler only names each call CLASS_N, such as "Linear_3", so there the tree grows as the calls are read: a
 * module becomes a child of the first module that calls it. */
#pragma once

#include "model/model.h"

typedef struct {
    const char *name, *class_name;
    uint32_t parent; /* an earlier module, or NONE */
    uint32_t root, depth;
    int64_t parameters; /* including its children's, or UNKNOWN */
    bool is_called;
} TreeModule;

typedef struct {
    ARRAY(TreeModule) modules;
    IdMap by_name;     /* the modules that are known only by the name of their calls */
    Names class_names; /* owns the class names of those modules */
} ModuleTree;

/* Starts with the modules that the trace defines. The tree points to the model's names. */
ModuleTree module_tree_new(const Model *model);
void module_tree_free(ModuleTree *tree);

/* Returns the module that an EVENT_MODULE calls, and marks it as called. `caller` is the module that makes
 * the call, or NONE. */
uint32_t module_tree_add_call(ModuleTree *tree, const Model *model, const HostEvent *call, uint32_t caller);

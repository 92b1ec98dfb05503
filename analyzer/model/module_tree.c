#include "model/module_tree.h"

#include <ctype.h>

static uint32_t add_module(ModuleTree *tree, TreeModule module)
{
    const TreeModule *parent = module.parent == NONE ? NULL : &tree->modules.items[module.parent];
    module.root = parent ? parent->root : tree->modules.count;
    module.depth = parent ? parent->depth + 1 : 0;
    *array_push(&tree->modules) = module;
    return tree->modules.count - 1;
}

/* "Linear_3" is of class "Linear". A root named "ResNet_0" is shown as "ResNet", as our recorder names it. */
static uint32_t add_module_by_name(ModuleTree *tree, const char *name, uint32_t parent)
{
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    bool is_numbered = length > 1 && name[length] && name[length - 1] == '_';
    const char *class_name =
        is_numbered ? names_text(&tree->class_names, names_intern(&tree->class_names, name, length - 1))
                    : name;
    bool is_first_root = parent == NONE && is_numbered && strcmp(name + length, "0") == 0;
    return add_module(tree, (TreeModule){.name = is_first_root ? class_name : name,
                                         .class_name = class_name,
                                         .parent = parent,
                                         .parameters = UNKNOWN});
}

ModuleTree module_tree_new(const Model *model)
{
    ModuleTree tree = {0};
    ARRAY_FOR_EACH (module, &model->trace->framework.modules)
        add_module(&tree, (TreeModule){.name = model_name(model, module->name),
                                       .class_name = model_name(model, module->class_name),
                                       .parent = module->parent,
                                       .parameters = module->parameters});
    return tree;
}

void module_tree_free(ModuleTree *tree)
{
    array_free(&tree->modules);
    id_map_free(&tree->by_name);
    names_free(&tree->class_names);
}

uint32_t module_tree_add_call(ModuleTree *tree, const Model *model, const HostEvent *call, uint32_t caller)
{
    uint32_t module = call->detail == NONE ? NONE : model->trace->details.items[call->detail].module;
    if (module == NONE) {
        uint32_t *named = id_map_at(&tree->by_name, call->name, 0);
        if (*named == NONE)
            *named = add_module_by_name(tree, model_name(model, call->name), caller);
        module = *named;
    }
    tree->modules.items[module].is_called = true;
    return module;
}

#include "compare/explain/scopes.h"

#include "base/scope_paths.h"

#include <stdlib.h>

enum {
    MOST_OUTER_SCOPES = 16
};

NameId scope_parent(Names *texts, NameId scope)
{
    const char *path = names_text(texts, scope);
    return names_intern(texts, path, scope_path_parent_length(path));
}

NameId scope_of_all_layers(Names *texts, NameId scope)
{
    char *pattern = scope_path_of_all_layers(names_text(texts, scope));
    NameId id = names_add(texts, pattern);
    free(pattern);
    return id;
}

const NameId *outer_scopes_of(OuterScopes *outer, Names *texts, NameId scope)
{
    uint32_t *first = id_map_at(&outer->firsts, scope, 0);
    if (*first != NONE)
        return outer->lists.items + *first;
    *first = outer->lists.count;
    for (int depth = 0; scope != NO_NAME && depth < MOST_OUTER_SCOPES; depth++) {
        NameId all_layers = scope_of_all_layers(texts, scope);
        *array_push(&outer->lists) = scope;
        if (all_layers != scope)
            *array_push(&outer->lists) = all_layers;
        scope = scope_parent(texts, scope);
    }
    *array_push(&outer->lists) = NO_NAME;
    return outer->lists.items + *first;
}

void outer_scopes_free(OuterScopes *outer)
{
    id_map_free(&outer->firsts);
    array_free(&outer->lists);
}

/* The scopes that hold a scope. For "layers.3.mlp" they are itself, "layers.*.mlp", "layers.3", "layers.*"
 * and "layers", in that order. */
#pragma once

#include "base/id_map.h"
#include "base/names.h"

/* A zeroed one is empty. */
typedef struct {
    IdMap firsts;        /* from a scope to the start of its list in `lists` */
    ARRAY(NameId) lists; /* each ends with NO_NAME, which holds every scope */
} OuterScopes;

/* The list is valid until the next call. */
const NameId *outer_scopes_of(OuterScopes *outer, Names *texts, NameId scope);
NameId scope_parent(Names *texts, NameId scope);
NameId scope_of_all_layers(Names *texts, NameId scope);
void outer_scopes_free(OuterScopes *outer);

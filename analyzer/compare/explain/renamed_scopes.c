/* A module or a range that only got another name must not look like other work. So if a scope that only the
 * baseline has runs the same operators and kernels as one that only the candidate has, the two are compared
 * with each other. They are left alone if a third would fit as well. */
#include "compare/explain/parts.h"

#include "base/hash.h"

#include <stdlib.h>

typedef struct {
    bool present[SIDE_COUNT];
    uint64_t contents; /* a sum of hashes, so that the order does not matter */
    NameId renamed_to;
} ScopeFacts;

/* In an IdMap, that several scopes have the key. */
#define AMBIGUOUS NO_NAME

static ScopeFacts *facts_of_scopes(const ComparedParts *parts)
{
    ScopeFacts *scopes = memory_zeroed(names_limit(&parts->texts), sizeof *scopes);
    ARRAY_FOR_EACH (part, &parts->list) {
        ScopeFacts *scope = &scopes[part->at.scope];
        for (int side = 0; side < SIDE_COUNT; side++)
            scope->present[side] |= part->figures[side][FIGURE_OWN_NS] > 0;
        const uint32_t identity[] = {part->at.phase, part->at.operator_name, part->at.name, part->kind};
        if (part->kind != STEP_PART_CODE)
            scope->contents += hash_bytes(identity, sizeof identity);
    }
    return scopes;
}

static void match_scopes(ScopeFacts scopes[], size_t count)
{
    IdMap by_contents = {0};
    for (NameId id = 1; id < count; id++) {
        if (scopes[id].present[BASELINE] == scopes[id].present[CANDIDATE])
            continue;
        uint32_t *only = id_map_at(&by_contents, scopes[id].contents, scopes[id].present[CANDIDATE]);
        *only = *only == NONE ? id : AMBIGUOUS;
    }
    for (NameId id = 1; id < count; id++) {
        uint32_t successor = id_map_get(&by_contents, scopes[id].contents, true);
        if (id_map_get(&by_contents, scopes[id].contents, false) == id && successor != NONE)
            scopes[id].renamed_to = successor;
    }
    id_map_free(&by_contents);
}

static void move_baseline(ComparedParts *parts, size_t index, NameId scope)
{
    ComparedPart old = parts->list.items[index];
    memset(parts->list.items[index].figures, 0, sizeof old.figures);
    ComparedPart *part =
        parts_at(parts, old.kind,
                 (const char *[]){parts_text(parts, old.at.phase), parts_text(parts, scope),
                                  parts_text(parts, old.at.operator_name), parts_text(parts, old.at.name)});
    memcpy(part->figures[BASELINE], old.figures[BASELINE], sizeof old.figures[BASELINE]);
    part->sizes[BASELINE] = old.sizes[BASELINE];
    part->shapes[BASELINE] = old.shapes[BASELINE];
}

void parts_follow_renamed_scopes(ComparedParts *parts)
{
    ScopeFacts *scopes = facts_of_scopes(parts);
    match_scopes(scopes, names_limit(&parts->texts));
    for (size_t i = 0, count = parts->list.count; i < count; i++)
        if (scopes[parts->list.items[i].at.scope].renamed_to != NO_NAME)
            move_baseline(parts, i, scopes[parts->list.items[i].at.scope].renamed_to);
    free(scopes);
}

#include "compare/rules.h"

#include "base/cpp_names.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

#define REFUSAL_NAME(constant, name) name,
const char *const refusal_names[REFUSAL_COUNT] = {REFUSAL_REASONS(REFUSAL_NAME)};
#undef REFUSAL_NAME

Rules rules_new(void)
{
    return (Rules){.threshold = NAN, .floor_ns = NAN, .warmup = UNKNOWN};
}

void rules_free(Rules *rules)
{
    ARRAY_FOR_EACH (rule, &rules->list)
        free(rule->pattern);
    array_free(&rules->list);
}

bool rule_matches(const Rule *rule, const char *table, const char *name, bool is_kernel)
{
    if (rule->kind == RULE_BUDGET || (rule->table && !text_equal(rule->table, table)))
        return false;
    char *lower = text_lower_case(name);
    bool matches = text_matches(rule->pattern, lower);
    if (!matches && is_kernel) {
        size_t length;
        size_t start = name_of_function(lower, &length) - lower;
        lower[start + length] = '\0';
        matches = text_matches(rule->pattern, lower + start);
    }
    free(lower);
    return matches;
}

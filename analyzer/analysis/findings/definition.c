#include "analysis/findings/definition.h"

#define FINDING(name) extern const FindingDefinition name##_finding;
#include "analysis/findings/findings.def"
#undef FINDING

const char *const finding_names[FINDING_KIND_COUNT] = {
#define FINDING(name) #name,
#include "analysis/findings/findings.def"
#undef FINDING
};

const FindingDefinition *const finding_definitions[FINDING_KIND_COUNT] = {
#define FINDING(name) &name##_finding,
#include "analysis/findings/findings.def"
#undef FINDING
};

char *finding_advice(FindingKind kind, const FindingFacts *facts)
{
    const FindingDefinition *definition = finding_definitions[kind];
    const char *whole = definition->advice_for ? definition->advice_for(facts) : NULL;
    if (!whole && facts->engine == ENGINE_GENERATE)
        whole = definition->generate_advice;
    if (!whole && facts->engine != ENGINE_NONE)
        whole = definition->serving_advice;
    if (whole)
        return memory_format("%s", whole);
    Language language = facts->language;
    const char *details = language == LANGUAGE_PYTORCH ? definition->pytorch_advice
                          : language == LANGUAGE_CPP   ? definition->cpp_advice
                                                       : NULL;
    return memory_format("%s%s%s", definition->advice, details ? " " : "", details ? details : "");
}

ViewId finding_evidence_table(const FindingDefinition *definition, Table *const tables[VIEW_COUNT])
{
    _Static_assert(VIEW_health == 0, "a second table that is not set is one that no finding has");
    for (size_t i = 0; i < COUNT_OF(definition->tables) && definition->tables[i] != VIEW_health; i++)
        if (tables[definition->tables[i]] && tables[definition->tables[i]]->row_count > 0)
            return definition->tables[i];
    return VIEW_COUNT;
}

/* Which rule of --what-if applies to each event of a model. A rule that matches a phase, an operator or a
 * range covers the host time and the device work under it. One that matches a call covers the call alone. */
#pragma once

#include "model/model.h"
#include "model/scalings.h"

/* Rules are counted from 1, and 0 is none. */
typedef struct {
    uint8_t host, device;
} RulePair;

typedef struct {
    const PhaseSpan *span;
    uint8_t rule;
} ScaledPhase;

typedef struct {
    const Model *model;
    double of_rule[MOST_SCALINGS + 1];
    RulePair *by_name;
    RulePair *by_host_event; /* the event's own or what it inherits, and that of the work launched under it */
    ARRAY(ScaledPhase) phases; /* an inferred one is no event, yet holds the code between its operators */
} Factors;

Factors factors_new(const Model *model, const Scalings *scalings);
void factors_free(Factors *factors);

/* Whether the rule matches any event of the model. */
bool scaling_applies(const Model *model, const Scaling *scaling);

/* For the host's time in an event, which may be NONE. Lowers `until_ns` to where that may change. */
double factor_of_host(const Factors *factors, uint32_t event, int64_t time_ns, int64_t *until_ns);

/* A call's time blocked is scaled only by a rule that names the call. */
static inline double factor_of_blocking(const Factors *factors, uint32_t call)
{
    return factors->of_rule[factors->by_name[factors->model->trace->host.items[call].name].host];
}

double factor_of_device(const Factors *factors, uint32_t event);

#include "model/function_phases.h"

#include "base/cpp_names.h"
#include "base/text.h"
#include "model/call_kinds.h"

#include <stdlib.h>

enum {
    NAMES_RANGE = 1 << 0,
    NAMES_FUNCTION = 1 << 1
};

typedef struct {
    uint8_t uses;
    uint8_t type;       /* that a rule gives to the function, or EVENT_TYPE_COUNT */
    int64_t last_place; /* the latest line or address at which one of its operators ends */
} NameRole;

/* One operator of a matched function. */
typedef struct {
    HostEvent event;
    uint32_t previous; /* the one of the same function that it follows with no call between, or NONE */
    NameId last_call;
    int64_t last_place;
    uint32_t around; /* the host event that was added for it */
} Part;

typedef ARRAY(Part) Parts;

/* A function also goes by its own name, without its class and its template arguments. */
static bool matches_function(const char *pattern, const char *name)
{
    size_t length;
    const char *start = name_of_function(name, &length);
    char *own = memory_copy_text(start, length);
    bool matches = text_matches(pattern, name) || text_matches(pattern, own);
    free(own);
    return matches;
}

static unsigned matched_uses(const Trace *trace, const PhaseRule *rule, const NameRole roles[], NameId name)
{
    const char *text = names_text(&trace->names, name);
    return (roles[name].uses & NAMES_RANGE && text_matches(rule->pattern, text) ? NAMES_RANGE : 0) |
           (roles[name].uses & NAMES_FUNCTION && matches_function(rule->pattern, text) ? NAMES_FUNCTION : 0);
}

/* A rule that matches a range leaves the functions alone, because one is often named as the range inside it
 * is. */
static void apply_rule(Trace *trace, const PhaseRule *rule, NameRole roles[], size_t count)
{
    unsigned matched = 0;
    for (NameId name = 0; name < count; name++)
        matched |= matched_uses(trace, rule, roles, name);
    for (NameId name = 0; name < count && matched == NAMES_FUNCTION; name++)
        if (roles[name].type == EVENT_TYPE_COUNT && matched_uses(trace, rule, roles, name))
            roles[name].type = rule->type;
    if (matched)
        return;
    char *note = memory_format("--phase '%s=%s' matches no range or function.", event_type_name(rule->type),
                               rule->pattern);
    trace_add_note(trace, note);
    free(note);
}

static NameRole *roles_of_names(Trace *trace, const PhaseRules *rules)
{
    size_t count = names_limit(&trace->names);
    NameRole *roles = memory_new(count, sizeof *roles);
    for (size_t name = 0; name < count; name++)
        roles[name] = (NameRole){.type = EVENT_TYPE_COUNT};
    ARRAY_FOR_EACH (event, &trace->host)
        roles[event->name].uses |= event->type == EVENT_RANGE              ? NAMES_RANGE
                                   : trace_is_stack_function(trace, event) ? NAMES_FUNCTION
                                                                           : 0;
    ARRAY_FOR_EACH (rule, rules)
        apply_rule(trace, rule, roles, count);
    return roles;
}

/* `latest` maps a thread and a function to its latest part. */
static void note_call(const Trace *trace, const HostEvent *call, const IdMap *latest, Parts *parts)
{
    const StackTables *stacks = &trace->stacks;
    for (uint32_t site = trace_call_site_of(trace, call); site != NONE;
         site = stacks->call_sites.items[site].caller) {
        const StackFrame *frame = stack_tables_frame_at(stacks, site);
        uint32_t index = id_map_get(latest, call->thread, frame->function);
        if (index >= parts->count)
            continue;
        parts->items[index].last_call = call->name;
        parts->items[index].last_place = frame->line ? frame->line : frame->address;
    }
}

/* A thread's events are in the order of their starts. */
static Parts list_parts(const Trace *trace, const NameRole roles[])
{
    Parts parts = {0};
    IdMap latest = {0};
    int64_t *call_ends_ns = memory_zeroed(trace->threads.count, sizeof *call_ends_ns);
    ARRAY_FOR_EACH (event, &trace->host) {
        if (event->type == EVENT_RUNTIME || event->type == EVENT_COMMUNICATION) {
            note_call(trace, event, &latest, &parts);
            call_ends_ns[event->thread] = value_max(call_ends_ns[event->thread], event->end_ns);
        } else if (roles[event->name].type < EVENT_RANGE && trace_is_stack_function(trace, event)) {
            uint32_t *index = id_map_at(&latest, event->thread, event->name);
            bool follows =
                *index < parts.count && parts.items[*index].event.end_ns == call_ends_ns[event->thread];
            Part part = {*event, .previous = follows ? *index : NONE};
            *index = parts.count;
            *array_push(&parts) = part;
        }
    }
    free(call_ends_ns);
    id_map_free(&latest);
    return parts;
}

static bool goes_on(const Trace *trace, const Part *part, const NameRole roles[])
{
    return part->last_place < roles[part->event.name].last_place &&
           !call_kind_may_block(call_kind_of(names_text(&trace->names, part->last_call)));
}

void function_phases_add(Trace *trace, const PhaseRules *rules)
{
    NameRole *roles = roles_of_names(trace, rules);
    Parts parts = list_parts(trace, roles);
    ARRAY_FOR_EACH (part, &parts)
        roles[part->event.name].last_place = value_max(roles[part->event.name].last_place, part->last_place);
    ARRAY_FOR_EACH (part, &parts) {
        if (part->previous != NONE && goes_on(trace, &parts.items[part->previous], roles)) {
            part->around = parts.items[part->previous].around;
            trace->host.items[part->around].end_ns = part->event.end_ns;
            continue;
        }
        part->around = trace->host.count;
        part->event.type = roles[part->event.name].type;
        part->event.flags |= HOST_TYPED_BY_NAME;
        *array_push(&trace->host) = part->event;
    }
    array_free(&parts);
    free(roles);
}

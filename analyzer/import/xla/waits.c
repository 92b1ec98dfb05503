/* Adds a call wherever the host waits for an array that a GPU computes.
 *
 * XLA records no such call, because its threads wait for a future and not in the driver. The wait would then
 * look like work of the host. It shows in one of two ways:
 *
 *     CommonPjRtBuffer::Await     at 10     Two short events mark its start and its end: it lasts from 10
 *     CommonPjRtBuffer::Await     at 90     to 90.
 *
 *     $api.py block_until_ready   0 to 95   For several arrays there are no such events. The wait is then the
 *       $tree_util.py tree_leaves 2 to 8    longest time without a child: 8 to 95.
 *
 * Older versions have no such events for one array either, and wait in the child function try_to_block. */
#include "import/xla/builder.h"

#include <stdlib.h>

typedef enum {
    SIGN_NONE,
    SIGN_AWAIT,
    SIGN_FUNCTION,
    SIGN_CHILD_FUNCTION
} Sign;

static bool ends_with(const char *name, size_t length, const char *end)
{
    return length >= strlen(end) && strcmp(name + length - strlen(end), end) == 0;
}

/* Returns the Sign of each name. The caller frees the array. */
static uint8_t *find_signs(const Names *names)
{
    uint8_t *signs = memory_new(names_limit(names), 1);
    for (NameId name = 0; name < names_limit(names); name++) {
        const char *text = names_text(names, name);
        size_t length = names_length(names, name);
        bool is_frame = *text == '$';
        signs[name] = is_frame && ends_with(text, length, " block_until_ready") ? SIGN_FUNCTION
                      : is_frame && ends_with(text, length, " try_to_block")    ? SIGN_CHILD_FUNCTION
                      : ends_with(text, length, "Buffer::Await")                ? SIGN_AWAIT
                                                                                : SIGN_NONE;
    }
    return signs;
}

static void add_wait(Trace *trace, uint32_t thread, int64_t start_ns, int64_t end_ns)
{
    if (start_ns < end_ns)
        *array_push(&trace->host) = (HostEvent){.start_ns = start_ns,
                                                .end_ns = end_ns,
                                                .name = names_add(&trace->names, "block_until_ready"),
                                                .detail = NONE,
                                                .thread = thread,
                                                .type = EVENT_RUNTIME};
}

static void keep_longer(Range *longest, int64_t start_ns, int64_t end_ns)
{
    if (end_ns - start_ns > longest->end_ns - longest->start_ns)
        *longest = (Range){start_ns, end_ns};
}

/* If a child is a sign of a wait too, the wait is added for that child. */
static void add_wait_in_function(Trace *trace, const uint8_t *signs, size_t index, size_t count)
{
    const HostEvent *events = trace->host.items, *function = &events[index];
    Range longest = {0};
    int64_t covered_ns = function->start_ns;
    int64_t inner_end_ns = function->end_ns; /* of the open try_to_block, or else of the function */
    for (size_t i = index + 1;
         i < count && events[i].thread == function->thread && events[i].start_ns < function->end_ns; i++) {
        Sign sign = signs[events[i].name];
        if (sign == SIGN_AWAIT || sign == SIGN_FUNCTION)
            return;
        if (events[i].start_ns >= inner_end_ns) {
            keep_longer(&longest, covered_ns, inner_end_ns);
            covered_ns = value_max(covered_ns, inner_end_ns);
            inner_end_ns = function->end_ns;
        }
        keep_longer(&longest, covered_ns, events[i].start_ns);
        covered_ns =
            value_max(covered_ns, sign == SIGN_CHILD_FUNCTION ? events[i].start_ns : events[i].end_ns);
        if (sign == SIGN_CHILD_FUNCTION)
            inner_end_ns = value_min(inner_end_ns, events[i].end_ns);
    }
    keep_longer(&longest, covered_ns, inner_end_ns);
    keep_longer(&longest, value_max(covered_ns, inner_end_ns), function->end_ns);
    add_wait(trace, function->thread, longest.start_ns, longest.end_ns);
}

void xla_add_waits(Trace *trace)
{
    uint8_t *signs = find_signs(&trace->names);
    size_t count = trace->host.count;
    for (size_t i = 0; i < count; i++) {
        const HostEvent *event = &trace->host.items[i];
        if (signs[event->name] == SIGN_FUNCTION) {
            add_wait_in_function(trace, signs, i, count);
        } else if (signs[event->name] == SIGN_AWAIT && i + 1 < count && event[1].name == event->name &&
                   event[1].thread == event->thread) {
            add_wait(trace, event->thread, event->end_ns, event[1].start_ns);
            i++;
        }
    }
    free(signs);
}

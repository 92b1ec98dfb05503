#include "analysis/memory/uses.h"

#include <stdlib.h>

Holdings holdings_new(const Model *model, const MemoryUses *uses, NameId place)
{
    return (Holdings){model, uses, place, .of_uses = memory_zeroed(uses->list.count, sizeof(HeldMemory)),
                      .totals = {UNKNOWN, UNKNOWN}};
}

void holdings_free(Holdings *holdings)
{
    free(holdings->of_uses);
}

static void count(Holdings *holdings, uint32_t allocation, int sign)
{
    const MemoryEvent *event = &holdings->model->trace->memory.items[allocation];
    uint32_t use = holdings->uses->of_event[allocation];
    if (use == NONE)
        return;
    int64_t *of_kind = &holdings->of_kinds[holdings->uses->list.items[use].kind];
    *of_kind = value_add(*of_kind, sign * event->bytes);
    holdings->of_uses[use].bytes = value_add(holdings->of_uses[use].bytes, sign * event->bytes);
    holdings->of_uses[use].allocations += sign;
}

void holdings_advance(Holdings *holdings, size_t end)
{
    int64_t *unknown = &holdings->of_kinds[MEMORY_KIND_UNKNOWN];
    *unknown = value_add(*unknown, -holdings->unexplained_bytes);
    for (; holdings->next_event < end; holdings->next_event++) {
        size_t i = holdings->next_event;
        const MemoryEvent *event = &holdings->model->trace->memory.items[i];
        if (event->place != holdings->place)
            continue;
        if (holdings->uses->ends[i] != NONE)
            count(holdings, holdings->uses->ends[i], -1);
        count(holdings, i, 1);
        for (int pool = 0; pool < POOL_COUNT; pool++)
            if (event->totals[pool] != UNKNOWN)
                holdings->totals[pool] = event->totals[pool];
    }
    int64_t rest = value_max(holdings->totals[POOL_ALLOCATED], 0);
    for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++)
        rest = value_add(rest, -holdings->of_kinds[kind]);
    holdings->unexplained_bytes = value_max(rest, 0);
    *unknown = value_add(*unknown, holdings->unexplained_bytes);
}

/* A line such as model(x) runs many operators, and one is named only if it holds most of the line's memory.
 */
static bool owner_holds_most(const MemoryUses *uses, const HeldMemory held[], MemoryKind kind,
                             const MemoryHolder *holder)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < uses->list.count; i++) {
        const MemoryUse *use = &uses->list.items[i];
        if (use->source == holder->use.source && use->owner == holder->use.owner &&
            (kind == MEMORY_KIND_COUNT || use->kind == kind))
            bytes = value_add(bytes, held[i].bytes);
    }
    return bytes > holder->held.bytes / 2;
}

/* Without a line, each owner counts as one. Memory with neither has no holder. */
MemoryHolder largest_holder(const MemoryUses *uses, const HeldMemory held[], MemoryKind kind)
{
    typedef struct {
        HeldMemory sum;
        uint32_t largest;
    } HeldAtLine;
    ARRAY(HeldAtLine) lines = {0};
    IdMap index = {0};
    for (size_t i = 0; i < uses->list.count; i++) {
        const MemoryUse *use = &uses->list.items[i];
        if (held[i].bytes == 0 || (kind != MEMORY_KIND_COUNT && use->kind != kind))
            continue;
        uint32_t *known = id_map_at(&index, use->source, use->source == NO_NAME ? use->owner : 0);
        if (*known >= lines.count) {
            *known = lines.count;
            *array_push(&lines) = (HeldAtLine){.largest = i};
        }
        HeldAtLine *line = &lines.items[*known];
        line->sum = (HeldMemory){value_add(line->sum.bytes, held[i].bytes),
                                 line->sum.allocations + held[i].allocations};
        line->largest = held[i].bytes > held[line->largest].bytes ? i : line->largest;
    }
    MemoryHolder holder = {0};
    ARRAY_FOR_EACH (line, &lines) {
        holder.all_bytes = value_add(holder.all_bytes, value_max(line->sum.bytes, 0));
        const MemoryUse *use = &uses->list.items[line->largest];
        if (line->sum.bytes > holder.held.bytes && (use->source != NO_NAME || use->owner != NO_NAME)) {
            holder.use = *use;
            holder.held = line->sum;
        }
    }
    if (!owner_holds_most(uses, held, kind, &holder))
        holder.use.owner = NO_NAME;
    array_free(&lines);
    id_map_free(&index);
    return holder;
}

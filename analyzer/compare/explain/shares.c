/* Decides how much of the change in step time each part accounts for.
 *
 * The changes of the parts' exposed times add up to that of the step, but they blame bystanders: after a new
 * synchronization, the GPU idles while the host is in operators that did not change. So a part is first
 * charged only as far as its own time changed too. What is left of the change in idle time then goes, in this
 * order:
 *
 *   1. to waits that became more or less frequent;
 *   2. against device work that changed the other way, since a kernel that only fills idle time costs
 * nothing;
 *   3. to host parts whose own time changed by more than they were charged, since they delay all that
 * follows.
 *
 * Example: a kernel gets 5 ms slower. The GPU used to idle for 2 ms while the host launched, and now does
 * not. The host's own time is the same, so it gets none of the -2 ms. By rule 2 the kernel accounts for 3 ms,
 * and 2 ms of its change are hidden. */
#include "compare/explain/parts.h"

#include <math.h>
#include <stdlib.h>

/* The value that is nearest to `amount`, from 0 up or down to `limit`. */
static double within(double amount, double limit)
{
    return fmax(fmin(amount, fmax(limit, 0)), fmin(limit, 0));
}

/* Collectives and the backlog matter only by what is exposed. */
static double first_share(const ComparedPart *part)
{
    double exposed_ns = part_rise(part, FIGURE_EXPOSED_NS);
    return part->kind >= STEP_PART_COLLECTIVE ? exposed_ns
                                              : within(exposed_ns, part_rise(part, FIGURE_OWN_NS));
}

/* How much more a part could be charged, in the direction of `sign`. It is not positive if there is no room.
 */
typedef double RoomOf(const ComparedPart *part, int sign);

/* A wait can keep the host from running ahead by as much as it lasts. */
static double room_of_new_wait(const ComparedPart *part, int sign)
{
    if (part->kind != STEP_PART_WAIT || part_trend(part) != sign)
        return 0;
    return part->figures[sign > 0 ? CANDIDATE : BASELINE][FIGURE_OWN_NS] - sign * part->change_ns;
}

static double room_to_hide(const ComparedPart *part, int sign)
{
    return part_is_on_device(part) ? -sign * part->change_ns : 0;
}

static double room_on_host(const ComparedPart *part, int sign)
{
    return part->kind <= STEP_PART_CODE ? sign * (part_rise(part, FIGURE_OWN_NS) - part->change_ns) : 0;
}

static double room_on_device(const ComparedPart *part, int sign)
{
    return part_is_work(part) ? sign * (part_rise(part, FIGURE_OWN_NS) - part->change_ns) : 0;
}

/* Divides an amount in proportion to the room. Returns how much of it found room. */
static double spread_evenly(ComparedParts *parts, double amount_ns, RoomOf *room_of)
{
    int sign = amount_ns > 0 ? 1 : -1;
    double room_ns = 0;
    ARRAY_FOR_EACH (part, &parts->list)
        room_ns += fmax(room_of(part, sign), 0);
    double filled = room_ns > 0 ? fmin(fabs(amount_ns) / room_ns, 1) : 0;
    ARRAY_FOR_EACH (part, &parts->list)
        part->change_ns += sign * filled * fmax(room_of(part, sign), 0);
    return sign * filled * room_ns;
}

typedef struct {
    double room_ns;
    size_t part;
} PartRoom;

static int by_room(const void *left, const void *right)
{
    const PartRoom *a = left, *b = right;
    return a->room_ns != b->room_ns ? (a->room_ns < b->room_ns ? 1 : -1)
                                    : (a->part > b->part) - (a->part < b->part);
}

/* The largest room is filled first. An even spread would give much of a real change to thousands of parts
 * that differ by noise. */
static double spread_to_largest(ComparedParts *parts, double amount_ns, RoomOf *room_of)
{
    int sign = amount_ns > 0 ? 1 : -1;
    PartRoom *rooms = memory_new(parts->list.count, sizeof *rooms);
    for (size_t i = 0; i < parts->list.count; i++)
        rooms[i] = (PartRoom){room_of(&parts->list.items[i], sign), i};
    qsort(rooms, parts->list.count, sizeof *rooms, by_room);
    double left_ns = fabs(amount_ns);
    for (size_t i = 0; i < parts->list.count && rooms[i].room_ns > 0 && left_ns > 0; i++) {
        parts->list.items[rooms[i].part].change_ns += sign * fmin(rooms[i].room_ns, left_ns);
        left_ns -= fmin(rooms[i].room_ns, left_ns);
    }
    free(rooms);
    return amount_ns - sign * left_ns;
}

static double hide_device_work(ComparedParts *parts, double amount_ns)
{
    ARRAY_FOR_EACH (part, &parts->list)
        part->hidden_ns = part->change_ns;
    double spread_ns = spread_evenly(parts, amount_ns, room_to_hide);
    ARRAY_FOR_EACH (part, &parts->list)
        part->hidden_ns -= part->change_ns;
    return spread_ns;
}

void parts_find_shares(ComparedParts *parts)
{
    double busy_ns = 0;
    ARRAY_FOR_EACH (part, &parts->list) {
        part->change_ns = first_share(part);
        double exposed_ns = part_rise(part, FIGURE_EXPOSED_NS);
        *(part_is_on_device(part) ? &parts->overlap_ns : &parts->idle_ns) += exposed_ns - part->change_ns;
        busy_ns += part_is_on_device(part) ? exposed_ns : 0;
    }
    parts->overlap_ns -= spread_to_largest(parts, parts->overlap_ns, room_on_device);
    parts->idle_ns -= spread_evenly(parts, parts->idle_ns, room_of_new_wait);
    parts->idle_ns -= hide_device_work(parts, within(parts->idle_ns, -busy_ns));
    parts->idle_ns -= spread_to_largest(parts, parts->idle_ns, room_on_host);
}

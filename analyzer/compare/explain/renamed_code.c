/* The program's own code is named for what it comes after, so a call that is put before it gives it another
 * name. That must not look like new code. So the baseline's time is moved from the old name to the new one.
 *
 * Example: 6 ms of host code came "after cudaLaunchKernel". A commit puts a synchronization before it, and
 * makes it 1 ms slower. The 7 ms "after cudaStreamSynchronize" are then compared with those 6 ms, and not
 * with 0. */
#include "compare/explain/parts.h"

#include <math.h>

/* The code of one phase and scope. */
typedef struct {
    double risen_ns, fallen_ns;
    double fallen_exposed_ns; /* in the baseline */
} CodeBalance;

/* First new names take time from any code that shrank. Then names that are gone give theirs to any code that
 * grew. */
static double movable_ns(const ComparedPart *part, Side lone_side)
{
    double rise_ns = part_rise(part, FIGURE_OWN_NS);
    bool must_be_lone = (rise_ns > 0) == (lone_side == CANDIDATE);
    if (part->kind != STEP_PART_CODE || (must_be_lone && part->figures[!lone_side][FIGURE_OWN_NS] != 0))
        return 0;
    return rise_ns;
}

static double exposed_fraction(const ComparedPart *part)
{
    return part->figures[BASELINE][FIGURE_EXPOSED_NS] / fmax(part->figures[BASELINE][FIGURE_OWN_NS], 1);
}

static void move_baseline_time(ComparedParts *parts, Side lone_side)
{
    IdMap index = {0};
    ARRAY(CodeBalance) balances = {0};
    ARRAY_FOR_EACH (part, &parts->list) {
        uint32_t *position = id_map_at(&index, part->at.phase, part->at.scope);
        if (*position >= balances.count) {
            *position = balances.count;
            *array_push(&balances) = (CodeBalance){0};
        }
        double rise_ns = movable_ns(part, lone_side);
        balances.items[*position].risen_ns += fmax(rise_ns, 0);
        balances.items[*position].fallen_ns += fmax(-rise_ns, 0);
        balances.items[*position].fallen_exposed_ns += fmax(-rise_ns, 0) * exposed_fraction(part);
    }
    ARRAY_FOR_EACH (part, &parts->list) {
        const CodeBalance *balance = &balances.items[id_map_get(&index, part->at.phase, part->at.scope)];
        double rise_ns = movable_ns(part, lone_side), moved_ns = fmin(balance->risen_ns, balance->fallen_ns);
        if (rise_ns == 0 || moved_ns == 0)
            continue;
        double share_ns = rise_ns * moved_ns / (rise_ns > 0 ? balance->risen_ns : balance->fallen_ns);
        double exposed =
            rise_ns > 0 ? balance->fallen_exposed_ns / balance->fallen_ns : exposed_fraction(part);
        part->figures[BASELINE][FIGURE_EXPOSED_NS] += share_ns * exposed;
        part->figures[BASELINE][FIGURE_OWN_NS] += share_ns;
    }
    id_map_free(&index);
    array_free(&balances);
}

void parts_follow_renamed_code(ComparedParts *parts)
{
    move_baseline_time(parts, CANDIDATE);
    move_baseline_time(parts, BASELINE);
}

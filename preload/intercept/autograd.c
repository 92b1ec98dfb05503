#include "intercept/autograd.h"

#include "intercept/ranges.h"

static uint32_t open_passes;
static uint64_t pass; /* the id that all ranges of the current pass share, or 0 if there is no pass */

void autograd_pass_begins(void)
{
    if (ADD(open_passes, 1) == 1)
        STORE(pass, range_new_id());
}

void autograd_pass_ends(void)
{
    if (ADD(open_passes, -1) == 0)
        range_stop(EXCHANGE(pass, 0));
}

void autograd_join_pass(Thread *thread)
{
    uint64_t current = LOAD(pass);
    if (!current || current == thread->autograd_pass)
        return;
    thread->autograd_pass = current;
    range_start_shared(current, KERNSPAN_BACKWARD, "autograd engine");
}

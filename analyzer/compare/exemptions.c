#include "compare/exemptions.h"

#define EXEMPTION_NAME(constant, name, note) name,
#define EXEMPTION_NOTE(constant, name, note) note,
static const char *const names[EXEMPTION_COUNT] = {EXEMPTIONS(EXEMPTION_NAME)};
static const char *const notes[EXEMPTION_COUNT] = {EXEMPTIONS(EXEMPTION_NOTE)};

const char *exemption_note(Exemption exemption)
{
    return notes[exemption];
}

Cell exemption_to_cell(Exemption exemption)
{
    return (Cell){.text = exemption == EXEMPT_NONE ? NULL : names[exemption]};
}

Exemption exemption_from_cell(Cell cell)
{
    int choice = cell_choice(cell, names, EXEMPTION_COUNT);
    return choice == EXEMPTION_COUNT ? EXEMPT_NONE : choice;
}

Exemption exemption_of_call(CallKind kind, CellKind unit)
{
    if (kind == CALL_POLL)
        return EXEMPT_POLLING;
    if (unit == CELL_TIME)
        return call_kind_may_block(kind) ? EXEMPT_BLOCKING : EXEMPT_NONE;
    return call_kind_launches(kind) ? EXEMPT_LAUNCH : EXEMPT_NONE;
}

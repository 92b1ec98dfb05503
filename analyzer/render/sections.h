/* Puts the tables of a report for people in their order. A report opens with the problems that change its
 * figures, so the other rows of `health` move to a table of their own at the end. */
#pragma once

#include "render/render.h"

/* A table, or else sentences that a command may follow. */
typedef struct {
    const Table *table;
    const char *text, *command;
} Section;

typedef struct {
    ARRAY(Section) list;
    Table *serious, *minor; /* the two parts of `health`, or NULL */
} Sections;

/* `health` must be the first table, if it is among them. Leaves out the tables without rows, if the options
 * say so. */
Sections sections_of(Table *const tables[], size_t count, const RenderOptions *options);
void sections_free(Sections *sections);

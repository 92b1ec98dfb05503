/* The tables `idle` and `idle_blame`. */
#pragma once

#include "table/table.h"

/* A stretch knows only what it blames most itself. This names what all stretches together do. */
void idle_name_most_blamed(Table *idle, const Table *blames);

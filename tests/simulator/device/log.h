/* The device's own account of what it was asked and what it ran: one file of JSON lines per process in
 * the folder SIM_LOG. It is written through a mapping, so it outlives a kill and holds no descriptor. */
#pragma once

#include <stdbool.h>

bool sim_logging(void);

/* Adds {"event": EVENT, "name": NAME, FIELDS}. The name is escaped; `fields` formats JSON members. */
void sim_log(const char *event, const char *name, const char *fields, ...)
    __attribute__((format(printf, 3, 4)));

/* The device's own log of the calls that it received and the work that it ran. Each process writes one file
 * of JSON lines in the folder SIM_LOG. The file is memory-mapped, so it survives a kill and needs no open
 * descriptor. */
#pragma once

#include <stdbool.h>

bool sim_logging(void);

/* Appends the line {"event": EVENT, "name": NAME, FIELDS}. The name is escaped, and `fields` is a printf
 * format for the other members. */
void sim_log(const char *event, const char *name, const char *fields, ...)
    __attribute__((format(printf, 3, 4)));

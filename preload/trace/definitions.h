/* What records refer to, written once: names, properties and notes. Any thread may add to them. */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

/* The name ids up to this are the calls', and definitions_name gives none of them. */
enum {
    RESERVED_NAMES = 256
};

/* A KspanText. Too long a text is cut. */
bool definitions_add(KspanType type, uint32_t id, const char *text, size_t length);

__attribute__((format(printf, 2, 3))) void definitions_property(KspanProperty property, const char *format,
                                                                ...);

/* Any record: `fixed` with its head left out, then `tail`. False if there is no room. */
bool definitions_write(KspanType type, const void *fixed, size_t fixed_bytes, const void *tail,
                       size_t tail_bytes);

/* The id of a text, which is written the first time; 0 for NULL, or if there is no room. It is quickest for a
 * text that stays at one address. */
uint32_t definitions_name(const char *text);

/* Tells the user, on standard error and in the report. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

void definitions_after_fork(void);

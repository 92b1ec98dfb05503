/* Writes the definitions that other records refer to: names, properties and notes. Each is written once. Any
 * thread may call these functions. */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

/* Name ids up to this value are reserved for the names of CUDA calls. definitions_name() returns higher
 * ids. */
enum {
    RESERVED_NAMES = 512
};

/* Writes a KspanText record, and truncates text that is too long. Returns false if the trace has no room. */
bool definitions_add(KspanType type, uint32_t id, const char *text, size_t length);

__attribute__((format(printf, 2, 3))) void definitions_property(KspanProperty property, const char *format,
                                                                ...);

/* Writes a record of any type: the structure `fixed`, whose head is filled in here, followed by `tail`.
 * Returns false if the trace has no room. */
bool definitions_write(KspanType type, const void *fixed, size_t fixed_bytes, const void *tail,
                       size_t tail_bytes);

/* Returns the id of a name, and writes its definition on first use. Returns 0 if `text` is NULL or the trace
 * has no room. The look-up is fastest for a string that stays at one address. */
uint32_t definitions_name(const char *text);

/* Writes a warning to the trace, where the report shows it, and also to standard error unless --quiet is
 * set. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Like definitions_write(), but --keep-last may overwrite the record after the next definitions_expire(),
 * together with the events from before that call. With `has_capture`, a graph was captured meanwhile, which
 * still needs the records. */
bool definitions_write_expiring(KspanType type, const void *fixed, size_t fixed_bytes, const void *tail,
                                size_t tail_bytes);
void definitions_expire(bool has_capture);

void definitions_after_fork(void);

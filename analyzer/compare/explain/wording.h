/* Writes a cause in words. */
#pragma once

#include "compare/explain/subjects.h"
#include "render/amounts.h"

/* Such as "aten::linear in layers.*.mlp (forward)". The caller frees it. */
char *cause_name(const ComparedParts *parts, const CauseSubject *subject);

/* Such as "more calls". */
const char *cause_reason(const CauseSubject *subject);

/* Such as "12 -> 24 calls", or NULL. The caller frees it. */
char *cause_detail(const ComparedParts *parts, const CauseSubject *subject, TimeUnit unit);

/* Names the work whose overlap with other work changed most, or returns NULL. The caller frees it. */
char *overlap_detail(const ComparedParts *parts);

/* A time with its sign: "+1.20 ms". */
const char *signed_time_text(char text[AMOUNT_BYTES + 1], double time_ns, TimeUnit unit);

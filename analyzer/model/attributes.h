/* The plain fields of the model's records by name, for formats that write them out and read them back. */
#pragma once

#include "model/trace.h"

typedef enum {
    ATTRIBUTE_NAME,   /* a NameId */
    ATTRIBUTE_SMALL,  /* an int32_t, or -1 */
    ATTRIBUTE_AMOUNT, /* an int64_t, or UNKNOWN */
    ATTRIBUTE_ID,     /* a uint32_t, or 0 */
    ATTRIBUTE_STREAM, /* into Trace.streams, or NONE */
    ATTRIBUTE_MODULE  /* into Framework.modules, or NONE */
} AttributeForm;

typedef struct {
    const char *key;
    AttributeForm form;
    size_t offset;
} Attribute;

/* Of a HostDetail, a RunInfo, a Device, a StackFrame, a Module and an AutogradNode. Each list ends with a
 * NULL key. */
extern const Attribute detail_attributes[], run_attributes[], device_attributes[], frame_attributes[],
    module_attributes[], node_attributes[];

/* UNKNOWN where the record does not have it. */
int64_t attribute_get(const Attribute *attribute, const void *record);

/* A value that the field cannot hold, or that points past what the trace has so far, leaves it absent. */
void attribute_set(const Attribute *attribute, void *record, int64_t value, const Trace *trace);

extern const char *const memory_source_names[MEMORY_DRIVER + 1];
extern const char *const health_problem_names[HEALTH_PROBLEM_COUNT];

/* Describes the simple fields of the model's records by name, so that an export can write them and its
 * importer can read them back. */
#pragma once

#include "model/trace.h"

typedef enum {
    ATTRIBUTE_NAME,   /* a NameId, or NO_NAME */
    ATTRIBUTE_SMALL,  /* an int32_t, or -1 */
    ATTRIBUTE_AMOUNT, /* an int64_t, or UNKNOWN */
    ATTRIBUTE_ID,     /* a uint32_t, or 0 */
    ATTRIBUTE_STREAM, /* an index into Trace.streams, or NONE */
    ATTRIBUTE_MODULE  /* an index into Framework.modules, or NONE */
} AttributeForm;

typedef struct {
    const char *key;
    AttributeForm form;
    size_t offset;
} Attribute;

/* The fields of a HostDetail, a RunInfo, a Device, a StackFrame, a Module, an AutogradNode, a MemoryLabel and
 * an AllocatorState. Each list ends with a NULL key. */
extern const Attribute detail_attributes[], run_attributes[], device_attributes[], frame_attributes[],
    module_attributes[], node_attributes[], label_attributes[], allocator_attributes[];

/* Returns UNKNOWN if the field is absent. */
int64_t attribute_get(const Attribute *attribute, const void *record);

/* The field becomes absent if it cannot hold the value, or if the value is an index that the trace does
 * not have yet. */
void attribute_set(const Attribute *attribute, void *record, int64_t value, const Trace *trace);

extern const char *const memory_source_names[MEMORY_DRIVER + 1];
extern const char *const health_problem_names[HEALTH_PROBLEM_COUNT];

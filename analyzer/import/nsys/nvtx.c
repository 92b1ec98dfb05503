/* Classifies NVTX ranges: the user's own, NCCL's, and those that PyTorch's emit_nvtx() adds around
 * operators. */
#include "import/nsys/export.h"
#include "import/pytorch_names.h"
#include "import/spelling.h"

#include <ctype.h>

static EventType nccl_type(const char *name)
{
    bool manages = strncmp(name, "ncclComm", strlen("ncclComm")) == 0 || strcmp(name, "ncclGroupStart") == 0;
    return manages ? EVENT_INTERNAL : EVENT_COMMUNICATION;
}

/* Finds the suffix that PyTorch appends, such as ", seq = 7, op_id = 9, sizes = [[2]]". Returns NULL if
 * there is none. */
static const char *find_annotations(const char *text)
{
    for (const char *at = text; (at = strstr(at, ", ")); at++)
        if (strncmp(at, ", seq = ", strlen(", seq = ")) == 0 ||
            strncmp(at, ", op_id = ", strlen(", op_id = ")) == 0 ||
            strncmp(at, ", sizes = ", strlen(", sizes = ")) == 0)
            return at;
    return NULL;
}

/* The ranges of record_function() have the suffix too. An operator differs in having a sequence number or
 * a qualified name such as aten::mm. */
static bool is_operator(const char *name, const char *annotations)
{
    return strstr(annotations, ", seq = ") || (strstr(name, "::") && !strchr(name, ' ')) ||
           strcmp(name, "record_param_comms") == 0 || strcmp(name, "detach_") == 0 ||
           strcmp(name, "detach") == 0;
}

static uint32_t shape_detail(Trace *trace, const char *annotations)
{
    const char *shapes = strstr(annotations, ", sizes = [");
    if (!shapes)
        return NONE;
    shapes += strlen(", sizes = ");
    const char *end = strstr(shapes, ", input_op_ids");
    HostDetail detail = host_detail_empty();
    detail.shape = names_intern(&trace->names, shapes, end ? (size_t)(end - shapes) : strlen(shapes));
    return trace_add_detail(trace, &detail);
}

void nvtx_classify(Trace *trace, const char *text, bool in_default_domain, HostEvent *event)
{
    text = *text ? text : UNNAMED;
    const char *annotations = find_annotations(text);
    event->name =
        names_intern(&trace->names, text, annotations ? (size_t)(annotations - text) : strlen(text));
    const char *name = names_text(&trace->names, event->name);
    EventType type = EVENT_RANGE;
    if (annotations) {
        trace->infer_forward = true;
        type = is_operator(name, annotations) ? EVENT_OPERATOR : EVENT_RANGE;
        event->detail = shape_detail(trace, annotations);
    } else if (!in_default_domain && strncmp(name, "nccl", 4) == 0 && isupper((unsigned char)name[4])) {
        type = nccl_type(name);
    }
    event->type = pytorch_event_type(name, type);
}

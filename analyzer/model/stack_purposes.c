#include "model/stack_purposes.h"

#include "base/text.h"

#include <stdlib.h>

static const struct {
    const char *file, *function;
    StackPurpose purpose;
} RULES[] = {
    {"*torch/nn/modules/module.py", "_apply", PURPOSE_PARAMETERS},
    {"*torch/nn/modules/*", "__init__", PURPOSE_PARAMETERS},
    {"*transformers/modeling_utils.py", "from_pretrained", PURPOSE_PARAMETERS},
    {"*transformers/core_model_loading.py", "*", PURPOSE_PARAMETERS},
    {"*torch/autograd/*", "*backward", PURPOSE_BACKWARD},
    {"*torch/autograd/function.py", "apply_boxed", PURPOSE_BACKWARD},
    {"*torch/utils/checkpoint.py", "backward", PURPOSE_BACKWARD},
    {"*torch/utils/checkpoint.py", "recompute_fn", PURPOSE_BACKWARD},
    {"*torch/_functorch/*", "backward", PURPOSE_BACKWARD},
    {"*torch/optim/*", "*", PURPOSE_OPTIMIZER},
    {"*torch/nn/modules/module.py", "_call_impl", PURPOSE_FORWARD},
    {"*", "forward", PURPOSE_FORWARD},
};

StackPurpose frame_purpose(const char *file, const char *function)
{
    const char *dot = strrchr(function, '.');
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (text_matches(RULES[i].function, dot ? dot + 1 : function) && text_matches(RULES[i].file, file))
            return RULES[i].purpose;
    return PURPOSE_UNKNOWN;
}

uint8_t *stack_purposes_find(const Trace *trace)
{
    const StackTables *stacks = &trace->stacks;
    uint8_t *of_frames = memory_zeroed(stacks->frames.count, 1),
            *purposes = memory_new(stacks->call_sites.count, 1);
    ARRAY_FOR_EACH (frame, &stacks->frames)
        if (stack_frame_is_python(frame))
            of_frames[frame - stacks->frames.items] = frame_purpose(
                names_text(&trace->names, frame->file), names_text(&trace->names, frame->function));
    ARRAY_FOR_EACH (site, &stacks->call_sites)
        purposes[site - stacks->call_sites.items] = purpose_within(
            site->caller == NONE ? PURPOSE_UNKNOWN : purposes[site->caller], of_frames[site->frame]);
    free(of_frames);
    return purposes;
}

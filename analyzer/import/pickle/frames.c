#include "import/pickle/frames.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

PickledStacks pickled_stacks_new(Pickle *pickle, Trace *trace)
{
    return (PickledStacks){pickle, trace,
                           .frame_by_dict = memory_zeroed(pickle->containers.count, sizeof(uint32_t))};
}

void pickled_stacks_free(PickledStacks *stacks)
{
    array_free(&stacks->stacks);
    array_free(&stacks->frames);
    id_map_free(&stacks->stack_by_items);
    free(stacks->frame_by_dict);
}

/* In C++, an operator's overload follows its name: mul_Tensor, add__Tensor, to_dtype_layout. */
static size_t without_overload(const char *name, size_t length)
{
    static const char *const OVERLOADS[] = {"_dtype_layout", "_memory_format", "_dtype", "_device", "_dim",
                                            "_int",          "_out",           "_self",  "_other"};
    for (size_t i = 1; i + 1 < length; i++)
        if (name[i] == '_' && isupper((unsigned char)name[i + 1]))
            length = i;
    for (size_t i = 0; i < COUNT_OF(OVERLOADS); i++)
        length -= text_has_suffix(name, length, OVERLOADS[i]) ? strlen(OVERLOADS[i]) : 0;
    return length;
}

static PickledFrame native_frame(Trace *trace, const char *function)
{
    static const char WORD[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    PickledFrame frame = {.frame = NONE};
    if (text_skip(&function, "at::_ops::")) {
        char *name =
            memory_format("aten::%.*s", (int)without_overload(function, strspn(function, WORD)), function);
        frame.owner = names_add(&trace->names, name);
        free(name);
    } else if (text_skip(&function, "torch::autograd::generated::") &&
               text_starts_with(function + strspn(function, WORD), "::apply")) {
        frame.owner = names_intern(&trace->names, function, strspn(function, WORD));
    } else if (text_starts_with(function, "torch::autograd::Engine::")) {
        frame.purpose = PURPOSE_BACKWARD;
    } else if (text_matches("at::cuda::*Blas*Handle*", function) ||
               text_matches("at::cuda::*Workspace*", function)) {
        frame.purpose = PURPOSE_WORKSPACE;
    }
    return frame;
}

static PickledFrame read_frame(PickledStacks *stacks, PickleValue dict)
{
    Pickle *pickle = stacks->pickle;
    Trace *trace = stacks->trace;
    PickleValue file = pickle_member(pickle, dict, "filename"),
                function = pickle_member(pickle, dict, "name");
    const char *path = pickle_text(pickle, file);
    if (!text_matches("*.py", path) && !text_matches("<*>*", path))
        return native_frame(trace, pickle_text(pickle, function));
    if (is_shim_path(path))
        return (PickledFrame){.frame = NONE};
    int64_t line = pickle_integer(pickle, pickle_member(pickle, dict, "line"));
    StackFrame frame = {.function = pickle_name(pickle, function, &trace->names),
                        .file = pickle_name(pickle, file, &trace->names),
                        .line = line >= 0 && line <= UINT32_MAX ? line : 0,
                        .is_user_code = is_user_python_path(path, false)};
    return (PickledFrame){stack_tables_add_frame(&trace->stacks, &frame), NO_NAME,
                          frame_purpose(path, pickle_text(pickle, function))};
}

static PickledFrame frame_of(PickledStacks *stacks, PickleValue dict)
{
    if (pickle_tag(dict) != PICKLE_DICT)
        return (PickledFrame){.frame = NONE};
    uint32_t *known = &stacks->frame_by_dict[pickle_index(dict)];
    if (*known == 0) {
        PickledFrame frame = read_frame(stacks, dict);
        *array_push(&stacks->frames) = frame;
        *known = stacks->frames.count;
    }
    return stacks->frames.items[*known - 1];
}

/* The owner is the first operator that the innermost Python frame calls. */
static PickledStack read_stack(PickledStacks *stacks, PickleItems frames)
{
    PickledStack stack = {.call_site = NONE};
    for (size_t i = frames.count; i-- > 0;) {
        PickledFrame frame = frame_of(stacks, frames.items[i]);
        if (frame.frame != NONE)
            stack.call_site =
                stack_tables_add_call_site(&stacks->trace->stacks, frame.frame, stack.call_site);
        if (frame.frame != NONE || stack.owner == NO_NAME)
            stack.owner = frame.owner;
        stack.purpose = purpose_within(stack.purpose, frame.purpose);
    }
    return stack;
}

PickledStack *pickled_stack_of(PickledStacks *stacks, PickleValue frames)
{
    PickleItems list = pickle_list(stacks->pickle, frames);
    uint32_t *known = id_map_at(&stacks->stack_by_items, (uintptr_t)list.items, list.count);
    if (*known == NONE) {
        PickledStack stack = read_stack(stacks, list);
        *known = stacks->stacks.count;
        *array_push(&stacks->stacks) = stack;
    }
    return &stacks->stacks.items[*known];
}

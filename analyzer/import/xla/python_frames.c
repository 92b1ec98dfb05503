/* Turns the names of XLA's Python events into frames of the trace. */
#include "import/xla/builder.h"

/* XLA gives only a file's base name, so the user's files look like those of JAX and of the standard library.
 * These are the libraries' files that commonly lie between the user's code and a launch. */
static const char LIBRARY_FILES[] =
    " __init__ _base _collections_abc _tree_utils abc abstract_arrays ad ad_checkpoint api api_util array "
    "array_constructors array_methods base basearray batching cache compilation_cache compiler config "
    "context contextlib copy core custom_derivatives dataclasses dispatch dtypes enum errors execute "
    "fromnumeric func_graph functools graph indexing inspect lax lax_numpy linear_util literals logging "
    "loops "
    "mesh mlir module named_sharding numeric ops os partial_eval pjit polymorphic_function posixpath "
    "prng profiler pxla queue random re reductions runpy scope sharding sharding_impls shard_map slicing "
    "source_info_util stages threading traceback traceback_util tracing_compilation tree tree_util typing "
    "ufunc_api ufuncs util warnings weakref xla xla_bridge xla_client xla_model ";

static bool is_user_file(const char *file)
{
    char spaced[32] = " ";
    size_t length = strcspn(file, ". ");
    if (*file == '<' || length > sizeof spaced - sizeof "  ")
        return *file != '<';
    memcpy(spaced + 1, file, length);
    spaced[1 + length] = ' ';
    return !strstr(LIBRARY_FILES, spaced);
}

/* A function written in C has a module and no line, as in "$builtins len". It gets no frame. */
void xla_add_python_frame(Trace *trace, NameId name)
{
    const char *text = names_text(&trace->names, name), *colon = strchr(text, ':');
    if (*text != '$' || !colon || id_map_get(&trace->stacks.python_frames, name, 0) != NONE)
        return;
    const char *after = colon + 1;
    int64_t line = xla_next_number(&after);
    if (line < 0 || *after != ' ')
        return;
    StackFrame frame = {.file = names_intern(&trace->names, text + 1, colon - text - 1),
                        .line = line <= UINT32_MAX ? line : 0};
    frame.function = names_add(&trace->names, after + 1);
    frame.is_user_code = is_user_file(names_text(&trace->names, frame.file));
    *id_map_at(&trace->stacks.python_frames, name, 0) = stack_tables_add_frame(&trace->stacks, &frame);
}

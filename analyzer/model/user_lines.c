#include "model/user_lines.h"

#include "base/text.h"

#include <stdlib.h>

enum {
    LONGEST_MODULE_PATH = 28
};

/* What a frame adds to the line of its caller. */
typedef struct {
    NameId source, function, label;
    bool is_public, is_wrapper, fetches_batch, is_compiled;
} FrameRole;

static const char *last_part(const char *label)
{
    const char *dot = strrchr(label, '.');
    return dot ? dot + 1 : label;
}

static bool is_wrapper(const char *file, const char *function)
{
    static const char *const NAMES[] = {"wrapper",     "wrapped*", "inner",     "decorate_*",
                                        "*_call_impl", "_fn",      "__enter__", "__exit__"};
    return text_matches_any(NAMES, COUNT_OF(NAMES), last_part(function)) ||
           text_matches("*torch/utils/_contextlib.py", file) || strcmp(function, "BaseProcess.run") == 0;
}

static bool is_private(const char *function)
{
    const char *name = last_part(function);
    return name[0] == '_' && name[1] != '_';
}

bool label_repeats(const char *outer, const char *inner)
{
    return text_has_suffix(inner, strlen(inner), last_part(outer)) || text_equal(outer, inner);
}

/* Returns the part of a library's path that its module is named after. torch.profiler gives only that part.
 */
static const char *module_path(const char *file)
{
    const char *packages = strstr(file, "-packages/"), *standard = strstr(file, "/python3");
    if (packages)
        return packages + strlen("-packages/");
    standard = standard ? strchr(standard + 1, '/') : NULL;
    return standard ? standard + 1 : *file == '/' ? text_file_name(file) : file;
}

/* "json/__init__.py" and "dumps" give "json.dumps". A module with a long name loses its packages. */
static char *label_of(const char *file, const char *function)
{
    if (strchr(function, '.') || !text_has_suffix(file, strlen(file), ".py"))
        return memory_format("%s", function);
    const char *path = module_path(file);
    if (strlen(path) > LONGEST_MODULE_PATH)
        path = text_file_name(path);
    size_t length = strlen(path);
    length -= text_has_suffix(path, length, "/__init__.py") ? strlen("/__init__.py") : strlen(".py");
    char *label = memory_format("%.*s.%s", (int)length, path, function);
    for (char *at = label; (at = memchr(at, '/', label + length - at));)
        *at = '.';
    return label;
}

/* "Net.forward.<locals>.<listcomp>" gives "Net.forward". */
static NameId named_function(Trace *trace, NameId function)
{
    const char *text = names_text(&trace->names, function), *unnamed = strstr(text, ".<locals>.<");
    if (!unnamed)
        return function;
    char *outer = memory_format("%.*s", (int)(unnamed - text), text);
    function = names_add(&trace->names, outer);
    free(outer);
    return function;
}

static FrameRole role_of(Trace *trace, const StackFrame *frame)
{
    if (frame->is_user_code)
        return (FrameRole){.source = trace_source_of_frame(trace, frame),
                           .function = named_function(trace, frame->function)};
    if (!stack_frame_is_python(frame))
        return (FrameRole){0};
    const char *file = names_text(&trace->names, frame->file);
    const char *function = names_text(&trace->names, frame->function);
    FrameRole role = {.fetches_batch = text_matches("*torch/utils/data/_utils/fetch.py", file),
                      .is_wrapper = is_wrapper(file, function),
                      .is_compiled = is_compiled_path(file)};
    if (role.is_compiled || role.is_wrapper || strchr(function, '<'))
        return role;
    role.is_public = !is_private(function);
    char *label = label_of(file, function);
    role.label = names_add(&trace->names, label);
    free(label);
    return role;
}

UserLine *user_lines_find(Trace *trace)
{
    const StackTables *stacks = &trace->stacks;
    FrameRole *roles = memory_new(stacks->frames.count, sizeof *roles);
    for (size_t i = 0; i < stacks->frames.count; i++)
        roles[i] = role_of(trace, &stacks->frames.items[i]);
    UserLine *lines = memory_new(stacks->call_sites.count, sizeof *lines);
    for (size_t i = 0; i < stacks->call_sites.count; i++) {
        CallSite site = stacks->call_sites.items[i];
        const FrameRole *role = &roles[site.frame];
        UserLine line = site.caller == NONE ? (UserLine){.frame = NONE} : lines[site.caller];
        if (stacks->frames.items[site.frame].is_user_code)
            line = (UserLine){site.frame, role->source, role->function, .fetches_batch = line.fetches_batch};
        else if (line.call == NO_NAME && role->is_public)
            line.call = role->label;
        line.label = role->label;
        line.is_wrapper = role->is_wrapper;
        line.fetches_batch |= role->fetches_batch;
        line.is_compiled |= role->is_compiled;
        lines[i] = line;
    }
    free(roles);
    return lines;
}

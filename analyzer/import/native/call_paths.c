#include "import/native/call_paths.h"

#include "base/text.h"
#include "import/native/frame_roles.h"

#include <stdlib.h>

enum {
    MOST_FRAMES = 512,
    MOST_MISSING_STACKS = 1 << 20,
    MOST_NOTED_BINARIES = 8
};

/* A frame of a recorded stack, which may or may not be kept. */
typedef struct {
    const ReturnSite *site;
    SourceFrame source; /* It has no function if the address could not be resolved. */
    uint32_t site_index;
    CodeRole role;
    bool wraps_memory;
} Candidate;

static CodeRole role_of(CallPaths *paths, const RecordedStacks *stacks, const ReturnSite *site)
{
    if (site->binary == NONE)
        return CODE_SYSTEM;
    uint32_t *role = id_map_at(&paths->binary_roles, site->binary, 0);
    if (*role == NONE)
        *role = role_of_binary(stacks->binaries.items[site->binary].path);
    return *role;
}

/* Lists the frames of a stack, innermost first. An address gives several frames where functions are inlined.
 */
static size_t list_candidates(CallPaths *paths, RecordedStacks *stacks, const Stack *stack,
                              Candidate candidates[])
{
    size_t count = 0;
    for (uint32_t i = 0; i < stack->count && count < MOST_FRAMES; i++) {
        Candidate candidate = {.site_index = stacks->stack_sites.items[stack->first + i]};
        candidate.site = &stacks->sites.items[candidate.site_index];
        candidate.role = role_of(paths, stacks, candidate.site);
        if (candidate.role == CODE_SYSTEM || candidate.site->frame_count == 0) {
            candidates[count++] = candidate;
            continue;
        }
        for (uint32_t j = 0; j < candidate.site->frame_count && count < MOST_FRAMES; j++) {
            candidate.source = stacks->frames.items[candidate.site->first_frame + j];
            candidates[count++] = candidate;
        }
    }
    /* The outermost frame is _start, which calls the C library. It has no name in a stripped program. */
    if (count >= 2 && candidates[count - 2].role == CODE_SYSTEM && !candidates[count - 1].source.function)
        count--;
    return count;
}

static const char *function_of(const FileImport *import, const Candidate *candidate)
{
    return names_text(&import->stacks.names, candidate->source.function);
}

static const char *file_of(const FileImport *import, const Candidate *candidate)
{
    return names_text(&import->stacks.names, candidate->source.file);
}

/* Resolves all addresses, and finds the names that several functions have. Parameters are compared only with
 * parameters, and places with places, because one function may have both. */
static void find_overloads(CallPaths *paths, RecordedStacks *stacks)
{
    for (uint32_t i = 0; i < stacks->sites.count; i++)
        stacks_resolve(stacks, i);
    IdMap first_seen = {0};
    ARRAY_FOR_EACH (frame, &stacks->frames) {
        if (frame->overload == NO_NAME)
            continue;
        uint32_t *seen =
            id_map_at(&first_seen, frame->function, *names_text(&stacks->names, frame->overload) == ' ');
        if (*seen != NONE && *seen != frame->overload)
            *id_map_at(&paths->overloaded, frame->function, 0) = true;
        *seen = frame->overload;
    }
    id_map_free(&first_seen);
}

static NameId name_unresolved(CallPaths *paths, FileImport *import, const ReturnSite *site)
{
    Trace *trace = import->trace;
    const char *path = import->stacks.binaries.items[site->binary].path;
    uint32_t *reported = id_map_at(&paths->reported_binaries, names_add(&trace->names, path), 0);
    if (*reported == NONE) {
        *reported = 0;
        char *note = memory_format("%s is stripped, missing or rebuilt, so its functions are shown as "
                                   "module+offset.",
                                   path);
        if (++trace->health[HEALTH_UNRESOLVED_MODULES] <= MOST_NOTED_BINARIES)
            trace_add_note(trace, note);
        free(note);
    }
    char *text = memory_format("%s+0x%llx", text_file_name(path), (unsigned long long)site->address);
    NameId name = names_add(&trace->names, text);
    free(text);
    return name;
}

static NameId name_function(CallPaths *paths, FileImport *import, const Candidate *candidate)
{
    const SourceFrame *source = &candidate->source;
    if (source->function == NO_NAME)
        return name_unresolved(paths, import, candidate->site);
    NameId overload =
        id_map_get(&paths->overloaded, source->function, 0) == NONE ? NO_NAME : source->overload;
    char *text = candidate->role == CODE_TEMPLATE
                     ? template_entry_name(function_of(import, candidate), file_of(import, candidate))
                     : memory_format("%s%s", function_of(import, candidate),
                                     names_text(&import->stacks.names, overload));
    NameId name = names_add(&import->trace->names, text);
    free(text);
    return name;
}

static uint32_t add_frame(CallPaths *paths, FileImport *import, const Candidate *candidate)
{
    Names *names = &import->trace->names;
    const char *binary = import->stacks.binaries.items[candidate->site->binary].path;
    StackFrame frame = {.line = candidate->source.line, .address = (int64_t)candidate->site->address};
    frame.function = name_function(paths, import, candidate);
    frame.file = names_add(names, file_of(import, candidate));
    frame.binary = names_add(names, binary);
    frame.is_user_code = candidate->role == CODE_PROGRAM && !candidate->wraps_memory &&
                         !is_library_path(binary) && !is_library_path(file_of(import, candidate));
    return stack_tables_add_frame(&import->trace->stacks, &frame);
}

static uint32_t add_call_site(CallPaths *paths, Trace *trace, uint32_t frame, uint32_t caller)
{
    uint32_t call_site = stack_tables_add_call_site(&trace->stacks, frame, caller);
    while (paths->details.count <= call_site)
        *array_push(&paths->details) = NONE;
    if (paths->details.items[call_site] == NONE) {
        HostDetail detail = host_detail_empty();
        trace_set_call_site(trace, &detail, call_site);
        paths->details.items[call_site] = trace_add_detail(trace, &detail);
    }
    return call_site;
}

/* Returns the first candidate that lies outside the CUDA call and the code that nvcc generates for it. */
static size_t skip_the_call(const FileImport *import, const Candidate candidates[], size_t count,
                            RecordedCall call)
{
    const char *call_name = names_text(&import->trace->names, call.name);
    const char *kernel_name = names_text(&import->trace->names, call.kernel);
    size_t first = count;
    while (first > 0 && !function_is_the_call(function_of(import, &candidates[first - 1]), call_name))
        first--;
    while (first < count && candidates[first].role == CODE_SYSTEM)
        first++;
    if (first + 1 < count && function_is_the_kernel(function_of(import, &candidates[first]), kernel_name))
        first++;
    return first;
}

/* Moves the frames that are kept to the front, and returns their number. Of the frames that a library has in
 * a row, each replaces the one before it, so that the outermost remains. */
static size_t keep_useful(const FileImport *import, Candidate candidates[], size_t first, size_t count)
{
    size_t kept = 0;
    for (size_t i = first; i < count && kept < MOST_PATH_FRAMES; i++) {
        Candidate frame = candidates[i];
        if (frame.role == CODE_PROGRAM)
            frame.role = role_of_function(function_of(import, &frame), file_of(import, &frame));
        bool is_inside_vendor =
            frame.role == CODE_VENDOR &&
            (frame.source.function == NO_NAME || (i + 1 < count && candidates[i + 1].role == CODE_VENDOR));
        if (frame.role == CODE_SYSTEM || is_inside_vendor)
            continue;
        kept -= kept > 0 && frame.role == CODE_TEMPLATE && candidates[kept - 1].role == CODE_TEMPLATE;
        candidates[kept++] = frame;
    }
    return kept;
}

/* The outermost frame asks for the memory, whatever it is. */
static void mark_memory_wrappers(const FileImport *import, Candidate kept[], size_t count)
{
    for (size_t i = 0; i + 1 < count; i++) {
        kept[i].wraps_memory = function_wraps_memory(function_of(import, &kept[i]));
        if (kept[i].role == CODE_PROGRAM && !kept[i].wraps_memory)
            return;
    }
}

static CallPath add_path(CallPaths *paths, FileImport *import, const Stack *stack, RecordedCall call)
{
    Candidate frames[MOST_FRAMES];
    size_t count = list_candidates(paths, &import->stacks, stack, frames);
    count = keep_useful(import, frames, skip_the_call(import, frames, count, call), count);
    if (call.is_about_memory)
        mark_memory_wrappers(import, frames, count);
    CallPath path = {.first = paths->call_sites.count};
    uint32_t call_site = NONE;
    for (size_t i = count; i-- > 0;) {
        call_site = add_call_site(paths, import->trace, add_frame(paths, import, &frames[i]), call_site);
        if (i > 0 && strcmp(function_of(import, &frames[i]), "main") == 0)
            continue;
        *array_push(&paths->call_sites) = call_site;
        path.count++;
    }
    return path;
}

CallPath call_paths_add(CallPaths *paths, FileImport *import, uint32_t stack, RecordedCall call)
{
    const RecordedStacks *stacks = &import->stacks;
    uint32_t index = id_map_get(&stacks->stack_index, stack, 0);
    if (index == NONE || stack > stacks->stacks.count + MOST_MISSING_STACKS)
        return (CallPath){0};
    if (paths->by_stack_id.count == 0)
        find_overloads(paths, &import->stacks);
    while (paths->by_stack_id.count <= stack)
        *array_push(&paths->by_stack_id) = (CallPath){.first = NONE};
    CallPath path = add_path(paths, import, &stacks->stacks.items[index], call);
    paths->by_stack_id.items[stack] = path;
    return path;
}

void call_paths_free(CallPaths *paths)
{
    array_free(&paths->by_stack_id);
    array_free(&paths->call_sites);
    array_free(&paths->details);
    id_map_free(&paths->overloaded);
    id_map_free(&paths->binary_roles);
    id_map_free(&paths->reported_binaries);
}

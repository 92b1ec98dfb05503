#include "import/native/frames.h"

#include "base/text.h"

#include <stdlib.h>

enum {
    MOST_FRAMES = 512,
    MOST_MISSING_STACKS = 1 << 20,
    MOST_NOTED_BINARIES = 8
};

typedef enum {
    BINARY_OWN,
    BINARY_PLUMBING, /* none of its frames says anything about the program */
    BINARY_VENDOR    /* only the function that the program called does */
} BinaryRole;

typedef struct {
    const Site *site;
    SourceFrame source; /* with no function if the site is not resolved */
    uint32_t site_index;
    BinaryRole role;
} Candidate;

static bool matches_any(const char *const patterns[], size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        if (text_matches(patterns[i], text))
            return true;
    return false;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static BinaryRole role_of(const Stacks *stacks, const Site *site)
{
    static const char *const plumbing[] = {
        "libkernspan*", "libcuda.so*", "libcudart*", "libcupti*", "libc.so*",   "libc-2*",
        "libpthread*",  "libdl*",      "ld-linux*",  "ld-2*",     "libstdc++*", "libgcc_s*",
        "libgomp*",     "libomp*",     "libiomp*",   "libasan*",  "libtsan*",   "libffi*",
        "libpython*",   "python",      "python3*",   "_ctypes.*", "linux-vdso*"};
    static const char *const vendor[] = {"libcublas*",   "libcudnn*",   "libcufft*",    "libcusparse*",
                                         "libcusolver*", "libcurand*",  "libcutensor*", "libnccl*",
                                         "libnpp*",      "libnvinfer*", "libnvjpeg*",   "libnvshmem*"};
    if (site->binary == NONE)
        return BINARY_PLUMBING;
    const char *path = stacks->binaries.items[site->binary].path, *name = base_name(path);
    /* NVIDIA's Python bindings only pass calls on. */
    if (strstr(path, "-packages/cuda/"))
        return BINARY_PLUMBING;
    return matches_any(plumbing, COUNT_OF(plumbing), name) ? BINARY_PLUMBING
           : matches_any(vendor, COUNT_OF(vendor), name)   ? BINARY_VENDOR
                                                           : BINARY_OWN;
}

static size_t list_candidates(Stacks *stacks, const Stack *stack, Candidate candidates[])
{
    size_t count = 0;
    for (uint32_t i = 0; i < stack->count && count < MOST_FRAMES; i++) {
        Candidate candidate = {.site_index = stacks->stack_sites.items[stack->first + i]};
        candidate.site = &stacks->sites.items[candidate.site_index];
        candidate.role = role_of(stacks, candidate.site);
        if (candidate.role != BINARY_PLUMBING)
            stacks_resolve(stacks, candidate.site_index);
        if (candidate.role == BINARY_PLUMBING || candidate.site->frame_count == 0) {
            candidates[count++] = candidate;
            continue;
        }
        for (uint32_t j = 0; j < candidate.site->frame_count && count < MOST_FRAMES; j++) {
            candidate.source = stacks->frames.items[candidate.site->first_frame + j];
            candidates[count++] = candidate;
        }
    }
    /* The program's entry point lies beyond the C library, and has no name once it is stripped. */
    if (count >= 2 && candidates[count - 2].role == BINARY_PLUMBING && !candidates[count - 1].source.function)
        count--;
    return count;
}

/* Whether the function is the call itself (a static runtime's, or a header's overload), or the code that nvcc
 * writes for a launch. All frames inside it belong to the call. */
static bool is_the_call(const char *function, const char *call)
{
    static const char *const generated[] = {
        "__device_stub_*", "*::__device_stub_*", "__wrapper__device_stub_*", "*::__wrapper__device_stub_*",
        "__cudaLaunch*",   "cudaLaunchKernel*"};
    size_t length = strlen(call);
    return matches_any(generated, COUNT_OF(generated), function) ||
           (strncmp(function, call, length) == 0 &&
            (!function[length] || function[length] == '<' || text_matches("_pt??", function + length)));
}

/* nvcc gives each kernel a host function of the same name, which launches it. */
static bool is_the_kernel(const char *function, const char *kernel)
{
    size_t length = strlen(function);
    for (const char *at = kernel; length && (at = strstr(at, function)); at++)
        if ((at == kernel || at[-1] == ' ' || at[-1] == ':') && (at[length] == '(' || !at[length]))
            return true;
    return false;
}

static bool is_worth_showing(const Names *names, const Candidate *frame, const Candidate *caller,
                             bool innermost)
{
    static const char *const plumbing[] = {"std::*",    "__gnu_cxx::*", "_start", "libcudart_static_*",
                                           "pybind11*", "nanobind*"};
    const char *function = names_text(names, frame->source.function);
    if (frame->role == BINARY_VENDOR)
        return *function && (!caller || caller->role != BINARY_VENDOR);
    if (frame->role == BINARY_PLUMBING || matches_any(plumbing, COUNT_OF(plumbing), function))
        return false;
    /* The standard library's functions have no std:: where they were inlined. */
    if (strstr(names_text(names, frame->source.file), "/include/c++/"))
        return false;
    return innermost || strcmp(function, "main") != 0;
}

static NameId name_unresolved(OwnFrames *own, Reader *reader, const Site *site)
{
    Trace *trace = reader->trace;
    const char *path = reader->stacks.binaries.items[site->binary].path;
    uint32_t *reported = id_map_at(&own->unresolved, names_add(&trace->names, path), 0);
    if (*reported == NONE) {
        *reported = 0;
        char *note = memory_format("%s is stripped, missing or rebuilt, so its functions are shown as "
                                   "module+offset.",
                                   path);
        if (++trace->health[HEALTH_UNRESOLVED_MODULES] <= MOST_NOTED_BINARIES)
            trace_add_note(trace, note);
        free(note);
    }
    char *text = memory_format("%s+0x%llx", base_name(path), (unsigned long long)site->address);
    NameId name = names_add(&trace->names, text);
    free(text);
    return name;
}

static OwnFrame describe(OwnFrames *own, Reader *reader, const Candidate *candidate)
{
    const Names *names = &reader->stacks.names;
    const SourceFrame *source = &candidate->source;
    OwnFrame frame = {.detail = NONE, .site = candidate->site_index};
    frame.function = source->function ? names_add(&reader->trace->names, names_text(names, source->function))
                                      : name_unresolved(own, reader, candidate->site);
    if (source->file) {
        char *text = memory_format("%s:%u", names_text(names, source->file), source->line);
        HostDetail detail = host_detail_empty();
        detail.source = frame.source = names_add(&reader->trace->names, text);
        frame.detail = reader_detail(reader, &detail);
        free(text);
    }
    return frame;
}

static OwnStack choose(OwnFrames *own, Reader *reader, const Stack *stack, const char *call,
                       const char *kernel)
{
    const Names *names = &reader->stacks.names;
    Candidate candidates[MOST_FRAMES];
    size_t count = list_candidates(&reader->stacks, stack, candidates), first = count;
    while (first > 0 && !is_the_call(names_text(names, candidates[first - 1].source.function), call))
        first--;
    while (first < count && candidates[first].role == BINARY_PLUMBING)
        first++;
    if (first + 1 < count && is_the_kernel(names_text(names, candidates[first].source.function), kernel))
        first++;

    const Candidate *kept[MOST_OWN_FRAMES];
    OwnStack chosen = {.first = own->frames.count};
    for (size_t i = first; i < count && chosen.count < MOST_OWN_FRAMES; i++)
        if (is_worth_showing(names, &candidates[i], i + 1 < count ? &candidates[i + 1] : NULL, !chosen.count))
            kept[chosen.count++] = &candidates[i];
    for (size_t i = chosen.count; i > 0; i--) {
        OwnFrame frame = describe(own, reader, kept[i - 1]);
        *array_push(&own->frames) = frame;
    }
    return chosen;
}

OwnStack own_frames_choose(OwnFrames *own, Reader *reader, uint32_t stack, NameId call, NameId kernel)
{
    const Stacks *stacks = &reader->stacks;
    uint32_t index = id_map_get(&stacks->stack_index, stack, 0);
    if (index == NONE || stack > stacks->stacks.count + MOST_MISSING_STACKS)
        return (OwnStack){0};
    while (own->stacks.count <= stack)
        *array_push(&own->stacks) = (OwnStack){.first = NONE};
    const Names *names = &reader->trace->names;
    OwnStack chosen =
        choose(own, reader, &stacks->stacks.items[index], names_text(names, call), names_text(names, kernel));
    own->stacks.items[stack] = chosen;
    return chosen;
}

void own_frames_free(OwnFrames *own)
{
    array_free(&own->frames);
    array_free(&own->stacks);
    id_map_free(&own->unresolved);
}

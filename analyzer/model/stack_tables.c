#include "model/stack_tables.h"

#include "base/text.h"
#include "model/events.h"

#include <stdlib.h>

const char *const sample_state_keys[SAMPLE_STATE_COUNT] = {"running_ns", "core_wait_ns", "gil_wait_ns"};

void stack_tables_free(StackTables *tables)
{
    array_free(&tables->frames);
    array_free(&tables->call_sites);
    array_free(&tables->samples);
    id_map_free(&tables->python_frames);
    row_index_free(&tables->frame_index);
    row_index_free(&tables->call_site_index);
}

uint32_t stack_tables_add_frame(StackTables *tables, const StackFrame *frame)
{
    return row_index_intern(&tables->frame_index, &tables->frames, frame);
}

uint32_t stack_tables_add_call_site(StackTables *tables, uint32_t frame, uint32_t caller)
{
    CallSite site = {frame, caller};
    return row_index_intern(&tables->call_site_index, &tables->call_sites, &site);
}

bool stack_tables_add_sample(StackTables *tables, StackSample sample)
{
    if (sample.thread == NONE || sample.call_site >= tables->call_sites.count ||
        sample.start_ns <= -TIME_LIMIT_NS || sample.start_ns > sample.time_ns ||
        sample.time_ns > sample.end_ns || sample.end_ns >= TIME_LIMIT_NS)
        return false;
    sample.seen = sample.seen < SEEN_COUNT ? sample.seen : SEEN_UNKNOWN;
    int64_t rest_ns = sample.end_ns - sample.start_ns;
    for (int state = 0; state < SAMPLE_STATE_COUNT; state++) {
        sample.state_ns[state] = value_min(value_max(sample.state_ns[state], 0), rest_ns);
        rest_ns -= sample.state_ns[state];
    }
    *array_push(&tables->samples) = sample;
    return true;
}

const StackFrame *stack_tables_user_frame(const StackTables *tables, uint32_t call_site)
{
    for (; call_site != NONE; call_site = tables->call_sites.items[call_site].caller)
        if (stack_tables_frame_at(tables, call_site)->is_user_code)
            return stack_tables_frame_at(tables, call_site);
    return NULL;
}

/* Returns each frame's new index. The caller frees the result. */
static uint32_t *absorb_frames(StackTables *tables, const StackTables *part, const NameId *names)
{
    uint32_t *frames = memory_new(part->frames.count, sizeof *frames);
    for (size_t i = 0; i < part->frames.count; i++) {
        StackFrame frame = part->frames.items[i];
        frame.function = names[frame.function];
        frame.file = names[frame.file];
        frame.binary = names[frame.binary];
        frames[i] = stack_tables_add_frame(tables, &frame);
    }
    return frames;
}

uint32_t *stack_tables_absorb(StackTables *tables, const StackTables *part, const NameId *names,
                              size_t name_count, const uint32_t *threads)
{
    uint32_t *frames = absorb_frames(tables, part, names);
    for (NameId name = 0; part->python_frames.count && name < name_count; name++) {
        uint32_t frame = id_map_get(&part->python_frames, name, 0);
        if (frame != NONE)
            *id_map_at(&tables->python_frames, names[name], 0) = frames[frame];
    }
    uint32_t *call_sites = memory_new(part->call_sites.count, sizeof *call_sites);
    ARRAY_FOR_EACH (site, &part->call_sites)
        call_sites[site - part->call_sites.items] = stack_tables_add_call_site(
            tables, frames[site->frame], site->caller == NONE ? NONE : call_sites[site->caller]);
    ARRAY_FOR_EACH (sample, &part->samples) {
        StackSample *moved = array_push(&tables->samples);
        *moved = *sample;
        moved->thread = threads[sample->thread];
        moved->call_site = call_sites[sample->call_site];
    }
    free(frames);
    return call_sites;
}

/* Inductor names each file after its hash, in a cache folder that the user may choose. */
bool is_compiled_path(const char *path)
{
    enum {
        HASH_LENGTH = 52
    };
    const char *name = text_file_name(path);
    return text_starts_with(path, "<eval_with_key>") ||
           (*name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LENGTH &&
            strcmp(name + HASH_LENGTH, ".py") == 0);
}

bool is_library_path(const char *path)
{
    static const char *const PREFIXES[] = {"/usr/include/", "/usr/lib/",       "/usr/lib64/", "/lib/",
                                           "/lib64/",       "/usr/local/cuda", "/opt/rocm",   "/opt/nvidia/"};
    static const char *const FOLDERS[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                          "/lib64/python3",  "/include/c++/",   "/include/cccl/",
                                          "/include/cub/",   "/include/thrust/"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (text_starts_with(path, PREFIXES[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
        if (strstr(path, FOLDERS[i]))
            return true;
    return is_compiled_path(path);
}

/* A name in angle brackets is not a file. Most are generated code, but some are what the user typed. */
bool is_user_python_path(const char *path, bool is_outermost)
{
    static const char *const TYPED[] = {"<stdin>*", "<python-input-*", "<ipython-input-*"};
    if (*path != '<')
        return !is_library_path(path);
    return text_matches_any(TYPED, COUNT_OF(TYPED), path) || (is_outermost && text_equal(path, "<string>"));
}

bool is_shim_path(const char *path)
{
    return text_matches("*/kernspan/_*.py", path) ||
           text_matches("*/kernspan/python/startup/sitecustomize.py", path);
}

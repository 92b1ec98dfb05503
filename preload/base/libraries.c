#include "base/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_PAGE_BYTES = 4096
};

/* These cache the real functions that are not in the global scope. See real_function_search(). */
static Table by_page, by_library;

typedef struct {
    const char *prefix;
    size_t skip; /* how many matches to skip */
    char *path;
    size_t size;
} LibrarySearch;

static int match_library(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    LibrarySearch *search = context;
    const char *slash = strrchr(object->dlpi_name, '/');
    if (!slash || strncmp(slash + 1, search->prefix, strlen(search->prefix)) != 0 || search->skip-- > 0)
        return 0;
    snprintf(search->path, search->size, "%s", object->dlpi_name);
    return 1;
}

bool library_path(const char *prefix, char *path, size_t size)
{
    return dl_iterate_phdr(match_library, &(LibrarySearch){prefix, 0, path, size});
}

bool library_at(size_t index, char *path, size_t size)
{
    return dl_iterate_phdr(match_library, &(LibrarySearch){"", index, path, size});
}

static void *look_up(void *scope, const char *name, const char *version)
{
    void *found = version[0] ? dlvsym(scope, name, version) : dlsym(scope, name);
    return found && !is_in_recorder(found) ? found : NULL;
}

static void *look_in_library(const char *path, const char *name, const char *version)
{
    void *library = path[0] ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    void *found = look_up(library, name, version);
    dlclose(library);
    return found;
}

/* Searches the caller's library and its dependencies first. After a tail call, the return address is in some
 * other library, so the last resort is to search every loaded library. */
static void *look_in_local_scopes(const char *name, const char *version, const void *caller)
{
    Dl_info place;
    void *found = caller && dladdr(caller, &place) ? look_in_library(place.dli_fname, name, version) : NULL;
    char path[PATH_MAX];
    for (size_t i = 0; !found && library_at(i, path, sizeof path); i++)
        found = look_in_library(path, name, version);
    return found;
}

/* A function found with RTLD_NEXT can be cached for all callers: the loader keeps its library loaded for as
 * long as the recorder is loaded. */
static void *search(RealFunction *function, const char *version, const void *caller)
{
    void *found = look_up(RTLD_NEXT, function->name, version);
    if (found && version == function->version)
        STORE(function->global, found);
    return found ? found : look_in_local_scopes(function->name, version, caller);
}

typedef struct {
    uintptr_t address;
    const void *library; /* the address of its program headers, which identifies the library */
} AddressSearch;

static int match_address(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    AddressSearch *search = context;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && search->address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            search->library = object->dlpi_phdr;
    return search->library != NULL;
}

static void *search_for_library(RealFunction *function, const void *caller)
{
    AddressSearch place = {.address = (uintptr_t)caller};
    dl_iterate_phdr(match_address, &place);
    uint64_t key = hash_mix((uintptr_t)function, (uintptr_t)place.library) | 1;
    void *found = table_get_pointer(&by_library, key);
    if (found)
        return found;
    found = search(function, function->version, caller);
    if (!found && function->version[0])
        found = search(function, "", caller);
    dlerror();
    table_put(&by_library, key, (uintptr_t)found);
    return found;
}

/* The result depends only on the caller's library, and a plug-in may call from thousands of places. So there
 * are two caches: the loader is asked once per library, and the caller's library is looked up once per page
 * of code. */
void *real_function_search(RealFunction *function, const void *caller)
{
    uint64_t key = hash_mix((uintptr_t)function, (uintptr_t)caller / SMALLEST_PAGE_BYTES) | 1;
    void *found = table_get_pointer(&by_page, key);
    if (LIKELY(found))
        return found;
    PRESERVE_THREAD_STATE;
    found = search_for_library(function, caller);
    table_put(&by_page, key, (uintptr_t)found);
    return found;
}

void libraries_clear_cache(void)
{
    table_clear(&by_library);
    table_clear(&by_page);
}

const char *own_library_path(void)
{
    static char path[PATH_MAX];
    Dl_info ours;
    return dladdr(&by_page, &ours) ? realpath(ours.dli_fname, path) : NULL;
}

static int read_unloaded(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = object->dlpi_subs;
    return 1;
}

uint64_t libraries_unloaded(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(read_unloaded, &count);
    return count;
}

extern void PyConfig_Clear(void *config) FROM_PYTHON;

bool process_has_python(void)
{
    return PyConfig_Clear != NULL;
}

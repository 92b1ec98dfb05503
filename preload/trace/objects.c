#include "trace/objects.h"

#include "base/table.h"
#include "trace/definitions.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static Table listed; /* the objects that are already in the trace, by start address */

typedef struct {
    void *const *addresses;
    size_t count;
    bool complete;
} ObjectSearch;

static void read_build_id(KspanObject *object, const ElfW(Phdr) * segment)
{
    const char *next = (const char *)(object->bias + segment->p_vaddr), *end = next + segment->p_memsz;
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    while (end - next >= (ptrdiff_t)sizeof(ElfW(Nhdr))) {
        const ElfW(Nhdr) *header = (const void *)next;
        const char *content = next + round_up(sizeof *header + header->n_namesz, alignment);
        next = content + round_up(header->n_descsz, alignment);
        if (next <= end && header->n_type == NT_GNU_BUILD_ID && header->n_namesz == sizeof "GNU" &&
            memcmp(header + 1, "GNU", sizeof "GNU") == 0 && header->n_descsz <= sizeof object->build_id) {
            object->build_id_length = (uint16_t)header->n_descsz;
            memcpy(object->build_id, content, header->n_descsz);
        }
    }
}

/* Finds an object's absolute path. The loader's name for a library may be relative to an earlier working
 * directory, so such a name is looked up in /proc/self/maps. */
static void find_path(const struct dl_phdr_info *info, const KspanObject *object, char path[PATH_MAX])
{
    if (info->dlpi_name[0] == '/' && realpath(info->dlpi_name, path))
        return;
    FILE *maps = fopen("/proc/self/maps", "re");
    bool found = false;
    while (maps && !found && fgets(path, PATH_MAX, maps)) {
        char *rest;
        uint64_t start = strtoull(path, &rest, 16), end = strtoull(rest + 1, NULL, 16);
        const char *name = strchr(path, '/');
        found = name && start <= object->start && object->start < end;
        if (found)
            memmove(path, name, strlen(name) + 1);
    }
    if (maps)
        fclose(maps);
    if (found)
        path[strcspn(path, "\n")] = '\0';
    else
        snprintf(path, PATH_MAX, "%s", info->dlpi_name);
}

static bool write_object(const struct dl_phdr_info *info, KspanObject *object)
{
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_NOTE)
            read_build_id(object, &info->dlpi_phdr[i]);
    char path[PATH_MAX];
    find_path(info, object, path);
    struct stat status;
    if (stat(path, &status) == 0) {
        object->file_bytes = (uint64_t)status.st_size;
        object->modified_unix_ns =
            (uint64_t)status.st_mtim.tv_sec * SECOND_NS + (uint64_t)status.st_mtim.tv_nsec;
    }
    object->path_length = (uint16_t)strlen(path);
    return definitions_write(KSPAN_OBJECT, object, sizeof *object, path, object->path_length);
}

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    ObjectSearch *search = context;
    KspanObject object = {.bias = info->dlpi_addr, .start = UINT64_MAX};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uint64_t start = object.bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD) {
            object.start = start < object.start ? start : object.start;
            object.end = end > object.end ? end : object.end;
        }
    }
    for (size_t i = 0; i < search->count; i++) {
        uint64_t address = (uintptr_t)search->addresses[i];
        if (address < object.start || address >= object.end)
            continue;
        if (table_get(&listed, object.start) || write_object(info, &object))
            table_put(&listed, object.start, 1);
        else
            search->complete = false;
        break;
    }
    return 0;
}

bool objects_define(void *const *addresses, size_t count)
{
    ObjectSearch search = {addresses, count, true};
    dl_iterate_phdr(visit, &search);
    return search.complete;
}

void objects_clear_cache(void)
{
    table_clear(&listed);
}

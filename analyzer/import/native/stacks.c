#include "import/native/stacks.h"

#include "import/native/frame_roles.h"
#include "import/native/packed.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    MOST_FRAMES_AT_A_SITE = 32,
    /* Only this many of the latest binaries are searched for an address, in case a file lists millions. */
    MOST_BINARIES_SEARCHED = 16384
};

static bool define_binary(RecordedStacks *stacks, const KspanHead *head)
{
    const KspanObject *object = RECORD_AS(KspanObject, head);
    if (!object || object->path_length > record_bytes(head) - sizeof *object)
        return false;
    Binary *binary = array_push(&stacks->binaries);
    *binary = (Binary){.path = memory_copy_text(object->path, object->path_length),
                       .bias = object->bias,
                       .start = object->start,
                       .end = object->end,
                       .file_bytes = object->file_bytes,
                       .modified_unix_ns = object->modified_unix_ns,
                       .build_id_length = object->build_id_length};
    if (binary->build_id_length > sizeof binary->build_id)
        binary->build_id_length = sizeof binary->build_id;
    memcpy(binary->build_id, object->build_id, sizeof binary->build_id);
    return true;
}

static uint32_t binary_at(const RecordedStacks *stacks, uint64_t address)
{
    size_t count = stacks->binaries.count;
    for (size_t i = count; i > 0 && count - i < MOST_BINARIES_SEARCHED; i--)
        if (address >= stacks->binaries.items[i - 1].start && address < stacks->binaries.items[i - 1].end)
            return i - 1;
    return NONE;
}

static bool define_stack(RecordedStacks *stacks, const KspanHead *head)
{
    const KspanStack *record = (const void *)head;
    size_t count = (record_bytes(head) - sizeof *record) / sizeof(uint64_t);
    *id_map_at(&stacks->stack_index, record->id, 0) = stacks->stacks.count;
    *array_push(&stacks->stacks) = (Stack){stacks->stack_sites.count, count};
    for (size_t i = 0; i < count; i++) {
        uint32_t binary = binary_at(stacks, record->addresses[i]);
        uint64_t address = record->addresses[i] - (binary == NONE ? 0 : stacks->binaries.items[binary].bias);
        uint32_t *site = id_map_at(&stacks->site_index, binary, address);
        if (*site == NONE) {
            *site = stacks->sites.count;
            *array_push(&stacks->sites) = (ReturnSite){.address = address, .binary = binary};
        }
        *array_push(&stacks->stack_sites) = *site;
    }
    return true;
}

static bool define_symbol(RecordedStacks *stacks, const KspanHead *head)
{
    const PackedSymbol *symbol = RECORD_AS(PackedSymbol, head);
    if (!symbol ||
        (size_t)symbol->function_length + symbol->file_length > record_bytes(head) - sizeof *symbol)
        return false;
    uint32_t index = id_map_get(&stacks->site_index, symbol->object, symbol->address);
    if (index == NONE)
        return false;
    ReturnSite *site = &stacks->sites.items[index];
    if (site->frame_count == 0)
        site->first_frame = stacks->frames.count;
    if (site->first_frame + site->frame_count != stacks->frames.count ||
        site->frame_count == MOST_FRAMES_AT_A_SITE)
        return false;
    site->frame_count++;
    const char *overload = symbol->text + symbol->function_length + symbol->file_length;
    size_t overload_length = strnlen(overload, (const char *)head + record_bytes(head) - overload);
    *array_push(&stacks->frames) = (SourceFrame){
        .function = names_intern(&stacks->names, symbol->text, symbol->function_length),
        .file = names_intern(&stacks->names, symbol->text + symbol->function_length, symbol->file_length),
        .line = symbol->line,
        .overload = names_intern(&stacks->names, overload, overload_length)};
    return true;
}

bool stacks_define(RecordedStacks *stacks, const KspanHead *head)
{
    switch (head->type) {
    case KSPAN_OBJECT:
        return define_binary(stacks, head);
    case KSPAN_STACK:
        return define_stack(stacks, head);
    case PACKED_SYMBOL:
        return define_symbol(stacks, head);
    default:
        return true;
    }
}

static bool is_unmodified(const Binary *binary)
{
    struct stat status;
    return stat(binary->path, &status) == 0 && (uint64_t)status.st_size == binary->file_bytes &&
           (uint64_t)status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec == binary->modified_unix_ns;
}

static SymbolFile *symbols_of(Binary *binary)
{
    if (binary->open_attempted)
        return binary->symbols;
    binary->open_attempted = true;
    /* No report shows the frames of system libraries, and their debug files are slow to read. */
    if (role_of_binary(binary->path) == CODE_SYSTEM)
        return NULL;
    SymbolFile *file = symbol_file_open(binary->path);
    if (file && symbol_file_has_build_id(file, binary->build_id, binary->build_id_length) &&
        (binary->build_id_length || is_unmodified(binary)))
        binary->symbols = file;
    else
        symbol_file_close(file);
    return binary->symbols;
}

const ReturnSite *stacks_resolve(RecordedStacks *stacks, uint32_t index)
{
    ReturnSite *site = &stacks->sites.items[index];
    if (site->resolved || stacks->symbols_stored || site->binary == NONE)
        return site;
    site->resolved = true;
    SymbolFile *file = symbols_of(&stacks->binaries.items[site->binary]);
    if (file) {
        array_reserve(&stacks->frames, stacks->frames.count + MOST_FRAMES_AT_A_SITE);
        site->first_frame = stacks->frames.count;
        /* The call is the instruction before the return address, which may be on another line. */
        site->frame_count =
            symbol_file_resolve(file, site->address - 1, &stacks->names,
                                stacks->frames.items + site->first_frame, MOST_FRAMES_AT_A_SITE);
        stacks->frames.count += site->frame_count;
    }
    return site;
}

static uint16_t storable_length(const Names *names, NameId name)
{
    return names_length(names, name) < UINT16_MAX ? names_length(names, name) : UINT16_MAX;
}

void stacks_store_site(RecordedStacks *stacks, uint32_t index, Bytes *records)
{
    const ReturnSite *site = stacks_resolve(stacks, index);
    for (uint32_t i = 0; i < site->frame_count; i++) {
        const SourceFrame *frame = &stacks->frames.items[site->first_frame + i];
        PackedSymbol symbol = {.head.type = PACKED_SYMBOL,
                               .object = site->binary,
                               .address = site->address,
                               .line = frame->line,
                               .function_length = storable_length(&stacks->names, frame->function),
                               .file_length = storable_length(&stacks->names, frame->file)};
        size_t overload_length = storable_length(&stacks->names, frame->overload);
        size_t length = sizeof symbol + symbol.function_length + symbol.file_length + overload_length;
        symbol.head.words = (length + 7) / 8;
        bytes_append(records, &symbol, sizeof symbol);
        bytes_append(records, names_text(&stacks->names, frame->function), symbol.function_length);
        bytes_append(records, names_text(&stacks->names, frame->file), symbol.file_length);
        bytes_append(records, names_text(&stacks->names, frame->overload), overload_length);
        bytes_extend(records, record_bytes(&symbol.head) - length);
    }
}

void stacks_free(RecordedStacks *stacks)
{
    ARRAY_FOR_EACH (binary, &stacks->binaries) {
        free(binary->path);
        symbol_file_close(binary->symbols);
    }
    array_free(&stacks->binaries);
    array_free(&stacks->sites);
    array_free(&stacks->stack_sites);
    array_free(&stacks->stacks);
    array_free(&stacks->frames);
    names_free(&stacks->names);
    id_map_free(&stacks->stack_index);
    id_map_free(&stacks->site_index);
}

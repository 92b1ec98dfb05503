#include "model/symbols.h"

#include "base/sorted.h"
#include "base/text.h"
#include "model/stack_tables.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    uint64_t start, size;
    const char *name;
    bool global;
} Symbol;

struct SymbolFile {
    Dwfl *session;
    Dwfl_Module *module;
    ARRAY(Symbol) symbols; /* sorted, since libdw's own search reads the whole table for each address */
    bool symbols_read;
};

/* libdw's sessions share some state, and libdw is not documented to be thread-safe. */
static pthread_mutex_t libdw_lock = PTHREAD_MUTEX_INITIALIZER;

/* The path comes from a trace, so it could name a pipe or a device. */
static int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_same_build(int descriptor, Dwfl_Module *module)
{
    const unsigned char *wanted;
    const void *found;
    GElf_Addr unused;
    int length = dwfl_module_build_id(module, &wanted, &unused);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool same = elf && length > 0 && dwelf_elf_gnu_build_id(elf, &found) == length &&
                memcmp(found, wanted, length) == 0;
    elf_end(elf);
    return same;
}

/* Searches the folders that gdb does, but only on this machine. libdw's standard search may contact a
 * debuginfod server. */
static int find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found_path)
{
    int descriptor = dwfl_build_id_find_debuginfo(module, user, name, base, path, link, crc, found_path);
    const char *slash = path ? strrchr(path, '/') : NULL;
    static const char *const folders[][2] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}};
    for (size_t i = 0; descriptor < 0 && link && slash && i < COUNT_OF(folders); i++) {
        char *candidate =
            memory_format("%s%.*s%s/%s", folders[i][0], (int)(slash - path), path, folders[i][1], link);
        descriptor = open_regular(candidate);
        if (descriptor >= 0 && is_same_build(descriptor, module)) {
            *found_path = candidate;
            break;
        }
        if (descriptor >= 0)
            close(descriptor);
        descriptor = -1;
        free(candidate);
    }
    return descriptor;
}

SymbolFile *symbol_file_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
    int descriptor = open_regular(path);
    if (descriptor < 0)
        return NULL;
    SymbolFile *file = memory_zeroed(1, sizeof *file);
    pthread_mutex_lock(&libdw_lock);
    file->session = dwfl_begin(&callbacks);
    file->module = file->session ? dwfl_report_elf(file->session, path, path, descriptor, 0, true) : NULL;
    if (file->module)
        dwfl_report_end(file->session, NULL, NULL);
    pthread_mutex_unlock(&libdw_lock);
    if (file->module)
        return file;
    close(descriptor);
    symbol_file_close(file);
    return NULL;
}

void symbol_file_close(SymbolFile *file)
{
    if (!file)
        return;
    pthread_mutex_lock(&libdw_lock);
    dwfl_end(file->session);
    pthread_mutex_unlock(&libdw_lock);
    array_free(&file->symbols);
    free(file);
}

bool symbol_file_has_build_id(SymbolFile *file, const uint8_t *build_id, size_t length)
{
    const unsigned char *actual;
    GElf_Addr unused;
    pthread_mutex_lock(&libdw_lock);
    int actual_length = dwfl_module_build_id(file->module, &actual, &unused);
    pthread_mutex_unlock(&libdw_lock);
    if (actual_length <= 0)
        return length == 0;
    return length > 0 && length <= (size_t)actual_length && memcmp(actual, build_id, length) == 0;
}

/* Among symbols at one address, a lookup finds the last. This order makes that a global symbol if there is
 * one. */
static int by_start(const void *left, const void *right)
{
    const Symbol *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->global != b->global ? a->global - b->global : strcmp(a->name, b->name);
}

static void read_symbols(SymbolFile *file)
{
    file->symbols_read = true;
    int count = dwfl_module_getsymtab(file->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(file->module, i, &entry, &start, &section, NULL, NULL);
        if (name && *name && GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size && section != SHN_UNDEF)
            *array_push(&file->symbols) =
                (Symbol){start, entry.st_size, name, GELF_ST_BIND(entry.st_info) == STB_GLOBAL};
    }
    if (file->symbols.count)
        qsort(file->symbols.items, file->symbols.count, sizeof(Symbol), by_start);
}

/* The symbol must contain the address. In a stripped library, the nearest symbol is often an unrelated
 * exported function. */
static const char *covering_symbol(SymbolFile *file, uint64_t address)
{
    if (!file->symbols_read)
        read_symbols(file);
    size_t low = SORTED_COUNT_UNTIL(&file->symbols, start, address);
    const Symbol *symbol = low ? &file->symbols.items[low - 1] : NULL;
    return symbol && address - symbol->start < symbol->size ? symbol->name : NULL;
}

/* Demangles a symbol, without its version (@...) or the suffix of an optimizer's clone (.cold, .isra.0). */
static void name_by_symbol(SourceFrame *frame, Names *names, const char *symbol)
{
    char *plain = memory_copy_text(symbol, strcspn(symbol, ".@"));
    char *demangled = cplus_demangle_v3(plain, DMGL_ANSI);
    char *whole = demangled ? cplus_demangle_v3(plain, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP) : NULL;
    frame->function = names_add(names, demangled ? demangled : plain);
    if (whole && text_starts_with(whole, demangled))
        frame->overload = names_add(names, whole + strlen(demangled));
    free(whole);
    free(demangled);
    free(plain);
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

static SourceFrame source_line(Names *names, const char *path, uint32_t line)
{
    return path && line ? (SourceFrame){.file = names_add(names, path), .line = line} : (SourceFrame){0};
}

static SourceFrame source_of_address(Dwarf_Die *unit, Dwarf_Addr address, Names *names)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (SourceFrame){0};
    return source_line(names, dwarf_linesrc(row, NULL, NULL), line);
}

static SourceFrame source_of_inlined_call(Dwarf_Die *unit, Dwarf_Die *inlined, Names *names)
{
    Dwarf_Files *files;
    if (!dwarf_hasattr(inlined, DW_AT_call_file) || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (SourceFrame){0};
    return source_line(names, dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL),
                       number_attribute(inlined, DW_AT_call_line));
}

/* libdw finds a compilation unit through an address index, which clang omits by default. Without it, all
 * units are searched. */
static Dwarf_Die *unit_at(SymbolFile *file, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(file->module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) == 1)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(file->module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) == 1)
            break;
    return unit;
}

typedef struct {
    Dwarf_Addr address;
    Dwarf_Die function;
    bool found;
} FunctionSearch;

static int match_function(Dwarf_Die *function, void *context)
{
    FunctionSearch *search = context;
    search->function = *function;
    search->found = dwarf_haspc(function, search->address) == 1;
    return search->found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Lists the calls inlined at the address, outermost first, and stops after `most`. If there are more, it sets
 * `is_cut` and stores the next one in calls[most]. */
static size_t inlined_calls(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die calls[], size_t most, bool *is_cut)
{
    FunctionSearch search = {.address = address};
    dwarf_getfuncs(unit, match_function, &search, 0);
    size_t count = 0;
    Dwarf_Die scope;
    bool more = search.found && dwarf_child(&search.function, &scope) == 0;
    while (more) {
        if (dwarf_haspc(&scope, address) != 1) {
            more = dwarf_siblingof(&scope, &scope) == 0;
            continue;
        }
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            calls[count] = scope;
            *is_cut = count == most;
            if (*is_cut)
                break;
            count++;
        }
        more = dwarf_child(&scope, &scope) == 0;
    }
    return count;
}

static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    static const unsigned links[] = {DW_AT_abstract_origin, DW_AT_specification};
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (dwarf_attr(&entry, links[i], &attribute))
            dwarf_formref_die(&attribute, &entry);
    return entry;
}

static bool is_class(Dwarf_Die *entry)
{
    return dwarf_tag(entry) == DW_TAG_structure_type || dwarf_tag(entry) == DW_TAG_class_type;
}

/* Returns "Mesh::refine" for a member, "{lambda at line 12}" for a lambda, and otherwise the name itself. The
 * caller frees it. */
static char *name_with_class(Dwarf_Die *call, const char *name)
{
    Dwarf_Die declaration = declaration_of(*call), *scopes = NULL;
    char *text = NULL;
    int line = 0;
    if (dwarf_getscopes_die(&declaration, &scopes) > 1 && is_class(&scopes[1])) {
        const char *class_name = dwarf_diename(&scopes[1]);
        if (class_name && *class_name != '<')
            text = memory_format("%s::%s", class_name, name);
        else if (text_starts_with(name, "operator()") &&
                 (dwarf_decl_line(&scopes[1], &line) == 0 || dwarf_decl_line(call, &line) == 0))
            text = memory_format("{lambda at line %d}", line);
    }
    free(scopes);
    return text ? text : memory_format("%s", name);
}

/* A function that is local to its file has no mangled name where it is inlined. The search for its class is
 * slow, so it is not made for a library's headers. */
static void name_inlined(SourceFrame *frame, Names *names, Dwarf_Die *call)
{
    const char *name = text_attribute(call, DW_AT_linkage_name);
    name = name ? name : text_attribute(call, DW_AT_name);
    if (!name || *name == '_' || is_library_path(names_text(names, frame->file))) {
        name_by_symbol(frame, names, name ? name : "");
        return;
    }
    char *text = name_with_class(call, name);
    frame->function = names_add(names, text);
    free(text);
    int line;
    if (dwarf_decl_line(call, &line) == 0) {
        text = memory_format(" at line %d", line);
        frame->overload = names_add(names, text);
        free(text);
    }
}

static size_t resolve(SymbolFile *file, uint64_t address, Names *names, SourceFrame frames[], size_t most)
{
    enum {
        MOST_INLINED = 64
    };
    const char *symbol = covering_symbol(file, address);
    if (!symbol || most == 0)
        return 0;
    Dwarf_Addr bias = 0;
    Dwarf_Die calls[MOST_INLINED + 1], *unit = unit_at(file, address, &bias);
    size_t count = 0;
    SourceFrame frame = {0};
    if (unit) {
        bool is_cut = false;
        size_t depth = inlined_calls(unit, address - bias, calls, value_min(MOST_INLINED, most - 1), &is_cut);
        frame = is_cut ? source_of_inlined_call(unit, &calls[depth], names)
                       : source_of_address(unit, address - bias, names);
        while (depth-- > 0) {
            name_inlined(&frame, names, &calls[depth]);
            if (frame.function != NO_NAME)
                frames[count++] = frame;
            frame = source_of_inlined_call(unit, &calls[depth], names);
        }
    }
    name_by_symbol(&frame, names, symbol);
    frames[count++] = frame;
    return count;
}

size_t symbol_file_resolve(SymbolFile *file, uint64_t address, Names *names, SourceFrame frames[],
                           size_t most)
{
    pthread_mutex_lock(&libdw_lock);
    size_t count = resolve(file, address, names, frames, most);
    pthread_mutex_unlock(&libdw_lock);
    return count;
}

/* Addresses in a binary, resolved to function, file and line. It gives the right name or none. */
#pragma once

#include "base/names.h"

#include <stdbool.h>

typedef struct {
    NameId function; /* demangled, without its parameters */
    NameId file;     /* NO_NAME without line tables */
    uint32_t line;
} SourceFrame;

typedef struct SymbolFile SymbolFile;

/* NULL if there is no such binary. */
SymbolFile *symbol_file_open(const char *path);
void symbol_file_close(SymbolFile *file);

/* Whether the file has this build id; with a length of 0, whether it has none. */
bool symbol_file_has_build_id(SymbolFile *file, const uint8_t *build_id, size_t length);

/* Finds the functions at an address as the linker laid it out, which is the address in memory less the load
 * bias. Inlined functions come first, innermost first. Returns how many frames it filled: 0 if no symbol
 * covers the address. */
size_t symbol_file_resolve(SymbolFile *file, uint64_t address, Names *names, SourceFrame frames[],
                           size_t most);

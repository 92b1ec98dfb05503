/* Resolves an address in a binary to a function, file and line. When in doubt it gives no name rather than
 * a wrong one. */
#pragma once

#include "base/names.h"

#include <stdbool.h>

typedef struct {
    NameId function; /* demangled, without its parameters */
    NameId file;     /* NO_NAME if the binary has no line tables */
    uint32_t line;
    /* What tells the function from its overloads: its parameters, as "(float*)", or else the place of its
     * definition, as " at line 7". NO_NAME if neither is known. */
    NameId overload;
} SourceFrame;

typedef struct SymbolFile SymbolFile;

/* Returns NULL if the path is not a readable binary. */
SymbolFile *symbol_file_open(const char *path);
void symbol_file_close(SymbolFile *file);

/* Whether the file has this build id. With a length of 0, it tests that the file has no build id. */
bool symbol_file_has_build_id(SymbolFile *file, const uint8_t *build_id, size_t length);

/* Finds the functions at an address in the file, which is the address in memory minus the load bias.
 * Inlined functions come first, innermost first. If there are more than `most`, the innermost are left out.
 * Returns how many frames it filled, which is 0 if no symbol covers the address. */
size_t symbol_file_resolve(SymbolFile *file, uint64_t address, Names *names, SourceFrame frames[],
                           size_t most);

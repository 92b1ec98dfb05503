/* What an input format must provide, and how the format of a file is chosen.
 *
 * To add a format, write one file under import/ that defines `const Importer NAME_importer`, and add the row
 * IMPORTER(NAME) to importers.def. Folders, standard input, gzip and zstd then work with no further code.
 * "Adding a format" in docs/formats.md has the details. */
#pragma once

#include "import/input.h"

/* An open file that has not been read yet. */
typedef struct {
    const char *path;         /* "-" for standard input */
    const char *display_name; /* for messages: the path, or "standard input" */
    bool found_in_folder;     /* the user named its folder, not the file itself */
    Input *input;
    const ImportOptions *options;

    /* The first INPUT_PEEK_BYTES of the decompressed content, or all of a shorter file. They do not end with
     * a NUL. importer_choose() sets them. */
    const uint8_t *head;
    size_t head_length;
} ImportFile;

/* An importer's answer to "is this file yours?". The importer with the highest answer gets the file. */
typedef enum {
    FORMAT_NO_MATCH,

    /* It takes the file only if no other importer matches. The Chrome importer says this of all JSON, and the
     * Nsight importer of all SQLite files, so a more specific format wins wherever its row stands. */
    FORMAT_FALLBACK,

    FORMAT_MATCH
} FormatMatch;

typedef struct {
    /* The `format` that the report shows, for traces in which import() does not set one. */
    const char *name;

    /* The usual extension, such as ".json", or NULL. In a folder, an empty file with this in its name is
     * reported as a possible lost rank. */
    const char *extension;

    /* If set, UTF-16 and UTF-32 are converted to UTF-8 before recognize() and import() see the content. A
     * byte order mark is left out of the head, but input_read() still returns it. */
    bool is_text;

    /* Decides from the head and the path. It must not read the input. */
    FormatMatch (*recognize)(const ImportFile *file);

    /* Reads the input from its first byte, and appends one trace for each rank. Unless the result is
     * IMPORTED, it appends nothing and sets the error; the caller adds the file's name. Several threads may
     * call it at once, for different files. */
    ImportResult (*import)(const ImportFile *file, TraceList *traces, Error *error);
} Importer;

#define IMPORTER(name) extern const Importer name##_importer;
#include "import/importers.def"
#undef IMPORTER

/* The rows of importers.def, followed by NULL. */
extern const Importer *const all_importers[];

typedef struct {
    const Importer *importer; /* NULL with FORMAT_NO_MATCH */
    FormatMatch match;
} ImporterChoice;

/* Chooses among `importers`, which ends with NULL. The binary formats are asked first. Unless one of them
 * answers FORMAT_MATCH, the input is decoded as text and the text formats are asked too. Returns false if the
 * input cannot be read. */
bool importer_choose(const Importer *const importers[], ImportFile *file, ImporterChoice *choice,
                     Error *error);

bool import_file_starts_with(const ImportFile *file, const void *bytes, size_t length);
bool import_file_contains(const ImportFile *file, const char *text); /* in its head */

/* Whether the path ends with the extension. A final ".gz" or ".zst" is ignored. */
bool import_file_has_extension(const ImportFile *file, const char *extension);

/* The offset in the head of the first byte after white space and a byte order mark. It is head_length if
 * there is no such byte. */
size_t import_file_skip_blanks(const ImportFile *file);

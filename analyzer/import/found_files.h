/* The files that a run's paths lead to, and the stages that turn them into sources:
 *
 *   found_files.c   walks the folders, and previews each file
 *   file_roles.c    decides which files belong to the run, which are left out, and which are lost ranks
 *   copies.c        finds the files that hold the same events as another
 *   twins.c         finds the files that hold the same run in another format
 *   cycle_groups.c  groups the files that seem to be one worker's profiler cycles
 *   sources.c       makes the sources, and says what was left out */
#pragma once

#include "import/file_names.h"
#include "import/preview.h"

typedef enum {
    FILE_READ, /* It becomes a source, or a part of one. The import may still find it not to be a trace. */
    FILE_UNRELATED, /* It is empty or a report, and is skipped without a word. */
    FILE_TWIN,      /* Its profiler wrote the same run in another format too. It is skipped without a word. */

    /* These are left out, and a note says so. The first two may be lost ranks. */
    FILE_EMPTY,
    FILE_UNREADABLE,
    FILE_EXPORT,
    FILE_SUMMARY,
    FILE_COPY,
    FILE_PICKLE, /* a snapshot or a dump beside other traces */
    FILE_ROLE_COUNT
} FileRole;

typedef struct {
    char *path;
    uint64_t device, inode;
    int64_t bytes;   /* 0 unless it is a regular file */
    uint32_t folder; /* the position among the paths of the folder that it was found in, or NONE */
    FileName name;
    Preview preview;
    FileRole role;
    uint32_t original; /* for a FILE_COPY, the file that is read instead */

    /* The files of one source form a list in the order of time. Both are NONE for a file that is alone. */
    uint32_t first_cycle, next_cycle;
} FoundFile;

typedef ARRAY(FoundFile) FoundFiles;

/* Lists the files in the same order on every machine. The caller frees them, even after a failure. */
bool found_files_list(char *const paths[], size_t count, FoundFiles *files, Error *error);
void found_files_free(FoundFiles *files);

/* `folder_count` is above every FoundFile.folder. */
void file_roles_assign(FoundFiles *files, size_t folder_count);

/* Whether a new export or summary would be left out of a folder that has these files. */
bool file_roles_leave_out(FoundFiles *files, PreviewKind kind);

/* Whether it holds events that can be imported. If its preview does not tell, more of it is read, once. */
bool file_holds_trace(FoundFile *file);

void copies_mark(FoundFiles *files);
void twins_mark(FoundFiles *files);
void cycle_groups_link(FoundFiles *files);

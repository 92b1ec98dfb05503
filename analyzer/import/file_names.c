#include "import/file_names.h"

#include "base/hash.h"
#include "import/format.h"
#include "internal_step_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static bool ends_with(const char *text, size_t length, const char *suffix)
{
    return length >= strlen(suffix) && memcmp(text + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

size_t file_name_plain_length(const char *path)
{
    static const char *const SUFFIXES[] = {".gz", ".zst", ".zstd", ".xz", ".bz2", ".lz4", ".zip"};
    size_t length = strlen(path);
    for (size_t before = 0; before != length;) {
        before = length;
        for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
            length -= ends_with(path, length, SUFFIXES[i]) ? strlen(SUFFIXES[i]) : 0;
    }
    return length;
}

bool file_name_ends_with(const char *path, const char *suffix)
{
    return ends_with(path, file_name_plain_length(path), suffix);
}

bool file_name_is_like_trace(const char *path)
{
    for (const Importer *const *importer = all_importers; *importer; importer++)
        if ((*importer)->extension && file_name_ends_with(path, (*importer)->extension))
            return true;
    return file_name_is_only_for_traces(path);
}

bool file_name_is_only_for_traces(const char *path)
{
    static const char *const SUFFIXES[] = {".kspan",     ".trace.json", ".paddle_trace.json",
                                           ".xplane.pb", ".nsys-rep",   ".qdrep"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        if (file_name_ends_with(path, SUFFIXES[i]))
            return true;
    return false;
}

static int64_t rank_at(const char *digits)
{
    size_t length = strspn(digits, "0123456789");
    return length > 0 && length < strlen("2147483647") ? strtol(digits, NULL, 10) : UNKNOWN;
}

int64_t file_name_number(const char *path, int place)
{
    const char *name = basename(path);
    for (size_t at = file_name_plain_length(name); at-- > 0;)
        if ((at == 0 || !isdigit((unsigned char)name[at - 1])) && rank_at(name + at) != UNKNOWN &&
            place-- == 0)
            return rank_at(name + at);
    return UNKNOWN;
}

int64_t file_name_rank(const char *path)
{
    const char *word = strcasestr(basename(path), "rank");
    return word ? rank_at(word + strlen("rank") + strspn(word + strlen("rank"), "_-=")) : UNKNOWN;
}

static uint64_t hash_on(uint64_t hash, const char *begin, const char *end)
{
    return XXH3_64bits_withSeed(begin, end - begin, hash);
}

/* Whether the word before a number makes it the number of a worker or a run, as in "rank3" or "node_12".
 * "ep" is not such a word, because it is also short for "epoch". */
static bool is_label(const char *path, const char *number)
{
    static const char *const WORDS[] = {"rank", "worker",  "node", "host",  "machine", "gpu", "device", "pid",
                                        "proc", "process", "run",  "trial", "stage",   "tp",  "dp",     "pp"};
    const char *end = number > path && strchr("_-=", number[-1]) ? number - 1 : number, *word = end;
    while (word > path && kspan_is_letter(word[-1]))
        word--;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        size_t length = strlen(WORDS[i]), room = end - word;
        /* "localrank" is a label, but "ddp" is not one for ending in "dp". */
        if ((room == length || (room > length && length > 3)) &&
            strncasecmp(end - length, WORDS[i], length) == 0)
            return true;
    }
    return false;
}

/* `last` is the path's last number. */
static bool is_from_handler(const char *path, const char *last, const char *last_end)
{
    static const char SUFFIX[] = ".pt.trace.json";
    return last > basename(path) && last[-1] == '.' && strncmp(last_end, SUFFIX, strlen(SUFFIX)) == 0;
}

/* Hashes the path without the folder that names the time. Returns 0 if the path is not XLA's. */
static uint64_t xla_worker(const char *path)
{
    const char *base = basename(path), *folder = base - (base > path);
    while (folder > path && folder[-1] != '/')
        folder--;
    bool is_xla = ends_with(path, folder - path, "profile/") && file_name_ends_with(path, ".xplane.pb");
    return is_xla ? hash_on(hash_on(0, path, folder), base, path + file_name_plain_length(path)) : 0;
}

FileName file_name_parse(const char *path)
{
    const char *end = path + file_name_plain_length(path), *base = basename(path);
    const char *last = end, *last_end = end, *unhashed = path;
    FileName name = {0};
    for (const char *at = path; (at += strcspn(at, "0123456789")) < end;) {
        const char *after = at + strspn(at, "0123456789");
        if (is_label(path, at))
            name.labels = hash_on(name.labels, at, after);
        else
            last = at, last_end = after;
        if (at >= base) {
            name.pattern = hash_on(name.pattern, unhashed, at);
            unhashed = after;
        }
        at = after;
    }
    name.pattern = hash_on(name.pattern, unhashed, end);
    name.series = hash_on(hash_on(0, path, last), last_end, end);
    name.names_process = is_from_handler(path, last, last_end);
    name.worker = name.names_process ? name.series : xla_worker(path);
    return name;
}

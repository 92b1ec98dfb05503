/* Redirects the dynamic loader from the libraries in NVIDIA's wheels to their doubles. PyTorch lists the
 * wheels' folders in DT_RPATH and opens some files by full path, and both override LD_LIBRARY_PATH. So
 * scripts/simulate installs this library as an auditor (see rtld-audit(7)), which leaves the load order
 * unchanged. It does not use the C library, because an auditor would get a second copy of it. */
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_PATH_BYTES = 4096
};

static const char *const doubled[] = {"libcudart.so.", "libcupti.so.",    "libcublas.so.",
                                      "libnccl.so.",   "libcublasLt.so.", "libcudnn.so."};

/* The folder of the doubles, followed by the file name that was last requested. */
static char path[MAX_PATH_BYTES];
static size_t folder_length;

/* Returns the text after `prefix`, or NULL if `text` does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

static size_t append(size_t length, const char *text)
{
    while (*text && length + 1 < sizeof path)
        path[length++] = *text++;
    path[length] = '\0';
    return length;
}

__attribute__((constructor)) static void find_folder(int count, char **arguments, char **variables)
{
    (void)count, (void)arguments;
    for (; *variables; variables++)
        if (after(*variables, "SIMULATOR_FOLDER="))
            folder_length = append(append(0, after(*variables, "SIMULATOR_FOLDER=")), "/");
}

unsigned la_version(unsigned version)
{
    return version;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    (void)cookie, (void)flag;
    const char *file = name;
    bool in_wheel = false;
    for (const char *at = name; *at; at++) {
        in_wheel |= after(at, "/nvidia/") != NULL;
        file = *at == '/' ? at + 1 : file;
    }
    for (size_t i = 0; in_wheel && folder_length && i < sizeof doubled / sizeof *doubled; i++) {
        if (after(file, doubled[i])) {
            append(folder_length, file);
            return path;
        }
    }
    return (char *)name;
}

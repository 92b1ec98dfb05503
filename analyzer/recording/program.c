#include "recording/program.h"

#include "base/memory.h"
#include "base/text.h"
#include "recording/child.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Returns 0 if the file can be run, and otherwise the errno that says why not. */
static int why_not_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static char *search_path(const char *command, int *cause)
{
    const char *folders = getenv("PATH");
    *cause = ENOENT;
    for (const char *at = folders ? folders : "/bin:/usr/bin"; *command; at++) {
        int length = (int)strcspn(at, ":");
        char *path = memory_format("%.*s%s%s", length, at, length ? "/" : "./", command);
        int why = why_not_runnable(path);
        if (why == 0)
            return path;
        free(path);
        *cause = why == EACCES ? why : *cause;
        if (!*(at += length))
            break;
    }
    return NULL;
}

char *program_find(const char *command, int *status, Error *error)
{
    bool bare = !strchr(command, '/');
    int cause = bare ? 0 : why_not_runnable(command);
    char *path = bare ? search_path(command, &cause) : cause ? NULL : memory_format("%s", command);
    if (path)
        return path;
    *status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    if (bare && why_not_runnable(command) == 0)
        error_set(error, "%s: command not found; did you mean ./%s?", command, command);
    else
        error_set(error, "%s: %s", command, bare && cause == ENOENT ? "command not found" : strerror(cause));
    return NULL;
}

static bool is_privileged(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

static void note_library(Program *program, const char *name)
{
    static const char *const driver_users[] = {"libcuda.so*", "libcublas*",   "libcudnn*",    "libcufft*",
                                               "libnccl*",    "libcusparse*", "libcusolver*", "libcurand*"};
    if (text_matches("libcudart*.so.*", name)) {
        program->kind = PROGRAM_SHARED_RUNTIME;
        program->runtime_version = (int)strtol(strstr(name, ".so.") + strlen(".so."), NULL, 10);
    }
    for (size_t i = 0; i < COUNT_OF(driver_users); i++)
        if (program->kind == PROGRAM_OTHER && text_matches(driver_users[i], name))
            program->kind = PROGRAM_DRIVER_ONLY;
}

static void note_libraries(Program *program, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, header->sh_link, entry.d_un.d_val) : NULL;
        if (name)
            note_library(program, name);
    }
}

static void read_elf(Program *program, Elf *elf)
{
    bool dynamic = false, has_kernels = false;
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        dynamic |= segment.p_type == PT_INTERP;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        program->has_symbols |= header.sh_type == SHT_SYMTAB;
        program->has_lines |= name && strcmp(name, ".debug_line") == 0;
        has_kernels |= name && strcmp(name, ".nvFatBinSegment") == 0;
        if (header.sh_type == SHT_DYNAMIC)
            note_libraries(program, elf, section, &header);
    }
    if (gelf_getclass(elf) != ELFCLASS64)
        program->kind = PROGRAM_FOREIGN;
    else if (!dynamic)
        program->kind = PROGRAM_STATIC;
    else if (has_kernels && program->kind != PROGRAM_SHARED_RUNTIME)
        program->kind = PROGRAM_STATIC_RUNTIME;
}

Program program_inspect(const char *path)
{
    Program program = {.kind = PROGRAM_OTHER};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor >= 0) {
        elf_version(EV_CURRENT);
        Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
        if (elf && elf_kind(elf) == ELF_K_ELF)
            read_elf(&program, elf);
        else
            program.kind = PROGRAM_SCRIPT;
        elf_end(elf);
        close(descriptor);
    }
    if (program.kind != PROGRAM_SCRIPT && is_privileged(path))
        program.kind = PROGRAM_PRIVILEGED;
    return program;
}

const char *program_explain(ProgramKind kind)
{
    static const char *const ways[] = {
        [PROGRAM_SCRIPT] =
            "is a script: each program that it starts is recorded, unless it clears the environment",
        [PROGRAM_FOREIGN] = "is not a 64-bit program, so the recorder cannot be loaded into it",
        [PROGRAM_STATIC] =
            "is linked statically, so nothing can be preloaded into it; link it without -static",
        [PROGRAM_PRIVILEGED] =
            "is set-user-ID or has capabilities, so the loader ignores the recorder; run a "
            "copy of it, or run kernspan as its owner",
        [PROGRAM_SHARED_RUNTIME] =
            "uses the shared CUDA runtime: its calls are recorded with or without CUPTI",
        [PROGRAM_STATIC_RUNTIME] = "has the CUDA runtime linked in, as nvcc does by default: its calls are "
                                   "recorded through the driver and CUPTI; with `nvcc -cudart shared` they "
                                   "need neither",
        [PROGRAM_DRIVER_ONLY] =
            "calls the driver, or libraries that do: its calls are recorded through CUPTI",
        [PROGRAM_OTHER] =
            "links no CUDA library itself: any that it loads, or that its children use, is recorded",
    };
    return ways[kind];
}

bool program_driver_is_installed(void)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != NULL;
}

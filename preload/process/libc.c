/* Wrappers of C library functions: dlclose, pipe2, and those that end a process without running exit
 * handlers. */
#include "base/libraries.h"
#include "process/process.h"
#include "trace/stacks.h"

#include <alloca.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define WRAPPED(X)                                                                                           \
    X(_exit) X(quick_exit) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(dlclose) X(pipe2)

DEFINE_NEXT_FUNCTIONS(WRAPPED)

EXPORT void _exit(int status)
{
    process_end(KSPAN_EXITED, status);
    next__exit()(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

EXPORT void quick_exit(int status)
{
    process_end(KSPAN_EXITED, status);
    next_quick_exit()(status);
    __builtin_unreachable();
}

#define REPLACE_PROCESS(call)                                                                                \
    process_end(KSPAN_REPLACED, 0);                                                                          \
    int result = call;                                                                                       \
    process_exec_failed();                                                                                   \
    return result

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    REPLACE_PROCESS(next_execve()(path, argv, envp));
}

EXPORT int execv(const char *path, char *const argv[])
{
    REPLACE_PROCESS(next_execv()(path, argv));
}

EXPORT int execvp(const char *file, char *const argv[])
{
    REPLACE_PROCESS(next_execvp()(file, argv));
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    REPLACE_PROCESS(next_execvpe()(file, argv, envp));
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    REPLACE_PROCESS(next_fexecve()(fd, argv, envp));
}

typedef enum {
    LIST_PLAIN,
    LIST_SEARCHES_PATH,
    LIST_HAS_ENVIRONMENT
} ListForm;

static int exec_list(ListForm form, const char *path, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    if (form == LIST_HAS_ENVIRONMENT)
        return execve(path, argv, va_arg(rest, char **));
    return form == LIST_SEARCHES_PATH ? execvp(path, argv) : execv(path, argv);
}

#define WRAP_EXEC_LIST(name, form)                                                                           \
    EXPORT int name(const char *path, const char *arg, ...)                                                  \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, arg);                                                                                 \
        int result = exec_list(form, path, arg, rest);                                                       \
        va_end(rest);                                                                                        \
        return result;                                                                                       \
    }
WRAP_EXEC_LIST(execl, LIST_PLAIN)
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
WRAP_EXEC_LIST(execlp, LIST_SEARCHES_PATH)
WRAP_EXEC_LIST(execle, LIST_HAS_ENVIRONMENT)

/* Another library may later be loaded at the same addresses, so everything cached by address is cleared. */
EXPORT int dlclose(void *handle)
{
    uint64_t before = libraries_unloaded();
    int result = next_dlclose()(handle);
    if (libraries_unloaded() != before) {
        libraries_clear_cache();
        stacks_clear_cache();
    }
    return result;
}

/* libunwind creates a pipe to test whether addresses are readable. It keeps using those descriptor numbers
 * even if the program closes them and reuses them for its own files. So the pipe is moved to high numbers
 * that the program is unlikely to get. */
EXPORT int pipe2(int pipedes[2], int flags)
{
    int result = next_pipe2()(pipedes, flags);
    for (int i = 0; i < 2 && result == 0 && stacks_unwinding; i++)
        pipedes[i] = move_to_high_descriptor(pipedes[i]);
    return result;
}

/* AddressSanitizer aborts a program in which another library is loaded before its own. That check protects
 * its malloc, which the recorder does not replace, so it is safe to turn off. If the program defines this
 * function too, its definition wins. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

#include "recording/run_series.h"

#include "base/memory.h"
#include "base/value.h"
#include "recording/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SHOWN_LOG_BYTES = 4096,
    OPEN_FOLDERS = 8
};

static volatile sig_atomic_t caught_signal, running_child;

static void forward_signal(int number, siginfo_t *information, void *context)
{
    (void)context;
    caught_signal = number;
    /* A signal from the terminal (SI_KERNEL) has already reached the command. */
    if (running_child && information->si_code != SI_KERNEL)
        kill(running_child, number);
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(
                numbers[i],
                &(struct sigaction){.sa_sigaction = forward_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
                NULL);
    }
}

bool run_series_begin(RunSeries *series, const char *folder_to_keep, bool light, Error *error)
{
    *series = (RunSeries){.kept = folder_to_keep != NULL, .light = light};
    series->folder = folder_to_keep ? memory_format("%s", folder_to_keep)
                                    : memory_format("%s/kernspan-XXXXXX", environment_temporary_folder());
    if (series->kept ? mkdir(series->folder, 0777) != 0 && errno != EEXIST : !mkdtemp(series->folder)) {
        error_set(error, "%s: %s", series->folder, strerror(errno));
        free(series->folder);
        return false;
    }
    catch_signals();
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    if (place->level > 0)
        remove(path);
    return 0;
}

static void empty_temporary_folder(const RunSeries *series)
{
    if (!series->kept)
        nftw(series->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Runs kernspan with its output in `log`. Returns the wait status, or -1 with errno set. */
static int run_logged(char *const arguments[], FILE *log)
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, fileno(log), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(log), STDERR_FILENO);
    pid_t child;
    errno = posix_spawn(&child, self, &actions, NULL, arguments, environ);
    int status = -1;
    if (errno == 0) {
        running_child = child;
        waitpid(child, &status, 0);
        running_child = 0;
    }
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static void print_log_tail(FILE *log)
{
    char text[SHOWN_LOG_BYTES];
    off_t start = value_max(lseek(fileno(log), 0, SEEK_END) - SHOWN_LOG_BYTES, 0);
    fwrite(text, 1, value_max(pread(fileno(log), text, sizeof text, start), 0), stderr);
}

static bool record(const RunSeries *series, const char *command, char *path, FILE *log, Error *error)
{
    char *arguments[] = {"kernspan", "record",        "-o", path, series->light ? "--light" : "--", "/bin/sh",
                         "-c",       (char *)command, NULL};
    int status = caught_signal ? 0 : run_logged(arguments, log);
    if (caught_signal)
        return error_set(error, "it was interrupted");
    if (status == -1)
        return error_set(error, "it cannot be started: %s", strerror(errno));
    if (status == 0 && access(path, F_OK) == 0)
        return true;
    print_log_tail(log);
    if (WIFSIGNALED(status))
        return error_set(error, "it was ended by a signal: %s", strsignal(WTERMSIG(status)));
    return status ? error_set(error, "it ended with status %d", WEXITSTATUS(status))
                  : error_set(error, "its run is empty");
}

char *run_series_record(RunSeries *series, const char *command, const char *name, Error *error)
{
    empty_temporary_folder(series);
    char *path = memory_format("%s/%s", series->folder, name);
    FILE *log = tmpfile();
    bool ok = log ? record(series, command, path, log, error)
                  : error_set(error, "cannot create a file for its output: %s", strerror(errno));
    if (log)
        fclose(log);
    if (ok)
        return path;
    free(path);
    return NULL;
}

void run_series_end(RunSeries *series)
{
    empty_temporary_folder(series);
    if (!series->kept)
        rmdir(series->folder);
    free(series->folder);
    if (caught_signal) {
        signal(caught_signal, SIG_DFL);
        raise(caught_signal);
    }
}
